/* The reading end of a perf ring, and the merge of several by time. */
#ifndef CAPTURE_RING_H
#define CAPTURE_RING_H

#include "stacktop/record.h"

struct ring {
    struct perf_event_mmap_page *control; /* NULL until mapped */
    const uint8_t *data;
    size_t size; /* a power of two */
    int fd;
    uint32_t cpu;
    enum layout_role role;

    uint64_t head, tail; /* as of ring_merge()'s start; what has been consumed */
    uint64_t next_time;
    size_t fill, peak_fill; /* bytes waiting when the last merge began; the most ever */
    uint64_t records, bytes;
    bool held; /* what is consumed is not released */

    /* The consumer's. */
    uint64_t lost;
    uint64_t lost_unreported; /* counted already, and yet to come in a record of the kernel */
    uint64_t records_told;
};

/* Lets the kernel write over everything before `position`. */
static inline void ring_release(struct ring *ring, uint64_t position)
{
    __atomic_store_n(&ring->control->data_tail, position, __ATOMIC_RELEASE);
}

/* False for a record that wraps around the ring's end: the visitor gets a copy of that. */
static inline bool ring_contains(const struct ring *ring, struct cursor record)
{
    return (uintptr_t)record.at - (uintptr_t)ring->data < ring->size;
}

typedef void ring_visitor(void *context, struct ring *ring, struct cursor record);

/* Consumes the records up to time `horizon` from all rings, oldest first. A record's bytes are
 * valid only during the call, unless the ring is held. Reorders `rings`. */
void ring_merge(struct ring **rings, size_t count, uint64_t horizon, ring_visitor *visit,
                void *context);

#endif
