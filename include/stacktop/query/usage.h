/* What each task did within a query's time range and scope. */
#ifndef STACKTOP_QUERY_USAGE_H
#define STACKTOP_QUERY_USAGE_H

#include "stacktop/query.h"
#include "stacktop/tally.h"

#define USAGE_LONG_WAIT (25 * MILLISECOND)

struct usage {
    uint64_t selected;           /* the weight that the selection keeps */
    uint64_t states[STATE_LOST]; /* weights of event 0, by enum sample_state */
    uint64_t waits, long_waits;  /* times that it blocked; those for USAGE_LONG_WAIT or more */
};

/* By thread. */
const struct usage *query_usage(const struct query *query, size_t *count);
/* The selected weight by CPU, without waits. */
const uint64_t *query_cpus(const struct query *query, size_t *count);
/* The label function of a thread's process or pool. The thread must have selected weight. */
uint32_t query_process_label(const struct query *query, uint32_t thread);
uint32_t query_pool_label(const struct query *query, uint32_t thread);

/* Whether a sample is of the tasks in scope, whatever its state, stack and time. */
bool query_in_scope(const struct query *query, const struct sample *sample);
/* The innermost shown function of the sample with this index; 0 if the selection leaves it out. */
uint32_t query_leaf_at(const struct query *query, size_t index);
/* Adds the selected samples to a tally. */
void query_tally(const struct query *query, struct tally *tally);

#endif
