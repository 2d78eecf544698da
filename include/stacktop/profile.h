/* A profile: the log of samples and the interned tables that they refer to. Pure data, with no I/O.
 *
 * One thread owns a profile. Anyone may read the public fields; `meta`, `health`, `now`, `ceiling`
 * and the fields of modules, processes and threads are written directly, the rest through the
 * functions here. Ids index the tables, and entry 0 of each means "none". Tables move when they
 * grow. */
#ifndef STACKTOP_PROFILE_H
#define STACKTOP_PROFILE_H

#include "stacktop/base/array.h"
#include "stacktop/base/clock.h"
#include "stacktop/stop.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    PROFILE_MAX_DEPTH = 16384, /* frames in a stack; a 64 KiB copy holds at most 8,192 */
    PROFILE_MAX_NAME = 4096,   /* bytes; longer strings are cut */
    PROFILE_MAX_EVENTS = 256,
    PROFILE_CHUNK_SAMPLES = 4096,
};

/* Stands for what was given up to stay within the memory ceiling. */
#define PROFILE_FOLDED "[folded]"

/* Code. Fields marked "string" are ids for profile_text(). */

enum code_kind { CODE_LABEL, CODE_NATIVE, CODE_KERNEL, CODE_JIT, CODE_INLINED };

struct profile_module {
    uint32_t name, path, build_id; /* strings; the build id is hexadecimal */
    uint32_t problem, remedy;      /* strings: why names or lines are missing, and the fix */
    uint32_t kind;                 /* CODE_NATIVE, CODE_KERNEL or CODE_JIT */
};

struct profile_function {
    uint32_t name;   /* string: whole and demangled */
    uint32_t brief;  /* string: without parameters and template arguments */
    uint32_t module; /* 0 for labels such as "[unsampled]" */
    uint8_t kind;    /* enum code_kind */
    bool unnamed;    /* the name stands in for a symbol, as in "sqlite3+0x1a2b0" */
};

/* A source position within a function. */
struct profile_spot {
    uint32_t function, file /* string */, line;
};

/* A code address. In callers it is the return address minus one, so it lies within the call. */
struct profile_frame {
    uint64_t offset; /* the ELF virtual address; the run-time address in kernel and JIT code */
    uint32_t module;
    uint32_t tag;      /* see struct code_address; FRAME_NO_ADDRESS if only the name is known */
    uint32_t function; /* the physical one; an unnamed "[module]" until names arrive */
    /* Once lines are loaded: the physical function's spot, then each inlined call, inwards. */
    uint32_t first_spot, spot_count;
    uint32_t revision; /* profile.revision at the last change; 0 if never named */
};

#define FRAME_NO_ADDRESS UINT32_MAX

/* Stacks form a prefix tree. A parent's id is below its child's; stack 0 is empty. A stack that is
 * not whole has the label "[incomplete: REASON]" as its outermost frame. */
struct profile_stack {
    uint32_t parent, frame;
};

/* Tasks. An exec starts a new process entry with the same pid. */

struct profile_process {
    int32_t pid;
    uint32_t name, cgroup; /* strings */
    char *command;         /* clean text or NULL. May hold secrets: saved only with --with-args */
    uint32_t members;      /* 1; more once profile_trim() has merged exited ones; 0 if unused */
    bool exited;
};

struct profile_thread {
    uint32_t process; /* 0 if the entry is unused */
    int32_t tid;
    uint32_t name; /* string */
    bool exited;
};

/* Samples. */

enum sample_state {
    STATE_RUNNING, /* a sample of an event; with count 0, CPU time that sampling could not see */
    /* Spans, measured from context switches: they cover the `weight` nanoseconds up to `time`, and
     * are cut several times a second while they last. They belong to event 0. */
    STATE_ON_CPU,   /* no stack; for timelines and traces, never added to STATE_RUNNING */
    STATE_RUNNABLE, /* waiting for a CPU; the leaf is the label "[waiting for a CPU]" */
    STATE_BLOCKED,  /* the leaf is a label such as "[blocked: lock]" */
    STATE_LOST,     /* `count` samples were lost on `cpu`; no thread and no stack */
};

struct sample {
    uint64_t time;
    uint64_t weight; /* in the event's unit */
    uint32_t stack, thread;
    uint32_t count; /* samples, or spans, that this entry stands for; 0 for a span's later cuts */
    uint16_t cpu;
    uint8_t event;
    uint8_t stop : 4;  /* enum stop */
    uint8_t state : 3; /* enum sample_state */
    uint8_t has_detail : 1;
};

struct profile_event {
    uint32_t name;   /* string */
    uint32_t unit;   /* string: "nanoseconds", "events", or the field that weights it */
    uint64_t period; /* the nominal weight of one sample */
    bool is_time;
};

