/* perf writes each CPU's records in turn. A round overlaps the next but not the one after, so at
 * the end of one, everything up to the newest time of the one before can be let go in order. */
#include "perfdata_file.h"
#include "procfs.h"
#include "stacktop/base/clock.h"
#include "stacktop/base/text.h"
#include "wire.h"

#include <sys/utsname.h>

#define TICK (250 * MILLISECOND)

enum { MAX_HELD = 512 << 20 };

void replay_deinit(struct replay *replay)
{
    facts_deinit(&replay->facts);
    buffer_deinit(&replay->held);
    buffer_deinit(&replay->earlier);
    free(replay->order.items);
}

static void emit(struct replay *replay, const struct record *record)
{
    replay->stopped = replay->stopped || !replay->visit(replay->context, &replay->facts.layouts,
                                                        record, replay->progress);
}

static const struct perf_event_attr *first_event(const struct replay *replay)
{
    ARRAY_EACH (layout, &replay->facts.layouts.all)
        if (layout->role == ROLE_EVENT)
            return &layout->attr;
    return &replay->facts.layouts.all.items[0].attr;
}

static void emit_setup(struct replay *replay)
{
    const struct perfdata_facts *facts = &replay->facts;
    const struct perf_event_attr *attr = first_event(replay);
    struct record setup = {RECORD_SETUP};
    setup.own = (struct record_own){
        .setup = {facts->cpu_count, attr->exclude_kernel, attr->sample_stack_user},
        .texts = {facts->host, facts->kernel, facts->machine, "perf.data"},
    };
    emit(replay, &setup);
}

static void emit_sampling(struct replay *replay, uint64_t time, bool on)
{
    const struct perf_event_attr *attr = first_event(replay);
    struct record record = {RECORD_SAMPLING, .time = time};
    record.own.sampling.on = replay->sampling = on;
    record.own.sampling.rate = attr->freq ? attr->sample_freq : 0;
    record.own.sampling.monotonic = replay->facts.monotonic;
    record.own.sampling.realtime = replay->facts.realtime;
    replay->ticked_at = time;
    emit(replay, &record);
}

/* The kernel's mapping gives the address of one symbol, which differs from boot to boot. */
static bool is_running_kernel(const struct replay *replay, const struct mapping_origin *mapping)
{
    static const char prefix[] = "[kernel.kallsyms]";
    struct utsname system;
    return text_starts_with(mapping->path, prefix) && mapping->file_offset && uname(&system) == 0 &&
           (!replay->facts.kernel || strcmp(system.release, replay->facts.kernel) == 0) &&
           procfs_kernel_address(mapping->path + strlen(prefix)) == mapping->file_offset;
}

/* False if the mapping is of no use. */
static bool complete_mapping(const struct replay *replay, struct record *record)
{
    struct mapping_origin *mapping = &record->mapping;
    if (record->pid < 0)
        return is_running_kernel(replay, mapping);
    struct known_build *build;
    HASH_FIND_STR(replay->facts.builds, mapping->path, build);
    if (build && !mapping->build_id_size) {
        mapping->build_id_size = build->size;
        memcpy(mapping->build_id, build->id, build->size);
    }
    return true;
}

static void deliver(struct replay *replay, struct record *record)
{
    if (!replay->begun && !replay->is_own)
        emit_setup(replay);
    replay->begun = true;
    if (record->kind == RECORD_MAPPING && !complete_mapping(replay, record))
        return;
    if (record->kind == RECORD_SAMPLING)
        replay->sampling = record->own.sampling.on;
    if (record->kind == RECORD_SAMPLE) {
        /* The first sample of a clock stands for the period before it. */
        uint64_t before = layout_is_clock(record->layout) ? MIN(record->sample.period, SECOND) : 0;
        record->time = MAX(record->time, before + 2);
        if (!replay->sampling && !replay->is_own)
            emit_sampling(replay, record->time - before - 1, true);
        replay->samples++;
    }
    if (!replay->is_own && replay->sampling && replay->time > replay->ticked_at + TICK) {
        replay->ticked_at = replay->time;
        emit(replay, &(struct record){RECORD_TICK, .time = replay->time, .own.tick.settle = true});
    }
    replay->time = MAX(replay->time, record->time);
    emit(replay, record);
}

static int older_first(const void *left, const void *right)
{
    const struct held_record *a = left, *b = right;
    if (a->time != b->time)
        return COMPARE(a->time, b->time);
    return a->is_new != b->is_new ? COMPARE(a->is_new, b->is_new) : COMPARE(a->at, b->at);
}

/* No record of the round before is later than `until`. */
static void release(struct replay *replay, uint64_t until)
{
    ARRAY_SORT(&replay->order, older_first);
    size_t kept = 0;
    ARRAY_EACH (entry, &replay->order) {
        const struct buffer *round = entry->is_new ? &replay->held : &replay->earlier;
        struct cursor rest = cursor_of(round->bytes + entry->at, round->size - entry->at);
        struct record record;
        if (entry->time > until)
            replay->order.items[kept++] = (struct held_record){entry->time, entry->at};
        else if (record_parse(&replay->facts.layouts, record_next(&rest), &record))
            deliver(replay, &record);
    }
    replay->order.count = kept;
    struct buffer emptied = replay->earlier;
    replay->earlier = replay->held;
    replay->earlier.size = kept ? replay->earlier.size : 0;
    replay->held = emptied;
    replay->held.size = 0;
}

bool replay_add(struct replay *replay, struct cursor bytes)
{
    struct record record;
    if (!record_parse(&replay->facts.layouts, bytes, &record))
        return false;
    replay->is_own |=
        record.kind == RECORD_SETUP && !replay->begun && replay->facts.layouts.all.count;
    if (replay->is_own) { /* in order already */
        deliver(replay, &record);
    } else if (record.layout && record.kind != RECORD_OTHER && record.kind != RECORD_DATA_MAPPING) {
        ARRAY_PUSH(&replay->order, {record.time, replay->held.size, true});
        if (record.kind == RECORD_SAMPLE)
            wire_add_trimmed(&replay->held, bytes, &record.sample, SIZE_MAX, 0);
        else
            buffer_add(&replay->held, bytes.at, bytes.left);
        replay->newest = MAX(replay->newest, record.time);
        if (replay->held.size + replay->earlier.size > MAX_HELD)
            release(replay, UINT64_MAX);
    } else if (cursor_u32(&bytes) == WIRE_FINISHED_ROUND &&
               replay->newest > replay->newest_of_last_round) {
        release(replay, replay->newest_of_last_round);
        replay->newest_of_last_round = replay->newest;
    }
    return true;
}

void replay_finish(struct replay *replay, const char *damage)
{
    release(replay, UINT64_MAX);
    if (replay->sampling)
        emit_sampling(replay, replay->time, false);
    AUTO_FREE char *text = damage ? mem_printf("Only the first part is shown: %s.", damage) : NULL;
    if (text && replay->samples)
        emit(replay, &(struct record){RECORD_NOTE, .time = replay->time, .own.text = text});
}
