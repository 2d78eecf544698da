/* An outline node stands for a set of path nodes, its members. */
#ifndef QUERY_OUTLINE_WORK_H
#define QUERY_OUTLINE_WORK_H

#include "stacktop/query/outline.h"
#include "state.h"

struct member {
    uint64_t weight;
    uint32_t at;          /* means nothing once the node is unfolded upwards */
    uint32_t origin : 31; /* whose weight it carries: `at`, or where an upward walk began */
    uint32_t in_baseline : 1;
};

struct found_member {
    struct member member;
    uint32_t child;
};

struct outline_work {
    ARRAY(struct member) members;
    uint64_t changed_at[2]; /* of the query and the baseline that they are from */
    /* While a node is being unfolded: */
    ARRAY(struct found_member) found;
    ARRAY(uint32_t) child_of_function[2];
    ARRAY(uint32_t *) assigned; /* the entries of those that are in use */
    struct map child_of_key;
};

#endif
