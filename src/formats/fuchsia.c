/* Writes a Fuchsia trace: the module, mapping and backtrace records of Fuchsia's own profiler and,
 * because Perfetto passes over those, the same stacks as slices. */
#include "fxt.h"
#include "layout.h"
#include "timeline.h"
#include "writers.h"

enum event_kind { INSTANT, COUNTER, COMPLETE = 4, ASYNC_BEGIN, ASYNC_END = 7 };
enum object_kind { OBJECT_PROCESS = 1, OBJECT_THREAD };
enum profiler_kind { PROFILER_MODULE, PROFILER_MAPPING, PROFILER_BACKTRACE };
enum scheduling_kind { SCHEDULING_SWITCH = 1, SCHEDULING_WAKEUP };
enum thread_state { THREAD_RUNNABLE = 1, THREAD_BLOCKED = 3, THREAD_DEAD = 5 };
enum { MAX_FRAMES = 255, MAX_MODULE_TEXT = 255, READ_AND_EXECUTE = 5, OWN_ARGUMENTS = 3 };

struct fuchsia {
    const struct export_job *job;
    const struct timeline *timeline;
    struct fxt fxt;
    struct placement *layout;
    struct map mapped; /* by pid and module */
    uint32_t last_module;
    span_list spans;
};

/* The caller adds the arguments and any last word, and ends it. */
static void begin_event(struct fxt *fxt, enum event_kind kind, const char *category,
                        const char *name, uint64_t arguments, uint64_t time)
{
    uint64_t names = fxt_names(fxt, category, name);
    fxt_begin(fxt, FXT_EVENT, kind | arguments << 4 | FXT_CURRENT_THREAD << 8 | names << 16);
    fxt_word(fxt, time);
}

static void add_event(struct fxt *fxt, enum event_kind kind, const char *category, const char *name,
                      uint64_t time, uint64_t last_word)
{
    begin_event(fxt, kind, category, name, 0, time);
    fxt_word(fxt, last_word);
    fxt_end(fxt);
}

static void add_slice(void *context, uint32_t function, uint64_t from, uint64_t to)
{
    struct fuchsia *fuchsia = context;
    const struct profile *profile = fuchsia->timeline->profile;
    add_event(&fuchsia->fxt, COMPLETE, timeline_category(fuchsia->timeline, function),
              profile_text(profile, profile->functions.items[function].name), from, to);
}

/* The caller adds the arguments and ends it. */
static void begin_object(struct fxt *fxt, enum object_kind kind, uint64_t id, const char *name,
                         uint64_t arguments)
{
    uint64_t reference = fxt_names(fxt, name, "");
    fxt_begin(fxt, FXT_OBJECT, kind | reference << 8 | arguments << 24);
    fxt_word(fxt, id);
}

static void add_names(struct fuchsia *fuchsia, const struct lane *lane)
{
    struct fxt *fxt = &fuchsia->fxt;
    const struct profile *profile = fuchsia->timeline->profile;
    if (lane->names_process) {
        bool has_command = fuchsia->job->with_args && lane->process->command;
        begin_object(fxt, OBJECT_PROCESS, lane->pid, profile_text(profile, lane->process->name),
                     has_command);
        if (has_command)
            fxt_text_argument(fxt, "command", lane->process->command);
        fxt_end(fxt);
    }
    begin_object(fxt, OBJECT_THREAD, lane->tid, profile_text(profile, lane->thread->name), 1);
    fxt_number_argument(fxt, FXT_KOID, "process", lane->pid);
    fxt_end(fxt);
}

static void begin_profiler_record(struct fxt *fxt, enum profiler_kind kind, uint64_t fields,
                                  uint64_t time)
{
    fxt_begin(fxt, FXT_PROFILER, kind | FXT_CURRENT_THREAD << 4 | fields << 12);
    fxt_word(fxt, time);
}

static size_t parse_build_id(const char *hex, uint8_t id[static MAX_MODULE_TEXT])
{
    size_t size = 0;
    for (; size < MAX_MODULE_TEXT && hex[0] && hex[1]; hex += 2)
        id[size++] = (uint8_t)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
    return size;
}

