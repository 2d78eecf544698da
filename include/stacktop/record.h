/* Records: what the kernel's rings and perf.data files hold, and what capture adds to them. */
#ifndef STACKTOP_RECORD_H
#define STACKTOP_RECORD_H

#include "stacktop/base/array.h"
#include "stacktop/base/buffer.h"
#include "stacktop/base/cursor.h"
#include "stacktop/base/map.h"
#include "stacktop/module.h"

#include <linux/perf_event.h>

enum layout_role {
    ROLE_EVENT,    /* one of the profile's events */
    ROLE_TASKS,    /* mappings, names, forks and exits */
    ROLE_SWITCHES, /* the time of every context switch */
    ROLE_WAITS,    /* the stacks of some or all context switches */
    ROLE_COUNT
};

/* One kind of perf event, which decides the layout of its records. */
struct layout {
    struct perf_event_attr attr;
    enum layout_role role;
    char *name;
    char *weight; /* the tracepoint field that weights samples, or NULL */
    char *format; /* tracefs's description of a tracepoint, or NULL */
};

/* Those of ROLE_EVENT are the profile's events, in order. */
struct layouts {
    ARRAY(struct layout) all;
    struct map ids; /* a record's id to its index in `all`, plus one */
};

void layouts_deinit(struct layouts *layouts);
bool layout_is_clock(const struct layout *layout);

/* --raw files store the numbers of stacktop's own kinds: add only at the end. */
enum record_kind {
    RECORD_OTHER,
    RECORD_SAMPLE,
    RECORD_MAPPING,
    RECORD_NAME,
    RECORD_FORK,
    RECORD_EXIT,
    RECORD_LOST,
    RECORD_THROTTLE,
    RECORD_SWITCH,
    RECORD_DATA_MAPPING,

    RECORD_SETUP = 16, /* comes first */
    RECORD_SAMPLING,   /* sampling went on or off, or changed */
    RECORD_TICK,       /* everything up to its time has been delivered */
    RECORD_TITLE,      /* a process's command line and cgroup */
    RECORD_ACCOUNT,    /* the kernel's own count of a process's CPU time */
    RECORD_THREAD,     /* what a thread is doing, read from /proc */
    RECORD_RING,       /* totals of one CPU's rings */
    RECORD_NOTE,       /* something to tell the user */
    RECORD_TARGET,     /* the target has come or gone */
    RECORD_WAKEUPS,    /* how long a thread waited for a CPU after its next few wake-ups */
};

enum target_state { TARGET_PRESENT, TARGET_AWAITED, TARGET_ENDED };

struct record_sample {
    uint64_t ip, period;
    bool in_kernel;
    bool shortened;         /* the stack copy, under pressure */
    bool lent;              /* the stack copy: see loans.h */
    struct cursor chain;    /* addresses and PERF_CONTEXT marks, 8 bytes each */
    struct cursor raw;      /* a tracepoint's fields */
    struct cursor branches; /* struct perf_branch_entry */
    uint64_t abi;           /* PERF_SAMPLE_REGS_ABI_NONE without user registers */
    uint64_t register_mask;
    struct cursor registers;     /* in the order of the mask's bits */
    struct cursor stack;         /* from the user's stack pointer up */
    size_t stack_from, stack_to; /* the whole field's place in the record */
};

enum { RECORD_NUMBERS = 8, RECORD_TEXTS = 4 };

/* The body of each of stacktop's own kinds. */
struct record_own {
    union {
        uint64_t numbers[RECORD_NUMBERS];
        struct {
            uint64_t cpu_count, kernel_hidden, stack_size, ring_bytes, measure;
        } setup;
        struct {
            uint64_t on, waits, rate;
            uint64_t thinning; /* one context switch in this many has a stack; 0 for none */
            uint64_t monotonic, monotonic_raw, boottime, realtime;
        } sampling;
        struct {
            uint64_t settle;  /* time to cut spans and to balance accounts */
            uint64_t dropped; /* samples, since the last tick */
        } tick;
        struct {
            uint64_t own, children; /* nanoseconds; `children` are those it has waited for */
            uint64_t has_children;
            uint64_t partial; /* some of its threads have no events */
        } account;
        struct {
            uint64_t running, sp, ip;
        } thread;
        struct {
            uint64_t cpu, peak_fill, records, bytes, count_at_start, count_at_stop;
        } ring;
        struct {
            uint64_t state; /* enum target_state */
        } target;
        struct {
            uint64_t count; /* 0: it has been woken already, and is still waiting */
            uint64_t delay; /* their sum, in nanoseconds */
        } wakeups;
    };
    union {
        const char *texts[RECORD_TEXTS]; /* NULL is stored as "" */
        struct {
            const char *host, *kernel, *machine, *target_name;
        };
        struct {
            const char *command, *cgroup;
        };
        struct {
            const char *text, *remedy;
        };
        const char *kernel_stack; /* function names, one a line, innermost first */
    };
    struct cursor stack;
};

/* A view of a record's bytes. */
/* The parent of an exit that only means that a thread is no longer part of the target. */
enum { RECORD_LEFT_TARGET = -2 };

struct record {
    enum record_kind kind;
    const struct layout *layout; /* NULL for stacktop's own kinds */
    uint64_t time;
    int32_t pid, tid;
    uint32_t cpu;
    union {
        struct record_sample sample;
        struct mapping_origin mapping;
        struct {
            const char *text;
            bool exec;
        } name;
        struct {
            int32_t pid, tid;
        } parent; /* of a fork or an exit */
        uint64_t lost;
        struct {
            bool out, preempted;
        } switched;
        struct record_own own;
    };
};

/* The bytes of the next record, or a failed cursor if it is cut short or has no valid size. */
struct cursor record_next(struct cursor *stream);
/* False if the record is damaged. Kinds of no interest are RECORD_OTHER. */
bool record_parse(const struct layouts *layouts, struct cursor bytes, struct record *record);
/* Adds a record of one of stacktop's own kinds, or a mapping, name, exit or loss as the kernel
 * would have written it for the live event `id`. */
void record_write(struct buffer *out, const struct record *record, uint64_t id);

#endif
