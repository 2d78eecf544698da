/* A call tree that is worked out only as far as it is looked at, optionally side by side with a
 * baseline. It holds until either query is updated; `key` identifies a node beyond that. */
#ifndef STACKTOP_QUERY_OUTLINE_H
#define STACKTOP_QUERY_OUTLINE_H

#include "stacktop/query.h"
#include "stacktop/query/pattern.h"

enum outline_kind {
    OUTLINE_TOP_DOWN, /* the root's children are processes */
    OUTLINE_INVERTED, /* they are the functions that were running, with their callers below */
    OUTLINE_CALLEES,  /* the root stands for one function */
    OUTLINE_CALLERS,
};

struct outline_node {
    uint64_t key; /* of the functions from the root to here */
    uint64_t function_key;
    uint64_t total, self, before;  /* weights; `self` is known once the node is unfolded */
    double size;                   /* the larger of `total` and `before`, in comparable units */
    const struct profile *profile; /* the baseline's, if only that has the node */
    uint32_t function;
    uint32_t parent;
    uint32_t first_child, child_count; /* consecutive, the largest first */
    uint32_t first_member, member_count;
    bool unfolded;
    bool is_task; /* a process or a thread pool */
};

/* Zeroed, it is ready for outline_reset(). Nodes move when one is unfolded. */
struct outline {
    struct query *query, *baseline;
    enum outline_kind kind;
    ARRAY(struct outline_node) nodes; /* 0 is the root */
    struct outline_work *work;
};

/* `function` is a key, for the kinds that need one. `baseline` may be NULL. If nothing has
 * changed since the last call, what was unfolded stays so. */
void outline_reset(struct outline *outline, struct query *query, struct query *baseline,
                   enum outline_kind kind, uint64_t function);
void outline_deinit(struct outline *outline);
void outline_unfold(struct outline *outline, uint32_t id);
double outline_size(const struct outline *outline, uint64_t total, uint64_t before);

/* These two unfold the way to what they find, in a top-down or an inverted outline. */
/* The node that shows a burst's place; 0 if there is none. */
uint32_t outline_locate(struct outline *outline, uint32_t place);
/* Writes the largest nodes that match, and returns how many. */
size_t outline_search(struct outline *outline, const struct pattern *pattern, uint32_t *nodes,
                      size_t limit);

static inline bool outline_is_upward(const struct outline *outline)
{
    return outline->kind == OUTLINE_INVERTED || outline->kind == OUTLINE_CALLERS;
}

static inline const struct profile_function *outline_function(const struct outline_node *node)
{
    return &node->profile->functions.items[node->function];
}

#endif