struct profile_branch {
    uint32_t from, to; /* frames */
    uint32_t cycles;
    bool mispredicted;
};

/* What some samples carry besides a stack. profile_trim() drops it from the samples it merges. */
struct profile_detail {
    size_t sample;   /* its index */
    char *arguments; /* a tracepoint's fields as clean "name=value" lines, or NULL */
    struct profile_branch *branches; /* newest first */
    uint32_t branch_count;
};

/* The run. */

/* A time during which sampling was on. The last one has `to` UINT64_MAX while it still is. */
struct profile_period {
    uint64_t from, to;
    bool waits; /* context switches were measured too */
};

/* Something the user should know about the run as a whole. */
struct profile_note {
    uint32_t text, remedy; /* strings */
};

struct profile_clocks {
    uint64_t monotonic, monotonic_raw, boottime, realtime;
};

enum measure { MEASURE_CPU, MEASURE_WAITING, MEASURE_WALL };

struct profile_meta {
    uint32_t host, kernel, machine; /* strings, as from uname */
    uint32_t target;                /* string: "postgres", "whole machine"; never has arguments */
    uint32_t rate;                  /* samples a second asked of each CPU now; 0 with -c */
    uint32_t cpu_count;             /* CPUs that the target can use */
    uint64_t start;                 /* when sampling first started */
    uint64_t start_realtime;        /* the same moment since 1970; 0 if unknown */
    bool timeless;           /* from folded stacks: there are weights, but no times or durations */
    bool kernel_hidden;      /* there was no right to kernel samples */
    bool folded;             /* cold stacks were folded into their callers, under "[folded]" */
    uint64_t coarse_until;   /* older samples were merged and no longer have their exact times */
    uint64_t start_up_until; /* a launched command counts as starting up until then; else 0 */
    uint32_t measure, event; /* what it opens with: see profile_measure() */
    struct profile_clocks clocks_at_start, clocks_at_stop;
};

struct profile_cpu {
    uint32_t cpu;
    uint32_t peak_fill; /* of its sample ring, in percent */
    uint64_t records, bytes, lost, throttled;
    uint64_t count_at_start, count_at_stop; /* the kernel's own count of event 0 */
};

/* Totals since the start, across resets. */
struct profile_health {
    uint64_t samples;
    uint64_t lost;      /* by the kernel, plus `dropped` */
    uint64_t dropped;   /* by stacktop, under pressure */
    uint64_t shortened; /* stack copies cut by stacktop, under pressure */
    uint64_t throttled;
    uint64_t stops[STOP_COUNT];
    uint64_t frames, unmapped_pids;
    uint64_t cost_mean, cost_median, cost_min, cost_max; /* nanoseconds to unwind one sample */
    uint64_t own_cpu;        /* nanoseconds, helper processes included */
    double own_cpu_percent;  /* lately, of one core */
    double slowdown_percent; /* of the target; an estimate */
    uint32_t full_rate;      /* above meta.rate while --budget holds the rate down */
    uint32_t stack_size;     /* bytes copied at most */
    uint64_t ring_bytes;
    ARRAY(struct profile_cpu) cpus;
};

struct profile {
    struct profile_meta meta;
    struct profile_health health;
    uint64_t origin; /* the start, or the last reset: views and exports begin here */
    uint64_t now;    /* the log is complete up to here; it stands still while sampling is off */
    size_t ceiling;  /* --memory in bytes, from which the allowances follow; 0 for none */

    ARRAY(char *) strings;
    ARRAY(struct profile_module) modules;
    ARRAY(struct profile_function) functions;
    ARRAY(struct profile_spot) spots;
    ARRAY(struct profile_frame) frames;
    ARRAY(struct profile_stack) stacks;
    ARRAY(struct profile_process) processes;
    ARRAY(struct profile_thread) threads;
    ARRAY(struct profile_event) events; /* here entry 0 is real: the first event */
    ARRAY(struct profile_period) periods;
    ARRAY(struct profile_note) notes;
    ARRAY(struct profile_detail) details;
    ARRAY(struct sample *) chunks;
    size_t sample_count;

    /* For those who cache what they derive. */
    uint32_t epoch;       /* profile_trim() has renumbered samples, stacks, threads and processes */
    uint32_t names_epoch; /* a frame below `frames_shown` has a new function */
    uint32_t lines_epoch; /* a frame below `frames_shown` has new spots */
    uint32_t revision;    /* any frame has changed */
    uint32_t frames_shown; /* the frame count when the profile was last handed to its readers */

    struct profile_index *index;
};

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);

/* Interning. Equal arguments give equal ids. Text is cleaned (text_clean) on the way in. */
uint32_t profile_string(struct profile *profile, const char *text);
uint32_t profile_function(struct profile *profile, const char *name, uint32_t module,
                          enum code_kind kind, bool unnamed);