static void map_module(struct fuchsia *fuchsia, const struct lane *lane, uint32_t id, uint64_t time)
{
    if (map_get(&fuchsia->mapped, map_pair(lane->pid, id)))
        return;
    map_put(&fuchsia->mapped, map_pair(lane->pid, id), true);
    struct fxt *fxt = &fuchsia->fxt;
    const struct profile *profile = fuchsia->timeline->profile;
    const struct profile_module *module = &profile->modules.items[id];
    const char *name = profile_text(profile, module->name);
    uint8_t build_id[MAX_MODULE_TEXT];
    uint64_t number = fuchsia->last_module++ & UINT16_MAX,
             name_size = fxt_fit(name, MAX_MODULE_TEXT);
    uint64_t id_size = parse_build_id(profile_text(profile, module->build_id), build_id);
    begin_profiler_record(fxt, PROFILER_MODULE, number | name_size << 16 | id_size << 24, time);
    fxt_bytes(fxt, name, name_size);
    fxt_bytes(fxt, build_id, id_size);
    fxt_end(fxt);
    begin_profiler_record(fxt, PROFILER_MAPPING, number | READ_AND_EXECUTE << 16, time);
    fxt_word(fxt, fuchsia->layout[id].start);
    fxt_word(fxt, fuchsia->layout[id].size);
    fxt_word(fxt, 0);
    fxt_end(fxt);
}

static void add_backtrace(struct fuchsia *fuchsia, const struct lane *lane,
                          const struct sample *sample)
{
    const struct profile *profile = fuchsia->timeline->profile;
    size_t at;
    const struct call_step *steps = query_steps(fuchsia->timeline->query, sample, &at);
    uint64_t addresses[MAX_FRAMES], count = 0;
    for (uint32_t mapped = 0; at-- && count < MAX_FRAMES;) {
        const struct profile_frame *frame = &profile->frames.items[steps[at].frame];
        uint64_t address = layout_address(fuchsia->layout, frame);
        if (!address || step_continues_frame(profile, steps, at))
            continue;
        if (frame->module != mapped)
            map_module(fuchsia, lane, mapped = frame->module, sample->time);
        addresses[count] = address + (count > 0); /* callers are given by their return addresses */
        count++;
    }
    begin_profiler_record(&fuchsia->fxt, PROFILER_BACKTRACE, count, sample->time);
    fxt_bytes(&fuchsia->fxt, addresses, count * sizeof *addresses);
    fxt_end(&fuchsia->fxt);
}

static void add_instant(struct fxt *fxt, const struct sample *sample, const struct instant *instant)
{
    AUTO_FREE char *arguments = mem_strdup(instant->arguments);
    const char *names[FXT_MAX_ARGUMENTS - OWN_ARGUMENTS], *values[COUNT_OF(names)];
    size_t count = 0;
    for (char *rest = arguments;
         count < COUNT_OF(names) && instant_next_argument(&rest, &names[count], &values[count]);)
        count++;
    begin_event(fxt, INSTANT, "event", instant->name, OWN_ARGUMENTS + count, sample->time);
    fxt_number_argument(fxt, FXT_UINT64, "stacktop.weight", sample->weight);
    fxt_text_argument(fxt, "stacktop.unit", instant->unit);
    fxt_text_argument(fxt, "stacktop.function", instant->function);
    for (size_t i = 0; i < count; i++)
        fxt_text_argument(fxt, names[i], values[i]);
    fxt_end(fxt);
}

static void add_lane(struct fuchsia *fuchsia, const struct lane *lane)
{
    const struct timeline *timeline = fuchsia->timeline;
    struct fxt *fxt = &fuchsia->fxt;
    fxt_set_thread(fxt, lane->pid, lane->tid);
    add_names(fuchsia, lane);
    piece_list pieces = {0};
    timeline_pieces(timeline, lane, &pieces);
    timeline_slices(timeline, &pieces, add_slice, fuchsia);
    free(pieces.items);
    ARRAY_EACH (entry, &lane->entries) {
        const struct sample *sample = timeline_sample(timeline, entry);
        struct instant instant;
        if (entry->node && sample->count)
            add_backtrace(fuchsia, lane, sample);
        if (timeline_instant(timeline, entry, &instant))
            add_instant(fxt, sample, &instant);
    }
    timeline_spans(timeline, lane, &fuchsia->spans);
    ARRAY_EACH (span, &fuchsia->spans) {
        add_event(fxt, ASYNC_BEGIN, "state", span->name, span->from, lane->tid);
        add_event(fxt, ASYNC_END, "state", span->name, span->to, lane->tid);
    }
}

