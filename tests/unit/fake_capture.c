#include "fake_capture.h"

#include "capture/wire.h"

struct ring *fake_ring_create(size_t size, uint32_t cpu)
{
    struct ring *ring = NEW(struct ring);
    *ring = (struct ring){NEW(struct perf_event_mmap_page), mem_alloc(size, 1), size, -1, cpu};
    return ring;
}

void fake_ring_destroy(struct ring *ring)
{
    free(ring->control);
    free((void *)ring->data);
    free(ring);
}

bool fake_ring_write(struct ring *ring, const struct buffer *record)
{
    struct perf_event_mmap_page *control = ring->control;
    if (control->data_head - control->data_tail + record->size > ring->size)
        return false;
    size_t at = control->data_head % ring->size, first = MIN(record->size, ring->size - at);
    memcpy((uint8_t *)ring->data + at, record->bytes, first);
    memcpy((uint8_t *)ring->data, record->bytes + first, record->size - first);
    control->data_head += record->size;
    return true;
}

struct capture *fake_capture_create(const struct capture_options *options, uint32_t cpus)
{
    struct capture *capture = NEW(struct capture);
    struct error error;
    capture->queue = queue_create();
    capture->loans = loans_create();
    capture->options = options;
    capture->targets = (struct targets){options, .cpu_wide = true, .user = -1, .cgroup_fd = -1};
    if (!plan_init(&capture->plan, options, cpus, &error)) {
        fake_capture_destroy(capture);
        return NULL;
    }
    capture->counters = (struct counters){&capture->plan, .rate = capture->plan.rate,
                                          .ring_size[ROLE_EVENT] = capture->plan.ring_size};
    for (uint32_t cpu = 0; cpu < cpus; cpu++)
        ARRAY_PUSH(&capture->counters.rings, fake_ring_create(capture->plan.ring_size, cpu));
    return capture;
}

void fake_capture_destroy(struct capture *capture)
{
    ARRAY_EACH (ring, &capture->counters.rings)
        fake_ring_destroy(*ring);
    free(capture->counters.rings.items);
    map_deinit(&capture->counters.ids);
    targets_deinit(&capture->targets);
    plan_deinit(&capture->plan);
    loans_destroy(capture->loans);
    map_deinit(&capture->files);
    queue_destroy(capture->queue);
    buffer_deinit(&capture->batch);
    free(capture);
}

void fake_capture_add_process(struct capture *capture, int32_t pid)
{
    struct family *family = targets_member(&capture->targets, pid, pid)->family;
    family->described = true;
    family->titled_at = UINT64_MAX / 2;
}

void fake_sample(struct buffer *out, const struct layout *layout, const struct record *record)
{
    const struct record_sample *sample = &record->sample;
    size_t registers = 8 * (size_t)__builtin_popcountll(layout->attr.sample_regs_user);
    const uint64_t fields[] = {0,
                               1,
                               sample->ip,
                               map_pair((uint32_t)record->tid, (uint32_t)record->pid),
                               record->time,
                               record->cpu,
                               sample->period,
                               sample->chain.left / 8};
    out->size = 0;
    buffer_add(out, fields, sizeof fields);
    buffer_add(out, sample->chain.at, sample->chain.left);
    buffer_add_uint(out, PERF_SAMPLE_REGS_ABI_64, 8);
    buffer_add(out, sample->registers.at, sample->registers.left);
    memset(buffer_extend(out, registers - sample->registers.left), 0,
           registers - sample->registers.left);

    size_t reserved = MIN(layout->attr.sample_stack_user, WIRE_MAX_SIZE - out->size - 16);
    size_t used = MIN(sample->stack.left, reserved);
    buffer_add_uint(out, reserved, 8);
    buffer_add(out, sample->stack.at, used);
    memset(buffer_extend(out, reserved - used), FAKE_STALE, reserved - used);
    buffer_add_uint(out, used, 8);
    struct perf_event_header header = {
        PERF_RECORD_SAMPLE, sample->in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
        (uint16_t)out->size};
    memcpy(out->bytes, &header, sizeof header);
}
