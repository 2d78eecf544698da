/* A query's insides: marks and weights on the nodes of its paths. */
#ifndef QUERY_STATE_H
#define QUERY_STATE_H

#include "paths.h"
#include "stacktop/base/buffer.h"
#include "stacktop/query/pattern.h"
#include "stacktop/query/series.h"
#include "stacktop/query/usage.h"

/* A wait that goes on is cut into samples shorter than this. A longer one counts at its end. */
#define LONGEST_CUT (400 * MILLISECOND)

enum mark_flag {
    MARK_PROCESS = 1,
    MARK_POOL = 2,
    MARK_MATCHED = 4,  /* the filter is satisfied here or above */
    MARK_EXCLUDED = 8, /* nothing here or below is kept */
    MARK_KEPT = 16,    /* samples that end here are */
};

enum verdict {
    VERDICT_HIDE = 1,
    VERDICT_DROP = 2,
    VERDICT_MATCH = 4,
    VERDICT_INLINED = 8,
    VERDICT_UNNAMED = 16,
    VERDICT_STUCK = 32,
};

struct mark {
    uint8_t flags;
    uint8_t focused; /* steps of the focus that have been passed */
};

struct member_thread {
    bool in_scope;
    uint32_t idle_node; /* where its samples go while it counts as idle; else 0 */
    uint32_t last_wait; /* the leaf of the blocked span that was counted last */
};

struct ledger {
    enum grouping grouping;
    bool valid, wanted;
    uint32_t revision;
    ARRAY(struct group_total) totals;
    ARRAY(uint32_t) groups; /* by function */
    ARRAY(uint32_t) depths; /* by group: how often it is on the path being walked */
};

struct flat_tree {
    bool valid;
    ARRAY(struct call_node) nodes;
    ARRAY(uint32_t) of_path;
    ARRAY(struct call_step) steps, shown_steps;
};

struct busy_notes {
    uint32_t generation;
    uint64_t from, to;
    ARRAY(struct burst) notes; /* in time order */
};

struct running_sums {
    uint32_t version;
    size_t first;
    ARRAY(uint64_t) sums;
};

struct query {
    struct profile *profile;
    struct paths *paths;
    struct selection selection;
    uint32_t generation; /* of the paths */
    uint32_t version;    /* samples now count differently, or are shown differently */
    size_t first, last;  /* the samples that are counted */
    uint64_t changed_at; /* when any weight or value last did; no two states share it */
    struct query_summary summary;
    struct buffer description;

    struct pattern *filter;
    struct focus focus;      /* the steps that apply */
    ARRAY(uint8_t) verdicts; /* by function */
    ARRAY(struct mark) marks;
    ARRAY(uint64_t) total;

    ARRAY(struct member_thread) threads;
    ARRAY(struct usage) usage;
    ARRAY(uint64_t) cpus;
    struct ledger ledger;
    struct busy_notes busy;
    struct running_sums running;
    struct flat_tree *flat; /* behind a pointer, because readers of a const query fill it */
};

/* query.c */
double query_value_in(const struct query *query, enum unit unit, uint64_t weight);

/* marks.c */
/* Forgets the verdicts. The marks are the caller's to forget, since few changes affect them. */
void marks_take_selection(struct query *query);
void marks_extend(struct query *query);

/* members.c */
void members_extend(struct query *query);
bool sample_is_in_waits(const struct query *query, const struct sample *sample);
/* For a sample that may be a copy: its node, or 0 if the selection leaves it out. */
uint32_t sample_node(struct query *query, const struct sample *sample);

/* idle.c */
/* Whether a thread that waits in this function is held up, as opposed to out of work. */
bool name_means_stuck(const char *name);
/* True if the set of idle threads has changed. */
bool idle_find(struct query *query);

/* ledger.c */
void ledger_prepare(struct query *query, enum grouping grouping);
/* Takes in the summed changes that the scratch holds. */
void ledger_follow(struct query *query);
void ledger_deinit(struct ledger *ledger);

/* describe.c */
void describe_selection(struct query *query);

static inline uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

static inline uint32_t node_function(const struct query *query, uint32_t node)
{
    return query->paths->nodes.items[node].function;
}

static inline uint8_t node_verdict(const struct query *query, uint32_t node)
{
    return query->verdicts.items[node_function(query, node)];
}

