/* The table that counts: running totals of samples by thread, stack, event and state. */
#ifndef STACKTOP_TALLY_H
#define STACKTOP_TALLY_H

#include "stacktop/base/table.h"
#include "stacktop/profile.h"

struct tally_entry {
    /* The key is the sample without `time`, `weight` and `count`, which are the latest time and the
     * sums. `cpu` is part of it only in a tally that is `by_cpu`. */
    struct sample sample;
    uint64_t key[2];
    UT_hash_handle hh;
};

/* Zeroed, it is empty. */
struct tally {
    struct tally_entry *entries; /* in the order of their first samples */
    bool by_cpu;
};

void tally_add(struct tally *tally, const struct sample *sample);
void tally_deinit(struct tally *tally);

#define TALLY_EACH(entry, tally) \
    for (const struct tally_entry *entry = (tally)->entries; (entry); (entry) = (entry)->hh.next)

#endif
