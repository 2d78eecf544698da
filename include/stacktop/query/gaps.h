/* What a profile is missing, why, and what would fix it. */
#ifndef STACKTOP_QUERY_GAPS_H
#define STACKTOP_QUERY_GAPS_H

#include "stacktop/query.h"

struct gap {
    uint64_t part, whole; /* how much it affects; both 0 if that cannot be said */
    char *text, *remedy;  /* `remedy` may be empty */
};

struct gaps {
    ARRAY(struct gap) list; /* the largest share first, then those without one */
};

struct gaps gaps_find(struct query *query);
void gaps_deinit(struct gaps *gaps);

#endif
