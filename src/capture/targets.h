/* Which tasks are the target, and what the sampler keeps about each. */
#ifndef CAPTURE_TARGETS_H
#define CAPTURE_TARGETS_H

#include "procfs.h"
#include "rights.h"
#include "stacktop/base/table.h"
#include "stacktop/capture.h"

struct family {
    int32_t pid;
    uint32_t members, alive; /* its threads */
    bool in_tree;            /* listed, or a descendant that counts */
    bool refused;            /* the kernel allows no events on it */
    bool partial;            /* descriptors did not suffice for all its threads */
    bool admitted;
    uint64_t judged_at; /* when `admitted` was decided; 0 to decide again */
    bool described;     /* the stream has its names and mappings */
    bool introduced;    /* the stream has told of it, and so has to tell of its end */
    uint64_t titled_at;
    uint64_t accounted; /* its CPU clock in the last RECORD_ACCOUNT */
    bool reaps;         /* it has had children exit, whose CPU time comes to it */
    uint64_t clock;     /* its CPU clock at the last look */
    bool resting;       /* that has stood still, and yet it is no zombie */
    bool missed;        /* it was not there at the last look */
    UT_hash_handle hh;
};

/* A thread's time in the run queue: see wakeups.c. */
struct queued_time {
    bool known;         /* where `explained` starts from */
    bool asleep;        /* its last record was that it blocked */
    uint32_t wakeups;   /* in this batch, if it has a reservation there */
    uint64_t explained; /* of the kernel's total */
    uint64_t since;     /* when it was seen to join the queue; 0 if it is not known to be there */
    uint64_t read_at;
    uint64_t late_at; /* when a wake-up was last followed by a long wait */
};

struct member {
    int32_t tid;
    struct family *family;
    bool bystander;     /* not given with -t, and followed only for what it maps */
    uint64_t exited_at; /* records may follow an exit, so members go a little later */
    /* A thread born during attach can both inherit events and get its own. Events are numbered as
     * they are opened, and only the latest source that a thread is known to have counts. */
    struct {
        uint32_t number;
        uint64_t since;
    } source[ROLE_COUNT];
    bool has_wait_stack;      /* of the switch that is under way */
    uint64_t stackless_since; /* when it blocked without one */
    uint64_t described_at;    /* when one was last read instead */
    struct queued_time queued;
    UT_hash_handle hh;
};

struct targets {
    const struct capture_options *options;
    int32_t launched;
    bool listed;    /* by pid, tid or command, as opposed to by what matches */
    bool cpu_wide;  /* events are for whole CPUs, and records are filtered */
    bool own_only;  /* for want of rights, what matches is limited to this user's processes */
    long long user; /* -1 for any */
    char *cgroup;   /* within its hierarchy */
    int cgroup_fd;
    struct family *families;
    struct member *members;
    size_t alive;
};

bool targets_init(struct targets *targets, const struct capture_options *options, int32_t launched,
                  const struct rights *rights, struct error *error);
void targets_deinit(struct targets *targets);
/* A new string for the header: "postgres", "whole machine". */
char *targets_name(const struct targets *targets, const char *program);
bool targets_follow_children(const struct targets *targets);
/* Whether every descendant of a target process is one too. */
bool targets_cover_children(const struct targets *targets);

/* Makes members of the target's threads in /proc, and lists those that were not yet. */
void targets_discover(struct targets *targets, id_list *found);
bool targets_admit(const struct targets *targets, struct family *family, uint64_t time);

bool targets_want_thread(const struct targets *targets, int32_t tid);

struct family *targets_family(const struct targets *targets, int32_t pid);
struct member *targets_find(const struct targets *targets, int32_t tid);
struct member *targets_add(struct targets *targets, int32_t pid, int32_t tid, bool in_tree);
/* Finds or adds. */
struct member *targets_member(struct targets *targets, int32_t pid, int32_t tid);
/* Follows a fork, an exec, a new name or an exit. */
void targets_follow(struct targets *targets, const struct record *record);
void targets_retire(struct targets *targets, struct member *member, uint64_t time);
/* Forgets the members that exited before `time`. */
void targets_sweep(struct targets *targets, uint64_t time);

#define MEMBERS_EACH(member, targets) \
    for (struct member *member = (targets)->members; (member); (member) = (member)->hh.next)

#endif