/* Hiding is not part of a mark, so that it costs no pass over the nodes. */
static inline bool node_is_shown(const struct query *query, uint32_t node)
{
    struct mark mark = query->marks.items[node];
    if (mark.flags & (MARK_PROCESS | MARK_POOL))
        return mark.flags & MARK_PROCESS || query->selection.threads;
    return mark.focused == query->focus.count && !(node_verdict(query, node) & VERDICT_HIDE);
}

/* The nearest shown node, from this one upwards. */
static inline uint32_t node_shown(const struct query *query, uint32_t node)
{
    while (node && !node_is_shown(query, node))
        node = query->paths->nodes.items[node].parent;
    return node;
}

static inline uint32_t node_shown_parent(const struct query *query, uint32_t node)
{
    return node_shown(query, query->paths->nodes.items[node].parent);
}

/* Few readers need own weights, so they are not kept. */
static inline uint64_t node_self(const struct query *query, uint32_t node)
{
    const struct path_links *links = query->paths->links.items;
    uint64_t self = query->total.items[node];
    for (uint32_t child = links[node].first_child; self && child; child = links[child].next_sibling)
        self -= child < query->total.count ? query->total.items[child] : 0;
    return self;
}

static inline uint32_t ledger_group(const struct query *query, uint32_t node)
{
    if (query->marks.items[node].flags & (MARK_PROCESS | MARK_POOL))
        return 0;
    return query->ledger.groups.items[node_function(query, node)];
}

/* A thread that waits is on no CPU, though its span says where it last ran. */
static inline bool sample_is_on_cpu(const struct sample *sample)
{
    return sample->state != STATE_BLOCKED && sample->state != STATE_RUNNABLE;
}

static inline bool sample_in_scope(const struct query *query, const struct sample *sample)
{
    uint32_t cpu = query->selection.scope.cpu_plus_one;
    return query->threads.items[sample->thread].in_scope &&
           (!cpu || (sample->cpu + 1U == cpu && sample_is_on_cpu(sample)));
}

static inline bool sample_is_measured(const struct query *query, const struct sample *sample)
{
    return query->selection.measure == MEASURE_CPU
               ? sample->state == STATE_RUNNING && sample->event == query->selection.event
               : sample_is_in_waits(query, sample);
}

/* The node that gets the weight of stacks that end at `leaf`. */
static inline uint32_t node_counted(const struct query *query, uint32_t leaf)
{
    return query->selection.collapse_recursion ? query->paths->collapsed.items[leaf] : leaf;
}

static inline uint32_t node_if_kept(const struct query *query, const struct sample *sample,
                                    uint32_t leaf)
{
    uint32_t idle_node = query->threads.items[sample->thread].idle_node;
    uint32_t node = idle_node ? idle_node : node_counted(query, leaf);
    return query->marks.items[node].flags & MARK_KEPT ? node : 0;
}

/* The node of an indexed sample, or 0 if the selection leaves it out. */
static inline uint32_t indexed_node(const struct query *query, size_t index)
{
    const struct sample *sample = profile_sample(query->profile, index);
    if (!sample_in_scope(query, sample) || !sample_is_measured(query, sample))
        return 0;
    return node_if_kept(query, sample, query->paths->leaves.items[index]);
}

/* For a pass up to `last`. Leaves are far apart in memory and known in advance, so this fetches
 * what indexed_node() will need of a later one, and returns it for the caller to fetch more. */
static inline uint32_t leaf_ahead(const struct query *query, size_t index, size_t last)
{
    uint32_t leaf = query->paths->leaves.items[MIN(index + SAMPLES_AHEAD, last - 1)];
    __builtin_prefetch(&query->marks.items[leaf]);
    if (query->selection.collapse_recursion)
        __builtin_prefetch(&query->paths->collapsed.items[leaf]);
    return leaf;
}

/* The node after `node` in a walk of `top`'s descendants that skips those of `node`; 0 at the end.
 */
static inline uint32_t node_after(const struct paths *paths, uint32_t node, uint32_t top)
{
    for (; node != top; node = paths->nodes.items[node].parent)
        if (paths->links.items[node].next_sibling)
            return paths->links.items[node].next_sibling;
    return 0;
}

#endif
