/* The order of the fields in a recording's records. Add only at the end of a list. */
#include "recording.h"

#include <stddef.h>

enum { PERCENT_STEPS = 1000 };

#define RUN(type, member) \
    { \
        FIELD_##type, offsetof(struct run_facts, member) \
    }
#define CLOCKS(clocks) \
    RUN(U64, clocks.monotonic), RUN(U64, clocks.monotonic_raw), RUN(U64, clocks.boottime), \
        RUN(U64, clocks.realtime)

static const struct field run[] = {
    RUN(TIME, origin),
    RUN(TIME, now),
    RUN(STRING, meta.host),
    RUN(STRING, meta.kernel),
    RUN(STRING, meta.machine),
    RUN(STRING, meta.target),
    RUN(U32, meta.rate),
    RUN(U32, meta.cpu_count),
    RUN(TIME, meta.start),
    RUN(TIME, meta.start_realtime),
    RUN(BOOL, meta.timeless),
    RUN(BOOL, meta.kernel_hidden),
    RUN(BOOL, meta.folded),
    RUN(TIME, meta.coarse_until),
    CLOCKS(meta.clocks_at_start),
    CLOCKS(meta.clocks_at_stop),
    RUN(U64, health.samples),
    RUN(U64, health.lost),
    RUN(U64, health.dropped),
    RUN(U64, health.shortened),
    RUN(U64, health.throttled),
    RUN(U64, health.frames),
    RUN(U64, health.unmapped_pids),
    RUN(U64, health.cost_mean),
    RUN(U64, health.cost_median),
    RUN(U64, health.cost_min),
    RUN(U64, health.cost_max),
    RUN(U64, health.own_cpu),
    RUN(PERCENT, health.own_cpu_percent),
    RUN(PERCENT, health.slowdown_percent),
    RUN(U32, health.full_rate),
    RUN(U32, health.stack_size),
    RUN(U64, health.ring_bytes),
    RUN(TIME, meta.start_up_until),
    RUN(U32, meta.measure),
    RUN(U32, meta.event),
};

#define EVENT(type, member) \
    { \
        FIELD_##type, offsetof(struct profile_event, member) \
    }

static const struct field event[] = {
    EVENT(STRING, name),
    EVENT(STRING, unit),
    EVENT(TIME, period),
    EVENT(BOOL, is_time),
};

#define CPU(type, member) \
    { \
        FIELD_##type, offsetof(struct profile_cpu, member) \
    }

static const struct field cpu[] = {
    CPU(U32, cpu),  CPU(U32, peak_fill), CPU(U64, records),        CPU(U64, bytes),
    CPU(U64, lost), CPU(U64, throttled), CPU(U64, count_at_start), CPU(U64, count_at_stop),
};

#define MODULE(type, member) \
    { \
        FIELD_##type, offsetof(struct profile_module, member) \
    }

static const struct field module[] = {
    MODULE(STRING, name),    MODULE(STRING, path),   MODULE(STRING, build_id),
    MODULE(STRING, problem), MODULE(STRING, remedy), MODULE(U32, kind),
};

const struct field_list run_fields = {run, COUNT_OF(run)};
const struct field_list event_fields = {event, COUNT_OF(event)};
const struct field_list cpu_fields = {cpu, COUNT_OF(cpu)};
const struct field_list module_fields = {module, COUNT_OF(module)};

uint64_t field_get(const struct field *field, const void *record)
{
    const void *at = (const char *)record + field->offset;
    switch (field->type) {
    case FIELD_BOOL:
        return *(const bool *)at;
    case FIELD_U32:
    case FIELD_STRING:
        return *(const uint32_t *)at;
    case FIELD_PERCENT:
        return *(const double *)at > 0 ? (uint64_t)MIN(*(const double *)at * PERCENT_STEPS, 0x1p62)
                                       : 0;
    default:
        return *(const uint64_t *)at;
    }
}

void field_set(const struct field *field, void *record, uint64_t value)
{
    void *at = (char *)record + field->offset;
    switch (field->type) {
    case FIELD_BOOL:
        *(bool *)at = value;
        break;
    case FIELD_U32:
    case FIELD_STRING:
        *(uint32_t *)at = (uint32_t)value;
        break;
    case FIELD_PERCENT:
        *(double *)at = (double)value / PERCENT_STEPS;
        break;
    default:
        *(uint64_t *)at = value;
    }
}
