/* One row's weight over time, in constant space however long the range grows. */
#ifndef QUERY_SERIES_H
#define QUERY_SERIES_H

#include "stacktop/query/series.h"

/* Time is counted in slots from the start of the range. The peak's span slides by one slot. */
enum { SLOTS_PER_SPAN = 4, SERIES_BUCKETS = 256 };
#define SLOT (PEAK_SPAN / SLOTS_PER_SPAN)

/* Samples that are evidence of when the time was spent. */
struct evidence {
    uint64_t weight, count;
};

struct series {
    uint64_t key;
    size_t next_sample;
    uint32_t last_wanted;
    double mean; /* weight per span */

    float buckets[SERIES_BUCKETS];
    unsigned shift; /* a bucket has 2^shift slots */

    uint64_t slot, count;
    struct evidence recent[SLOTS_PER_SPAN], peak;
    uint64_t peak_slot;
    uint64_t run, peak_run; /* weight of the present stretch near the peak, and of the peak's */
    bool run_has_peak;
};

/* Slots must not go backwards. */
void series_add(struct series *series, uint64_t slot, uint64_t weight, struct evidence evidence);
/* Adds to the history alone a wait that ends `end` after the start of the range. */
void series_add_wait(struct series *series, uint64_t end, uint64_t length);
/* Whether a span with `count` samples stands out among so many spans that expect `expected`. */
bool noise_is_exceeded(double count, double expected, double spans);
/* Both are weights per span. */
bool weight_is_burst(double peak, double mean);

/* Merged samples have lost their times, and that a program is busy as it starts is no news. */
static inline uint64_t evidence_from(const struct profile *profile)
{
    return MAX(profile->meta.coarse_until, profile->meta.start_up_until);
}

static inline bool sample_is_evidence(const struct profile *profile, const struct sample *sample)
{
    return sample->state == STATE_RUNNING && sample->count && sample->time > evidence_from(profile);
}

#endif
