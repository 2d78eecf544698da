#include "ring.h"

#include "wire.h"

/* The record at the tail. It is copied only if it wraps around the ring's end. */
static struct cursor peek(const struct ring *ring, struct buffer *scratch)
{
    size_t at = ring->tail & (ring->size - 1), before_end = ring->size - at;
    size_t size = ((const struct perf_event_header *)(const void *)(ring->data + at))->size;
    if (size <= before_end)
        return cursor_of(ring->data + at, size);
    scratch->size = 0;
    buffer_add(scratch, ring->data + at, before_end);
    buffer_add(scratch, ring->data, size - before_end);
    return cursor_of(scratch->bytes, size);
}

static const void *word_at(const struct ring *ring, size_t offset)
{
    return ring->data + ((ring->tail + offset) & (ring->size - 1));
}

static bool has_record(struct ring *ring, uint64_t horizon)
{
    if (ring->tail >= ring->head)
        return false;
    ring->next_time = *(const uint64_t *)word_at(ring, wire_time_offset(word_at(ring, 0)));
    return ring->next_time <= horizon;
}

/* Samples with a stack copy are all of a size, and far apart. Only their ends are read. */
static void prefetch_ahead(const struct ring *ring, size_t record_size)
{
    enum { LINE = 64, LINES = 7 };
    for (size_t line = 0; line < LINES && ring->tail + 2 * record_size <= ring->head; line++)
        __builtin_prefetch(word_at(ring, 2 * record_size - 8 + line * LINE));
}

/* Restores a heap with the oldest record on top, below `at`. */
static void sift_down(struct ring **heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1]->next_time < heap[child]->next_time;
        if (heap[at]->next_time <= heap[child]->next_time)
            return;
        struct ring *parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

void ring_merge(struct ring **rings, size_t count, uint64_t horizon, ring_visitor *visit,
                void *context)
{
    AUTO_BUFFER struct buffer scratch = {0};
    size_t active = 0;
    for (size_t i = 0; i < count; i++) {
        struct ring *ring = rings[i];
        ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
        ring->fill = ring->head - ring->tail;
        ring->peak_fill = MAX(ring->peak_fill, ring->fill);
        if (has_record(ring, horizon)) {
            rings[i] = rings[active];
            rings[active++] = ring;
        }
    }
    for (size_t i = active / 2; i-- > 0;)
        sift_down(rings, active, i);

    while (active) {
        struct ring *ring = rings[0];
        struct cursor record = peek(ring, &scratch);
        prefetch_ahead(ring, record.left);
        visit(context, ring, record);
        ring->records++;
        ring->bytes += record.left;
        ring->tail += MAX(record.left, sizeof(struct perf_event_header));
        if (!ring->held)
            ring_release(ring, ring->tail);
        if (!has_record(ring, horizon)) {
            rings[0] = rings[--active];
            rings[active] = ring;
        }
        sift_down(rings, active, 0);
    }
}
