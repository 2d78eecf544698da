/* A selection's samples thread by thread and in time: the model of speedscope files and of both
 * kinds of trace. */
#ifndef FORMATS_TIMELINE_H
#define FORMATS_TIMELINE_H

#include "context.h"

struct lane_entry {
    uint32_t sample; /* counted from extent.first */
    uint32_t node;   /* of the call tree; 0 if it is in scope but not selected */
};

struct lane {
    const struct profile_thread *thread; /* the last one that had these ids */
    const struct profile_process *process;
    uint32_t pid, tid;
    bool names_process; /* it has the last sample of its pid, so the name that the process ended
                           with */
    uint64_t weight;    /* selected */
    ARRAY(struct lane_entry) entries;
};

struct timeline {
    struct query *query;
    struct profile *profile;
    struct extent extent;
    const struct call_node *tree;
    size_t node_count;
    uint32_t *depths;         /* by node */
    ARRAY(struct lane) lanes; /* in the order of their first samples */
};

enum lane_key {
    LANE_BY_THREAD,
    LANE_BY_IDS, /* a lane goes on across an exec, for consumers that know only pid and tid */
};

void timeline_init(struct timeline *timeline, struct query *query, enum lane_key key);
void timeline_deinit(struct timeline *timeline);

typedef void trace_writer(const struct export_job *job, const struct context *context,
                          const struct timeline *timeline, FILE *out);
/* Fails for folded stacks, which have no times. */
bool timeline_write_trace(const struct export_job *job, trace_writer *write, FILE *out,
                          struct error *error);

#define AUTO_TIMELINE __attribute__((cleanup(timeline_deinit)))

static inline const struct sample *timeline_sample(const struct timeline *timeline,
                                                   const struct lane_entry *entry)
{
    return profile_sample(timeline->profile, timeline->extent.first + entry->sample);
}

static inline uint64_t timeline_end(const struct timeline *timeline, const struct lane_entry *entry)
{
    return profile_sample_end(timeline->profile, timeline->extent.first + entry->sample);
}

/* CPU time that sampling could not see has an amount but no moment of its own. */
static inline bool sample_is_unseen_time(const struct sample *sample)
{
    return sample->state == STATE_RUNNING && !sample->count;
}

/* A function's module or, lacking one, its kind. */
const char *timeline_category(const struct timeline *timeline, uint32_t id);

/* The time that one sample stands for. A lane's pieces do not overlap. */
struct piece {
    uint64_t from, to;
    uint32_t node;
    uint32_t shared;    /* how many frames go on from the piece before */
    uint32_t next_less; /* the next piece that shares fewer */
};

typedef ARRAY(struct piece) piece_list;

/* Fills an empty list. */
void timeline_pieces(const struct timeline *timeline, const struct lane *lane, piece_list *pieces);

/* A stretch during which a function stayed on the stack; the outermost one is the process. They
 * come by start, callers first, and they nest. */
typedef void slice_visitor(void *context, uint32_t function, uint64_t from, uint64_t to);
void timeline_slices(const struct timeline *timeline, const piece_list *pieces,
                     slice_visitor *visit, void *context);

/* Something that happened at one moment: a counted event, or unseen time being booked. */
struct instant {
    const char *name;
    const char *unit;      /* of the sample's weight */
    const char *function;  /* the innermost, or "" */
    const char *arguments; /* "name=value" lines */
};

/* False if the entry is no such thing. */
bool timeline_instant(const struct timeline *timeline, const struct lane_entry *entry,
                      struct instant *instant);
/* Splits the next line off `*lines`, in place. False at the end. */
bool instant_next_argument(char **lines, const char **name, const char **value);

/* The values that hold from `time` on: percent of one core, and samples lost in that interval. */
typedef void counter_visitor(void *context, uint64_t time, uint64_t cpu, uint64_t lost);
void timeline_counters(const struct timeline *timeline, counter_visitor *visit, void *context);

/* switches.c: scheduling. */

struct span {
    uint64_t from, to;
    const char *name; /* "running", "[waiting for a CPU]", "[blocked: lock]" */
    enum sample_state state;
    uint16_t cpu;
};

typedef ARRAY(struct span) span_list;

/* Replaces `spans` with a thread's states, whole again where the log has them in cuts. */
void timeline_spans(const struct timeline *timeline, const struct lane *lane, span_list *spans);

enum switch_kind {
    SWITCH_WAKEUP,
    SWITCH_PREEMPTED,
    SWITCH_BLOCKED,
    SWITCH_EXITED,
    SWITCH_FROM_OTHER
};

struct cpu_switch {
    uint64_t time;
    const struct lane *out, *in; /* NULL for idle, or any task outside the profile */
    enum switch_kind kind;       /* what becomes of `out`; a wake-up has only `in` */
    uint16_t cpu;
};

/* A new array, in time order. */
struct cpu_switch *timeline_switches(const struct timeline *timeline, size_t *count);

#endif
