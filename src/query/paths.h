/* The index under every query: the profile's stacks merged by function, below a node for the
 * process's name and one for the thread pool's. It holds no weights and knows no narrowing, so it
 * only grows, until names change. Node 0 is the root; a parent's id is below its child's. */
#ifndef QUERY_PATHS_H
#define QUERY_PATHS_H

#include "stacktop/base/map.h"
#include "stacktop/profile.h"

/* Reverses an array's items from `first` on. */
#define ARRAY_REVERSE(array, first) \
    for (size_t low_ = (first), high_ = (array)->count; low_ + 1 < high_; low_++) { \
        __typeof__(*(array)->items) swapped_ = (array)->items[--high_]; \
        (array)->items[high_] = (array)->items[low_]; \
        (array)->items[low_] = swapped_; \
    }

/* A node is in two arrays, because passes over all nodes need only this half. */
struct path {
    uint32_t parent;
    uint32_t function : 31;
    uint32_t recurs : 1; /* some function is on the way here twice */
};

struct path_links {
    uint32_t first_child, next_sibling;
};

/* Tells in one step whether a function is on the way to `node`. */
struct way {
    uint32_t node, stamp;
    ARRAY(uint32_t) stamps; /* by function */
};

struct stack_node {
    uint32_t pool, node;
};

struct thread_node {
    uint32_t process_name, name; /* as they were when `pool` was chosen */
    uint32_t pool;
};

/* A number for each of a few nodes, which costs only those nodes to fill and to clear. */
struct scratch {
    ARRAY(uint64_t) values;
    ARRAY(uint8_t) touched;
    ARRAY(uint32_t) order;
};

struct paths {
    struct profile *profile;
    unsigned users;
    uint32_t generation; /* nodes have been renumbered */
    ARRAY(struct path) nodes;
    ARRAY(struct path_links) links;
    ARRAY(uint32_t) collapsed; /* by node: where its path ends once recursion is cut out */
    ARRAY(uint32_t) leaves;    /* by sample; 0 until paths_index() has covered it */
    ARRAY(uint64_t) keys;      /* by function */
    struct scratch scratch;

    bool inlined;
    uint32_t epoch, names_epoch, lines_epoch;
    size_t indexed_first, indexed_last;
    struct map children; /* (parent, function) to node */
    /* A stack's node under the first pool that had it; `shared` has it under the others. */
    ARRAY(struct stack_node) stacks;
    struct map shared;
    ARRAY(struct thread_node) threads;
    ARRAY(uint32_t) pending;
    struct way way;
};

struct paths *paths_create(struct profile *profile);
void paths_release(struct paths *paths);
/* Starts afresh if the profile's ids or names have changed. */
void paths_refresh(struct paths *paths, bool inlined);
/* Fills in `leaves` for the samples from `first` up to `last` that have a stack. */
void paths_index(struct paths *paths, size_t first, size_t last);
uint32_t paths_child(struct paths *paths, uint32_t parent, uint32_t function);
uint32_t paths_pool(struct paths *paths, uint32_t thread);
uint32_t paths_leaf(struct paths *paths, const struct sample *sample);
/* Makes `collapsed` cover all nodes, which may add some. */
void paths_collapse(struct paths *paths);
/* Makes `keys` and `scratch` cover all functions and nodes. */
void paths_extend(struct paths *paths);

/* Adds to a node's value. scratch_sum() then adds each value to those of its ancestors. */
void scratch_add(struct paths *paths, uint32_t node, uint64_t value);
void scratch_sum(struct paths *paths);
/* `all` if nodes that are not in `order` have values too. */
void scratch_clear(struct paths *paths, bool all);

/* A pass over nodes or samples asks this far ahead for what lies far away in memory. */
enum { NODES_AHEAD = 96, SAMPLES_AHEAD = 16 };

/* A key's low two bits are 1 for a function, 2 for a label and 3 for a module. */
static inline bool key_is_label(uint64_t key)
{
    return (key & 3) == 2;
}

static inline bool sample_has_stack(const struct sample *sample)
{
    return sample->state != STATE_ON_CPU && sample->state != STATE_LOST;
}

#endif
