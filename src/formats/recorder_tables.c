/* Records what samples refer to: code, tasks and the facts of the run. */
#include "recorder.h"
#include "stacktop/base/table.h"

/* Offsets in kernel and JIT code are run-time addresses, which would give away the layout of the
 * address space. Each such module is moved so that its first frame lands here. */
#define MOVED_CODE (UINT64_C(1) << 48)

static void add_text(struct buffer *column, const char *text)
{
    buffer_add(column, text, strlen(text) + 1);
}

static uint32_t recorder_string(struct recorder *recorder, uint32_t string)
{
    uint32_t *number = numbering_slot(&recorder->strings, string);
    if (string && !*number) {
        *number = ++recorder->strings.last;
        add_text(&recorder->columns[COLUMN_STRINGS], profile_text(recorder->profile, string));
    }
    return *number;
}

static void add_fields(struct recorder *recorder, struct buffer *column,
                       const struct field_list *list, const void *record)
{
    buffer_add_uleb(column, list->count);
    for (const struct field *field = list->fields; field < list->fields + list->count; field++) {
        uint64_t value = field_get(field, record);
        buffer_add_uleb(column, field->type == FIELD_STRING
                                    ? recorder_string(recorder, (uint32_t)value)
                                    : value);
    }
}

static void write_module(struct recorder *recorder, uint32_t module)
{
    struct recorded_module *entry = &recorder->modules.items[module];
    entry->as_recorded = recorder->profile->modules.items[module];
    buffer_add_uleb(&recorder->columns[COLUMN_MODULES], entry->number);
    add_fields(recorder, &recorder->columns[COLUMN_MODULES], &module_fields, &entry->as_recorded);
}

static uint32_t record_module(struct recorder *recorder, uint32_t module)
{
    if (module >= recorder->modules.count)
        ARRAY_RESIZE(&recorder->modules, module + 1);
    if (module && !recorder->modules.items[module].number) {
        recorder->modules.items[module].number = ++recorder->last_module;
        write_module(recorder, module);
    }
    return recorder->modules.items[module].number;
}

static uint32_t record_function(struct recorder *recorder, uint32_t id)
{
    uint32_t *number = numbering_slot(&recorder->functions, id);
    if (*number)
        return *number;
    const struct profile_function *function = &recorder->profile->functions.items[id];
    struct buffer *column = &recorder->columns[COLUMN_FUNCTIONS];
    add_step(column, recorder_string(recorder, function->name), &recorder->steps.name);
    buffer_add_uleb(column, record_module(recorder, function->module));
    buffer_add_uleb(column, (uint64_t)function->kind << 1 | function->unnamed);
    return *number = ++recorder->functions.last;
}

/* Returns the number of the frame's function. */
static uint32_t write_naming(struct recorder *recorder, enum column where,
                             const struct profile_frame *frame)
{
    struct buffer *column = &recorder->columns[where];
    uint32_t function = record_function(recorder, frame->function);
    add_step(column, function, &recorder->steps.function[where == COLUMN_RENAMES]);
    uint32_t count = MIN(frame->spot_count, RECORDING_MAX_SPOTS);
    buffer_add_uleb(column, count);
    for (uint32_t i = 0; i < count; i++) {
        const struct profile_spot *spot = &recorder->profile->spots.items[frame->first_spot + i];
        if (i)
            buffer_add_uleb(column, record_function(recorder, spot->function));
        buffer_add_uleb(column, recorder_string(recorder, spot->file));
        buffer_add_uleb(column, spot->line);
    }
    return function;
}

