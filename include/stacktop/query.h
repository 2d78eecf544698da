/* A profile as seen through a selection. The screen and every export read it this way, so that they
 * agree. Belongs to the thread that owns the profile. */
#ifndef STACKTOP_QUERY_H
#define STACKTOP_QUERY_H

#include "stacktop/profile.h"

enum measure { MEASURE_CPU, MEASURE_WAITING, MEASURE_WALL };

/* A plain value that can be copied. With only the times set it takes all CPU samples as they are.
 */
struct selection {
    uint64_t from, to; /* samples in (from, to] */
    uint8_t event;
    enum measure measure;
    bool inlined; /* inlined calls are frames */
};

struct query;

struct query *query_create(struct profile *profile);
void query_destroy(struct query *query);
/* Brings the query up to date with the profile and the selection, at the cost of what changed.
 * Everything below holds until the next call or the next change to the profile. */
void query_update(struct query *query, const struct selection *selection);

struct profile *query_profile(const struct query *query);
const struct selection *query_selection(const struct query *query);
/* The narrowing in words, without the time range; "" if there is none. */
const char *query_describe(const struct query *query);

/* The merged call tree. Node 0 is the root, and its children are the processes, merged by name,
 * each with a label function that is just that name. A parent's id is below its child's. Nodes
 * whose total is zero are not part of the selection. */
struct call_node {
    uint32_t parent, first_child, next_sibling; /* 0 for none */
    uint32_t function;
    uint64_t total, self; /* weights */
};

const struct call_node *query_tree(const struct query *query, size_t *count);
/* The node at which a sample of the time range ends, or 0 if the selection leaves it out. */
uint32_t query_node(struct query *query, const struct sample *sample);

/* One shown frame of a stack. Inlined calls repeat their frame. */
struct call_step {
    uint32_t frame, function;
    uint32_t spot; /* 0 without lines */
};

/* What the selection shows of a sample that it keeps, outermost first and without the process.
 * Valid until the next call. */
const struct call_step *query_steps(struct query *query, const struct sample *sample,
                                    size_t *count);

#endif
