/* A call tree by names alone, so that two profiles can share it: the model of folded stacks and of
 * both flame graphs. */
#ifndef FORMATS_FLAME_H
#define FORMATS_FLAME_H

#include "stacktop/formats.h"

struct flame_name {
    const char *whole, *brief, *module; /* owned by the profiles */
    enum code_kind kind;
};

struct flame_node {
    uint32_t name, depth;
    uint64_t self, total;
    uint64_t self_before, total_before; /* in the baseline */
};

struct flame {
    ARRAY(struct flame_name) names;
    /* Depth first, siblings in alphabetical order. Node 0, "all", is the root and has depth 0. */
    ARRAY(struct flame_node) nodes;
};

/* `baseline` may be NULL. */
void flame_init(struct flame *flame, const struct query *query, const struct query *baseline);
void flame_deinit(struct flame *flame);

#define AUTO_FLAME __attribute__((cleanup(flame_deinit)))

#endif