static void write_address(struct recorder *recorder, const struct profile_frame *frame,
                          uint32_t function)
{
    struct buffer *column = &recorder->columns[COLUMN_FRAMES];
    if (frame->tag == FRAME_NO_ADDRESS) {
        buffer_add_uleb(column, 0);
        return;
    }
    buffer_add_uleb(column, record_module(recorder, frame->module) + 1);
    struct recorded_module *module = &recorder->modules.items[frame->module];
    if (module->as_recorded.kind != CODE_NATIVE && !module->is_moved)
        module->shift = MOVED_CODE - frame->offset;
    module->is_moved = true;
    if (function >= recorder->last_offsets.count)
        ARRAY_RESIZE(&recorder->last_offsets, function + 1);
    add_step(column, frame->offset + module->shift, &recorder->last_offsets.items[function]);
    /* Only in JIT code does the tag tell frames apart. */
    buffer_add_uleb(column, module->as_recorded.kind == CODE_JIT ? frame->tag : 0);
}

uint32_t recorder_frame(struct recorder *recorder, uint32_t id)
{
    uint32_t *number = numbering_slot(&recorder->frames, id);
    if (*number)
        return *number;
    recorder_make_room(recorder);
    const struct profile_frame *frame = &recorder->profile->frames.items[id];
    write_address(recorder, frame, write_naming(recorder, COLUMN_FRAMES, frame));
    return *number = ++recorder->frames.last;
}

static unsigned task_flags(bool recorded, bool exited)
{
    return (recorded ? 0 : TASK_IS_NEW) | (exited ? TASK_EXITED : 0);
}

static void record_process(struct recorder *recorder, uint32_t id)
{
    if (id >= recorder->processes.count)
        ARRAY_RESIZE(&recorder->processes, id + 1);
    const struct profile_process *process = &recorder->profile->processes.items[id];
    const char *command = recorder->with_args && process->command ? process->command : "";
    struct recorded_process *was = &recorder->processes.items[id];
    struct recorded_process is = {true,
                                  process->exited,
                                  process->name,
                                  process->cgroup,
                                  process->members,
                                  *command ? table_hash(command, strlen(command)) : 0};
    if (was->recorded && was->exited == is.exited && was->name == is.name &&
        was->cgroup == is.cgroup && was->members == is.members &&
        was->command_hash == is.command_hash)
        return;
    recorder_make_room(recorder);
    struct buffer *column = &recorder->columns[COLUMN_PROCESSES];
    buffer_add_uleb(column, id);
    buffer_add_uleb(column, task_flags(was->recorded, is.exited));
    buffer_add_uleb(column, (uint32_t)process->pid);
    buffer_add_uleb(column, recorder_string(recorder, is.name));
    buffer_add_uleb(column, recorder_string(recorder, is.cgroup));
    buffer_add_uleb(column, is.members);
    add_text(column, command);
    *was = is;
}

void recorder_thread(struct recorder *recorder, uint32_t id)
{
    if (id >= recorder->threads.count)
        ARRAY_RESIZE(&recorder->threads, id + 1);
    const struct profile_thread *thread = &recorder->profile->threads.items[id];
    struct recorded_thread *was = &recorder->threads.items[id];
    if (!id || (was->recorded && was->exited == thread->exited && was->name == thread->name))
        return;
    record_process(recorder, thread->process);
    recorder_make_room(recorder);
    struct buffer *column = &recorder->columns[COLUMN_THREADS];
    buffer_add_uleb(column, id);
    buffer_add_uleb(column, task_flags(was->recorded, thread->exited));
    buffer_add_uleb(column, (uint32_t)thread->tid);
    buffer_add_uleb(column, recorder_string(recorder, thread->name));
    buffer_add_uleb(column, thread->process);
    *was = (struct recorded_thread){true, thread->exited, thread->name};
}

static void revise_frames(struct recorder *recorder)
{
    const struct profile *profile = recorder->profile;
    struct buffer *column = &recorder->columns[COLUMN_RENAMES];
    for (size_t id = 0; id < recorder->frames.numbers.count; id++) {
        uint32_t number = recorder->frames.numbers.items[id];
        if (!number || profile->frames.items[id].revision <= recorder->revision)
            continue;
        recorder_make_room(recorder);
        add_step(column, number, &recorder->steps.renamed);
        write_naming(recorder, COLUMN_RENAMES, &profile->frames.items[id]);
    }
    recorder->revision = profile->revision;
}

