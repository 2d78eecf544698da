/* A profile as seen through a selection. The screen and every export read it this way, so that they
 * agree. Belongs to the thread that owns the profile. More ways to read a query are in query/. */
#ifndef STACKTOP_QUERY_H
#define STACKTOP_QUERY_H

#include "stacktop/base/error.h"
#include "stacktop/profile.h"

#define QUERY_IDLE_LABEL "[idle threads]"

enum { SELECTION_MAX_FOCUS = 250, SELECTION_MAX_HIDDEN = 32, SELECTION_MAX_FILTER = 128 };

/* A selection refers to things by a hash of their name, so that it means the same in another
 * profile. Never zero. */
uint64_t query_text_key(const char *text);
uint64_t query_module_key(const struct profile *profile, uint32_t module);

/* The tasks whose samples count. A zero field allows any. */
struct scope {
    uint64_t process, pool; /* query_function_key() of their labels */
    uint64_t cgroup;        /* query_text_key() */
    int32_t pid, tid;
    uint32_t cpu_plus_one;
};

/* Functions that a stack must pass through, in this order. It is shown from the last one on. */
struct focus {
    uint32_t count;
    struct focus_step {
        uint64_t function; /* key */
        bool direct;       /* no shown frame lies between it and the step before */
        bool inlined;      /* the step applies only while inlined calls are frames */
    } steps[SELECTION_MAX_FOCUS];
};

/* A plain value that can be copied. With only the times set it takes all CPU samples as they are.
 */
struct selection {
    uint64_t from, to; /* samples in (from, to] */
    uint8_t event;
    enum measure measure;
    bool inlined; /* inlined calls are frames */
    bool threads; /* the thread pool's name is a frame below the process */
    bool hide_kernel;
    bool collapse_recursion; /* a;b;a;c is a;c, before anything else applies */
    bool keep_idle;          /* idle threads keep their stacks; else they are "[idle threads]" */
    struct scope scope;
    struct focus focus;
    char filter[SELECTION_MAX_FILTER]; /* a pattern that some frame of the stack must match */
    /* Keys of functions and modules. Their frames' time goes to their callers; a process or a
     * label takes its samples with it. */
    uint32_t hidden_count;
    uint64_t hidden[SELECTION_MAX_HIDDEN];
};

struct query;

struct query *query_create(struct profile *profile);
/* Another query of the same profile that shares this one's index, so it is cheap to make. Both must
 * be given the same `inlined`, and be updated together. */
struct query *query_fork(struct query *query);
void query_destroy(struct query *query);
/* Brings the query up to date with the profile and the selection, at the cost of what changed.
 * Everything below holds until the next call or the next change to the profile. */
void query_update(struct query *query, const struct selection *selection);
/* Moves the ends of a range of waiting or wall time a little, to where its totals are exact.
 * Adjacent ranges may then overlap. */
void query_align(const struct profile *profile, struct selection *selection);
/* An update of a baseline, given the selection of `profile` with the baseline's own range. It finds
 * the same measure and event in the baseline's profile, and fails if that lacks them. */
bool query_update_baseline(struct query *baseline, const struct profile *profile,
                           struct selection selection, struct error *error);
/* After an update: does now what is costly only the first time that it is asked for. */
void query_warm_up(struct query *query);

struct profile *query_profile(const struct query *query);
const struct selection *query_selection(const struct query *query);
/* The narrowing in words, without the time range; "" if there is none. */
const char *query_describe(const struct query *query);
uint64_t query_function_key(const struct query *query, uint32_t function);

struct query_summary {
    uint64_t total;    /* weight */
    uint64_t unseen;   /* of that, CPU time that has no samples */
    uint64_t samples;  /* or spans */
    uint64_t whole;    /* samples with a whole stack */
    uint64_t unnamed;  /* samples whose innermost function has no symbol */
    uint64_t lost;     /* in the time range, whatever the narrowing */
    uint64_t duration; /* of sampling within the range; 0 in a timeless profile */
    uint32_t idle_threads;
};

const struct query_summary *query_summary(const struct query *query);

enum unit {
    UNIT_PERCENT,    /* 100 is one core, or one thread that waits all the time */
    UNIT_PER_SECOND, /* an event that is not time */
    UNIT_SHARE,      /* percent of the selection's total, in a timeless profile */
};

enum unit query_unit(const struct query *query);
/* A weight in that unit. */
double query_value(const struct query *query, uint64_t weight);

/* Both values are in the queries' unit, or are shares if their units differ. */
struct change {
    double before, now;
    bool significant; /* beyond sampling noise */
};

struct change query_change(const struct query *baseline, uint64_t before, const struct query *query,
                           uint64_t now);

/* The merged call tree. Node 0 is the root, and its children are the processes, merged by name,
 * each with a label function that is just that name. A parent's id is below its child's. Nodes
 * whose total is zero are not part of the selection. It is built when first asked for after an
 * update, at the cost of the whole tree; query/outline.h builds only what is looked at. */
struct call_node {
    uint32_t parent, first_child, next_sibling; /* 0 for none */
    uint32_t function;
    uint64_t total, self; /* weights */
};

const struct call_node *query_tree(const struct query *query, size_t *count);
/* The node at which a sample of the time range ends, or 0 if the selection leaves it out. */
uint32_t query_node(struct query *query, const struct sample *sample);
/* The same by its index in the log, which is faster. */
uint32_t query_node_at(const struct query *query, size_t index);

/* One shown frame of a stack. Inlined calls repeat their frame. */
struct call_step {
    uint32_t frame, function;
    uint32_t spot; /* 0 without lines */
};

/* What the selection shows of a sample that it keeps, outermost first and without the process.
 * Valid until the next call. */
const struct call_step *query_steps(struct query *query, const struct sample *sample,
                                    size_t *count);

/* Totals by function, module or file, indexed by that id. Each counts once per sample. Entry 0
 * takes what has no such id. Asking for the same grouping after each update costs what changed. */
enum grouping { BY_FUNCTION, BY_MODULE, BY_FILE /* string */, BY_UNNAMED_MODULE };

struct group_total {
    uint64_t total, self;
};

const struct group_total *query_groups(struct query *query, enum grouping grouping, size_t *count);

#endif