static void add_switch(struct fxt *fxt, const struct cpu_switch *event)
{
    const uint64_t kind_at = 44, cpu = (uint64_t)event->cpu << 4;
    if (event->kind == SWITCH_WAKEUP) {
        fxt_begin(fxt, FXT_SCHEDULING, cpu | (uint64_t)SCHEDULING_WAKEUP << kind_at);
        fxt_word(fxt, event->time);
        fxt_word(fxt, event->in->tid);
        fxt_end(fxt);
        return;
    }
    uint64_t state = event->kind == SWITCH_BLOCKED  ? THREAD_BLOCKED
                     : event->kind == SWITCH_EXITED ? THREAD_DEAD
                                                    : THREAD_RUNNABLE;
    uint64_t arguments = !event->out + !event->in;
    fxt_begin(fxt, FXT_SCHEDULING,
              arguments | cpu | state << 20 | (uint64_t)SCHEDULING_SWITCH << kind_at);
    fxt_word(fxt, event->time);
    fxt_word(fxt, event->out ? event->out->tid : 0);
    fxt_word(fxt, event->in ? event->in->tid : 0);
    /* Perfetto knows the idle thread by this weight. */
    if (!event->out)
        fxt_number_argument(fxt, FXT_INT32, "outgoing_weight", (uint32_t)INT32_MIN);
    if (!event->in)
        fxt_number_argument(fxt, FXT_INT32, "incoming_weight", (uint32_t)INT32_MIN);
    fxt_end(fxt);
}

static void add_counter(struct fxt *fxt, const char *name, const char *unit, uint64_t time,
                        uint64_t value)
{
    begin_event(fxt, COUNTER, "stacktop", name, 1, time);
    fxt_number_argument(fxt, FXT_UINT64, unit, value);
    fxt_word(fxt, 0);
    fxt_end(fxt);
}

static void add_counters(void *context, uint64_t time, uint64_t cpu, uint64_t lost)
{
    add_counter(context, "CPU", "percent", time, cpu);
    add_counter(context, "lost", "samples", time, lost);
}

/* It belongs to a process 0, like the counters. */
static void add_context(struct fxt *fxt, const struct context *context, uint64_t time)
{
    fxt_set_thread(fxt, 0, 0);
    begin_object(fxt, OBJECT_PROCESS, 0, context->title, 0);
    fxt_end(fxt);
    size_t count = MIN(context->items.count, FXT_MAX_ARGUMENTS);
    begin_event(fxt, INSTANT, "stacktop", "context", count, time);
    for (size_t i = 0; i < count; i++)
        fxt_text_argument(fxt, context->items.items[i].key, context->items.items[i].value);
    fxt_end(fxt);
}

static void write_trace(const struct export_job *job, const struct context *context,
                        const struct timeline *timeline, FILE *out)
{
    struct fuchsia fuchsia = {job, timeline, {out}, layout_modules(timeline->profile)};
    fxt_start(&fuchsia.fxt);
    add_context(&fuchsia.fxt, context, timeline->extent.from);
    timeline_counters(timeline, add_counters, &fuchsia.fxt);
    ARRAY_EACH (lane, &timeline->lanes)
        add_lane(&fuchsia, lane);
    size_t count;
    AUTO_FREE struct cpu_switch *switches = timeline_switches(timeline, &count);
    for (size_t i = 0; i < count; i++)
        add_switch(&fuchsia.fxt, &switches[i]);
    fxt_finish(&fuchsia.fxt);
    map_deinit(&fuchsia.mapped);
    free(fuchsia.layout);
    free(fuchsia.spans.items);
}

bool fuchsia_write(const struct export_job *job, FILE *out, struct error *error)
{
    return timeline_write_trace(job, write_trace, out, error);
}
