/* A capture whose rings are plain memory, which a test fills as the kernel would. */
#ifndef TESTS_FAKE_CAPTURE_H
#define TESTS_FAKE_CAPTURE_H

#include "capture/sampler.h"

/* Planned for the whole of a machine with this many CPUs. NULL if perf events are refused, as the
 * plan asks the kernel what it can do. */
struct capture *fake_capture_create(const struct capture_options *options, uint32_t cpus);
void fake_capture_destroy(struct capture *capture);
/* Makes a process known, so that nothing is read from /proc for it. */
void fake_capture_add_process(struct capture *capture, int32_t pid);

struct ring *fake_ring_create(size_t size, uint32_t cpu);
void fake_ring_destroy(struct ring *ring);
/* False if there is no room. */
bool fake_ring_write(struct ring *ring, const struct buffer *record);

/* Replaces `out` with a sample as the kernel lays it out for the default event, with the whole
 * stack copy reserved and the unused part set to FAKE_STALE. */
void fake_sample(struct buffer *out, const struct layout *layout, const struct record *record);

enum { FAKE_STALE = 0xee };

#endif
