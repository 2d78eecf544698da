/* The state of a live capture, shared by its parts. `lock` guards all of it. */
#ifndef CAPTURE_SAMPLER_H
#define CAPTURE_SAMPLER_H

#include "counters.h"
#include "lender.h"
#include "stacktop/base/clock.h"
#include "targets.h"

#include <pthread.h>

/* A place in the batch for a thread's RECORD_WAKEUPS. */
struct reservation {
    size_t at;
    int32_t tid;
};

struct capture {
    const struct capture_options *options;
    struct plan plan;
    struct targets targets;
    struct counters counters;
    char *target_name;

    pthread_mutex_t lock;
    pthread_t thread;
    bool has_thread, quitting;
    int kick_fd, hotplug_fd;

    bool started; /* at least once */
    bool running, waits;
    bool before_exec; /* of the launched command, at which its events start by themselves */
    enum target_state target_state;

    struct queue *queue;
    struct buffer batch;
    ARRAY(struct reservation) reservations;
    struct loans *loans;
    bool lending; /* in this drain */
    /* What the batch has that should not wait until it is full. */
    bool has_loans, has_mappings, has_new_file;
    struct map files; /* hashes of those that have been mapped */
    size_t backlog;   /* of the queue, as last seen */
    uint64_t horizon; /* of what has been sent */
    uint64_t dropped;
    bool tasks_lost;
    uint64_t samples, switches;

    /* When each duty of the sampler thread is next due. */
    uint64_t started_at, tick_at, settle_at, scan_at, task_drain_at, sleepers_at;
    uint64_t drain_at; /* UINT64_MAX while the rings of samples wake the thread by themselves */
    uint64_t records_at_settle;
    uint64_t task_delay, task_drained_at;
    uint64_t switches_counted_at;
};

/* stream.c: from the rings to the queue. */
void stream_drain(struct capture *capture, uint64_t horizon);
/* The same, but what it takes waits for the next drain or flush, unless a file is new. */
void stream_gather(struct capture *capture, uint64_t horizon);
/* Adds a record of capture's making, timed at the horizon. */
void stream_add(struct capture *capture, struct record record);
PRINTF_LIKE(3, 4)
void stream_note(struct capture *capture, const char *remedy, const char *format, ...);
/* Ends the batch with a tick and sends it. */
void stream_flush(struct capture *capture, bool settle);
/* Sends each CPU's totals, and the losses that the kernel has counted but not yet reported. */
void stream_add_totals(struct capture *capture);

/* describe.c: records made from /proc. */
void describe_setup(struct capture *capture);
/* Its names and mappings. */
void describe_family(struct capture *capture, struct family *family);
void describe_title(struct capture *capture, struct family *family);
void describe_thread(struct capture *capture, struct member *member);
void describe_if_running(struct capture *capture, struct member *member);
/* Of the processes that have run, or of `all`. Retires those that have gone unnoticed. */
void describe_accounts(struct capture *capture, bool all);

/* wakeups.c: the time from a wake-up to a CPU. */
/* Whenever switches may have gone unseen. */
void wakeups_forget(struct capture *capture);
void wakeups_note_birth(struct member *member, uint64_t time);
void wakeups_note_sleeper(struct member *member);
/* Just before a switch is added to the batch. */
void wakeups_follow(struct capture *capture, struct member *member, const struct record *record);
/* Just before the batch is sent. */
void wakeups_fill_in(struct capture *capture);
/* Before a cut: tells of threads that have been woken and are still waiting. */
void wakeups_find_late(struct capture *capture);

/* attach.c: opening events on the target. */
/* Finds the target and follows its forks and mappings from now on. */
bool attach_begin(struct capture *capture, struct error *error);
bool attach_open(struct capture *capture, enum layout_role role, struct error *error);
/* Closes a role's events and sends their last records. */
void attach_close(struct capture *capture, enum layout_role role);
/* With changed settings or CPUs. A failure becomes a note. */
void attach_reopen(struct capture *capture, enum layout_role role);
/* Looks for threads that no record has told of, and opens what is open for the others. */
void attach_newcomers(struct capture *capture);
bool attach_wants(const struct capture *capture, enum layout_role role);

/* sampler.c: the thread. */
void *sampler_run(void *context);
/* Drains by the clock, or when a ring asks. */
void sampler_pace(struct capture *capture, bool by_clock);
/* Sends a RECORD_SAMPLING with the current settings. */
void sampler_announce(struct capture *capture);

#endif
