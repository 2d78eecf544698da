/* The flat list of functions, libraries or source files, beside a baseline's if there is one. */
#ifndef STACKTOP_QUERY_RANKING_H
#define STACKTOP_QUERY_RANKING_H

#include "stacktop/query.h"

struct ranked {
    uint64_t key;
    const struct profile *profile; /* the baseline's, if only that has the entry */
    uint32_t id;                   /* as in query_groups() */
    struct group_total now, before;
};

struct ranking {
    ARRAY(struct ranked) list; /* in no order */
};

/* Replaces the list. `baseline` may be NULL. */
void ranking_fill(struct ranking *ranking, struct query *query, struct query *baseline,
                  enum grouping grouping);
const char *ranked_name(const struct ranked *entry, enum grouping grouping);

#endif