uint32_t profile_frame(struct profile *profile, uint32_t module, uint64_t offset, uint32_t tag);
/* A frame that has a function and no address. */
uint32_t profile_named_frame(struct profile *profile, uint32_t function);
/* A frame for a label, given with its brackets. */
uint32_t profile_label(struct profile *profile, const char *label);
uint32_t profile_stack(struct profile *profile, uint32_t parent, uint32_t frame);

uint32_t profile_add_module(struct profile *profile, const struct profile_module *module);
uint32_t profile_add_process(struct profile *profile, int32_t pid, const char *name);
uint32_t profile_add_thread(struct profile *profile, uint32_t process, int32_t tid,
                            const char *name);
void profile_set_command(struct profile *profile, uint32_t process, const char *command);
/* A note whose text is already there is not added again. */
void profile_add_note(struct profile *profile, const char *text, const char *remedy);

void profile_name_frame(struct profile *profile, uint32_t frame, uint32_t function);
/* `spots[0].function` must be the frame's function. */
void profile_place_frame(struct profile *profile, uint32_t frame, const struct profile_spot *spots,
                         size_t count);

/* The log is in time order: a sample older than the last one is given that one's time. */
void profile_append(struct profile *profile, const struct sample *sample);
/* Gives the last sample a detail; copies its arguments. */
void profile_attach(struct profile *profile, const char *arguments,
                    const struct profile_branch *branches, size_t branch_count);
const struct profile_detail *profile_detail(const struct profile *profile, size_t sample);
/* The index of the first sample later than `time`. A range of time is always (from, to]. */
size_t profile_seek(const struct profile *profile, uint64_t time);

/* Ends the open period, if any, and starts another if `on`. */
void profile_set_sampling(struct profile *profile, uint64_t time, bool on, bool waits);
/* The divisor of every percentage: how long sampling was on within the range. */
uint64_t profile_sampled_time(const struct profile *profile, uint64_t from, uint64_t to,
                              bool waits);

/* The bytes that profile_trim() can win back: samples, stacks and tasks. */
size_t profile_size(const struct profile *profile);
/* Forgets samples up to `keep_from`, then merges the oldest and folds their cold stacks until the
 * profile takes about `size` bytes. Totals are kept. Entries of tasks that have not exited keep
 * their ids. */
void profile_trim(struct profile *profile, uint64_t keep_from, size_t size);

/* Frames and strings are never dropped. So each kind that a target can make without end has a share
 * of the ceiling, and whoever adds one asks first. */
enum allowance {
    ALLOWANCE_THREADS,   /* their names */
    ALLOWANCE_PROCESSES, /* their names and cgroups */
    ALLOWANCE_JIT_NAMES,
    ALLOWANCE_JIT_ADDRESSES, /* that no map has named yet */
    ALLOWANCE_FILES,         /* their frames */
    ALLOWANCE_COUNT,
};

/* Bytes, with the indexes. A name has its text besides, and a function and a frame made of it. */
enum { PROFILE_FRAME_COST = 160, PROFILE_NAME_COST = 320 };

/* False, with a note for the user, once the allowance is spent. */
bool profile_allows(struct profile *profile, enum allowance kind);
void profile_charge(struct profile *profile, enum allowance kind, size_t bytes);
/* As profile_string(), but a new text is charged for, or else becomes PROFILE_FOLDED. */
uint32_t profile_allowed_string(struct profile *profile, enum allowance kind, const char *text);

static inline const char *profile_text(const struct profile *profile, uint32_t string)
{
    return profile->strings.items[string];
}

static inline enum measure profile_measure(const struct profile *profile)
{
    return profile->meta.measure <= MEASURE_WALL ? profile->meta.measure : MEASURE_CPU;
}

static inline uint8_t profile_first_event(const struct profile *profile)
{
    return profile->meta.event < profile->events.count ? (uint8_t)profile->meta.event : 0;
}

static inline const struct sample *profile_sample(const struct profile *profile, size_t index)
{
    return &profile->chunks.items[index / PROFILE_CHUNK_SAMPLES][index % PROFILE_CHUNK_SAMPLES];
}

/* Where a sample ends on a time axis. That is its time, but for a blocked span and the wait for a
 * CPU that followed it, which are logged together when the thread gets one. */
static inline uint64_t profile_sample_end(const struct profile *profile, size_t index)
{
    const struct sample *sample = profile_sample(profile, index);
    if (sample->state != STATE_BLOCKED || index + 1 == profile->sample_count)
        return sample->time;
    const struct sample *next = profile_sample(profile, index + 1);
    bool delayed = next->state == STATE_RUNNABLE && next->time == sample->time &&
                   next->thread == sample->thread;
    return sample->time - (delayed ? MIN(next->weight, sample->time) : 0);
}

#endif