void recorder_revise(struct recorder *recorder)
{
    const struct profile *profile = recorder->profile;
    if (recorder->revision != profile->revision)
        revise_frames(recorder);
    for (uint32_t id = 1; id < recorder->modules.count; id++) {
        const struct recorded_module *module = &recorder->modules.items[id];
        if (module->number && memcmp(&module->as_recorded, &profile->modules.items[id],
                                     sizeof module->as_recorded) != 0) {
            recorder_make_room(recorder);
            write_module(recorder, id);
        }
    }
    for (uint32_t id = 0; id < recorder->processes.count; id++)
        if (recorder->processes.items[id].recorded)
            record_process(recorder, id);
    for (uint32_t id = 1; id < recorder->threads.count; id++)
        if (recorder->threads.items[id].recorded)
            recorder_thread(recorder, id);
}

/* From the first one that may still change. An excerpt's periods are cut to its times. */
static void write_periods(struct recorder *recorder, struct buffer *column)
{
    const struct profile *profile = recorder->profile;
    const struct run_facts *excerpt = recorder->excerpt;
    size_t count = MIN(profile->periods.count, RECORDING_MAX_PERIODS);
    buffer_add_uleb(column, recorder->closed_periods);
    buffer_add_uleb(column, count - recorder->closed_periods);
    for (size_t i = recorder->closed_periods; i < count; i++) {
        struct profile_period period = profile->periods.items[i];
        if (excerpt) {
            period.from = MIN(MAX(period.from, excerpt->origin), excerpt->now);
            period.to = MIN(MAX(period.to, excerpt->origin), excerpt->now);
        }
        buffer_add_uleb(column, period.from);
        buffer_add_uleb(column, period.to == UINT64_MAX ? 0 : period.to - period.from + 1);
        buffer_add_uleb(column, period.waits);
        recorder->closed_periods += period.to != UINT64_MAX;
    }
}

static void write_notes(struct recorder *recorder, struct buffer *column)
{
    const struct profile *profile = recorder->profile;
    size_t count = MIN(profile->notes.count, RECORDING_MAX_NOTES / 2);
    buffer_add_uleb(column, count);
    for (size_t i = 0; i < count; i++) {
        buffer_add_uleb(column, recorder_string(recorder, profile->notes.items[i].text));
        buffer_add_uleb(column, recorder_string(recorder, profile->notes.items[i].remedy));
    }
}

bool recorder_describe_run(struct recorder *recorder, uint64_t now)
{
    const struct profile *profile = recorder->profile;
    struct run_facts facts = {recorder->origin, now, profile->meta, profile->health};
    /* What the profile has merged since then, the recording has in full. */
    facts.meta.folded = recorder->meta_at_start.folded;
    facts.meta.coarse_until = recorder->meta_at_start.coarse_until;
    if (recorder->excerpt) {
        facts = *recorder->excerpt;
        facts.now = MIN(facts.now, now);
    }
    struct buffer *column = &recorder->columns[COLUMN_RUN], *last = &recorder->last_run;
    column->size = 0;
    add_fields(recorder, column, &run_fields, &facts);
    buffer_add_uleb(column, STOP_COUNT);
    for (size_t i = 0; i < STOP_COUNT; i++)
        buffer_add_uleb(column, facts.health.stops[i]);
    buffer_add_uleb(column, profile->events.count);
    ARRAY_EACH (event, &profile->events)
        add_fields(recorder, column, &event_fields, event);
    buffer_add_uleb(column, profile->health.cpus.count);
    ARRAY_EACH (cpu, &profile->health.cpus)
        add_fields(recorder, column, &cpu_fields, cpu);
    write_periods(recorder, column);
    write_notes(recorder, column);
    if (column->size == last->size && memcmp(column->bytes, last->bytes, last->size) == 0)
        return false;
    last->size = 0;
    buffer_add(last, column->bytes, column->size);
    return true;
}
