/* The cache of rules, and the list of unwinders that fill it. */
#ifndef UNWIND_RULES_H
#define UNWIND_RULES_H

#include "stacktop/base/map.h"
#include "stepper.h"

struct rules {
    /* A site to map_pair(tag, index + 1). There are few distinct rules, so they stay in cache. */
    struct map sites;
    ARRAY(struct rule) distinct;
    struct distinct_rule *index;
    struct cfi cfi;
    struct stepper *stepper;
};

void rules_deinit(struct rules *rules);
uint64_t rules_learn(struct rules *rules, const struct site *site);

/* Whether the site is in the code at which its program or thread starts, with no unwind data. */
bool site_is_entry(const struct site *site);
/* Whether a call ends at the site. `target` is 0 for an indirect one. */
bool site_follows_call(const struct site *site, uint64_t *target);

/* Also gives the `tag` of the site's code_address. The rule moves at the next call. */
static inline const struct rule *rules_get(struct rules *rules, const struct site *site,
                                           uint32_t *tag)
{
    enum { OFFSET_BITS = 40 };
    uint64_t key =
        ((uint64_t)site->module->id << OFFSET_BITS ^ site->offset) << 1 | site->is_return;
    uint64_t value = site->offset >> OFFSET_BITS ? 0 : map_get(&rules->sites, key);
    if (!value) {
        value = rules_learn(rules, site);
        if (!(site->offset >> OFFSET_BITS))
            map_put(&rules->sites, key, value);
    }
    *tag = (uint32_t)(value >> 32);
    return &rules->distinct.items[(uint32_t)value - 1];
}

#endif
