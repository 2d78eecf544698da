/* Reads what a recording's samples refer to: code, tasks and the facts of the run. */
#include "replay.h"

static void add_entry(struct replay *replay, id_list *table, uint32_t id)
{
    if (replay_require(replay, table->count <= RECORDING_MAX_ENTRIES,
                       "a table has more than the limit of 2^24 entries"))
        ARRAY_PUSH(table, id);
}

static uint32_t read_string(struct replay *replay, struct cursor *column)
{
    return replay_id(replay, &replay->strings, cursor_uleb(column));
}

static uint64_t read_time(struct replay *replay, struct cursor *column)
{
    return replay_check(replay, cursor_uleb(column), RECORDING_MAX_NUMBER,
                        "a time is out of range");
}

/* Fields that a later release has added are passed over. */
static void read_fields(struct replay *replay, struct cursor *column, const struct field_list *list,
                        void *record)
{
    uint64_t count = cursor_uleb(column);
    for (uint64_t i = 0; i < count && !column->failed; i++) {
        enum field_type type = i < list->count ? list->fields[i].type : FIELD_U64;
        uint64_t value = type == FIELD_STRING ? read_string(replay, column)
                         : type == FIELD_TIME ? read_time(replay, column)
                                              : cursor_uleb(column);
        if (i < list->count)
            field_set(&list->fields[i], record, value);
    }
}

static void read_module(struct replay *replay, struct cursor *column)
{
    uint64_t number = cursor_uleb(column);
    struct profile_module module = {0};
    read_fields(replay, column, &module_fields, &module);
    if (!replay_require(replay, number && module.kind <= CODE_JIT, "a module is invalid"))
        return;
    if (number == replay->modules.count)
        add_entry(replay, &replay->modules, profile_add_module(replay->profile, &module));
    else if (replay_id(replay, &replay->modules, number))
        replay->profile->modules.items[replay->modules.items[number]] = module;
}

static void read_function(struct replay *replay, struct cursor *column)
{
    struct profile *profile = replay->profile;
    uint32_t name = replay_id(replay, &replay->strings, read_step(column, &replay->steps.name));
    uint32_t module = replay_id(replay, &replay->modules, cursor_uleb(column));
    uint64_t kind =
        replay_check(replay, cursor_uleb(column), (CODE_INLINED + 1) << 1, "a function is invalid");
    add_entry(replay, &replay->functions,
              profile_function(profile, profile_text(profile, name), module, kind >> 1, kind & 1));
}

struct naming {
    uint32_t number; /* of the function */
    size_t count;
    struct profile_spot spots[RECORDING_MAX_SPOTS]; /* the first has the function in any case */
};

static void read_naming(struct replay *replay, struct cursor *column, bool renames,
                        struct naming *naming)
{
    uint64_t number = read_step(column, &replay->steps.function[renames]);
    naming->spots[0].function = replay_id(replay, &replay->functions, number);
    naming->number = naming->spots[0].function ? (uint32_t)number : 0;
    naming->count = replay_check(replay, cursor_uleb(column), RECORDING_MAX_SPOTS + 1,
                                 "a frame has more than the limit of 256 inlined calls");
    replay_require(replay, naming->number, "a frame has no function");
    for (size_t i = 0; i < naming->count; i++) {
        struct profile_spot *spot = &naming->spots[i];
        if (i)
            spot->function = replay_id(replay, &replay->functions, cursor_uleb(column));
        spot->file = read_string(replay, column);
        spot->line = replay_u32(replay, column);
        replay_require(replay, spot->function, "a frame has no function");
    }
}

static void apply_naming(struct replay *replay, uint32_t frame, const struct naming *naming)
{
    profile_name_frame(replay->profile, frame, naming->spots[0].function);
    if (naming->count || replay->profile->frames.items[frame].spot_count)
        profile_place_frame(replay->profile, frame, naming->spots, naming->count);
}

static void read_frame(struct replay *replay, struct cursor *column)
{
    struct naming naming;
    read_naming(replay, column, false, &naming);
    uint64_t place = cursor_uleb(column), offset = 0;
    uint32_t module = 0, tag = 0;
    if (place) {
        module = replay_id(replay, &replay->modules, place - 1);
        if (naming.number >= replay->last_offsets.count)
            ARRAY_RESIZE(&replay->last_offsets, naming.number + 1);
        offset = read_step(column, &replay->last_offsets.items[naming.number]);
        tag = (uint32_t)replay_check(replay, cursor_uleb(column), FRAME_NO_ADDRESS,
                                     "a frame is invalid");
    }
    if (replay->fault)
        return;
    uint32_t frame = place ? profile_frame(replay->profile, module, offset, tag)
                           : profile_named_frame(replay->profile, naming.spots[0].function);
    apply_naming(replay, frame, &naming);
    add_entry(replay, &replay->frames, frame);
}

static void read_rename(struct replay *replay, struct cursor *column)
{
    uint32_t frame = replay_id(replay, &replay->frames, read_step(column, &replay->steps.renamed));
    struct naming naming;
    read_naming(replay, column, true, &naming);
    if (replay_require(replay, frame, "it renames no frame"))
        apply_naming(replay, frame, &naming);
}

/* The index for a task's slot, which is `count` if the slot has not been used before. */
static size_t index_of_slot(struct replay *replay, struct map *slots, uint32_t slot, size_t count)
{
    uint64_t known = map_get(slots, slot);
    if (known)
        return known - 1;
    if (replay_require(replay, count < RECORDING_MAX_TASKS,
                       "it has more than the limit of 2^22 tasks at a time"))
        map_put(slots, slot, count + 1);
    return count;
}

/* Brings the profile's entry for a process up to date, or makes it. */
static uint32_t place_process(struct profile *profile, struct replay_process *entry)
{
    if (!entry->id)
        entry->id = profile_add_process(profile, 0, "");
    char *command = profile->processes.items[entry->id].command;
    profile->processes.items[entry->id] = entry->process;
    profile->processes.items[entry->id].command = command;
    profile_set_command(profile, entry->id, entry->process.command);
    return entry->id;
}

static void read_process(struct replay *replay, struct cursor *column)
{
    uint32_t slot = replay_u32(replay, column), flags = replay_u32(replay, column);
    struct profile_process process = {.pid = (int32_t)replay_u32(replay, column),
                                      .exited = flags & TASK_EXITED};
    process.name = read_string(replay, column);
    process.cgroup = read_string(replay, column);
    uint32_t members = replay_u32(replay, column);
    process.members = MAX(members, 1);
    const char *command = cursor_string(column);
    size_t index = index_of_slot(replay, &replay->process_slots, slot, replay->processes.count);
    if (replay->fault)
        return;
    if (index == replay->processes.count)
        ARRAY_RESIZE(&replay->processes, index + 1);
    struct replay_process *entry = &replay->processes.items[index];
    free(entry->process.command);
    process.command = *command ? mem_printf("%.*s", PROFILE_MAX_NAME, command) : NULL;
    *entry = (struct replay_process){process, flags & TASK_IS_NEW ? 0 : entry->id};
    if (entry->id)
        place_process(replay->profile, entry);
}

static void read_thread(struct replay *replay, struct cursor *column)
{
    uint32_t slot = replay_u32(replay, column), flags = replay_u32(replay, column);
    struct profile_thread thread = {.tid = (int32_t)replay_u32(replay, column),
                                    .exited = flags & TASK_EXITED};
    thread.name = read_string(replay, column);
    uint64_t process = map_get(&replay->process_slots, cursor_uleb(column));
    if (!replay_require(replay, slot && process, "a thread has no process"))
        return;
    size_t index = index_of_slot(replay, &replay->thread_slots, slot, replay->threads.count);
    if (replay->fault)
        return;
    if (index == replay->threads.count)
        ARRAY_RESIZE(&replay->threads, index + 1);
    thread.process = (uint32_t)process - 1;
    struct replay_thread *entry = &replay->threads.items[index];
    *entry = (struct replay_thread){thread, flags & TASK_IS_NEW ? 0 : entry->id};
    if (entry->id) {
        replay->profile->threads.items[entry->id].name = thread.name;
        replay->profile->threads.items[entry->id].exited = thread.exited;
    }
}

uint32_t replay_thread(struct replay *replay, uint32_t slot)
{
    uint64_t index = map_get(&replay->thread_slots, slot);
    if (!index)
        return 0;
    struct profile *profile = replay->profile;
    struct replay_thread *entry = &replay->threads.items[index - 1];
    if (!entry->id) {
        uint32_t process = place_process(profile, &replay->processes.items[entry->thread.process]);
        entry->id = profile_add_thread(profile, process, entry->thread.tid,
                                       profile_text(profile, entry->thread.name));
        profile->threads.items[entry->id].exited = entry->thread.exited;
    }
    return entry->id;
}

void replay_drop_exited(struct replay *replay)
{
    ARRAY_EACH (entry, &replay->threads)
        if (entry->thread.exited || replay->processes.items[entry->thread.process].process.exited)
            entry->id = 0;
    ARRAY_EACH (entry, &replay->processes)
        if (entry->process.exited)
            entry->id = 0;
}

static void read_facts(struct replay *replay, struct cursor *column)
{
    struct profile *profile = replay->profile;
    struct run_facts facts = {.health.cpus = profile->health.cpus};
    read_fields(replay, column, &run_fields, &facts);
    for (uint64_t i = 0, count = cursor_uleb(column); i < count && !column->failed; i++) {
        uint64_t stacks = cursor_uleb(column);
        if (i < STOP_COUNT)
            facts.health.stops[i] = stacks;
    }
    if (!replay_require(replay, !column->failed, "a record is cut short"))
        return;
    /* This profile may have been reset or trimmed on its own account. */
    facts.meta.folded |= profile->meta.folded;
    facts.meta.coarse_until = MAX(facts.meta.coarse_until, profile->meta.coarse_until);
    profile->origin = MAX(profile->origin, facts.origin);
    profile->now = MAX(MAX(profile->now, facts.now), profile->origin);
    profile->meta = facts.meta;
    profile->health = facts.health;
}

static void read_events(struct replay *replay, struct cursor *column)
{
    struct profile *profile = replay->profile;
    size_t count = replay_check(replay, cursor_uleb(column), PROFILE_MAX_EVENTS + 1,
                                "it has more than the limit of 256 events");
    if (count > profile->events.count)
        ARRAY_RESIZE(&profile->events, count);
    for (size_t i = 0; i < count; i++) {
        read_fields(replay, column, &event_fields, &profile->events.items[i]);
        profile->events.items[i].period = MAX(profile->events.items[i].period, 1);
    }
}

static void read_cpus(struct replay *replay, struct cursor *column)
{
    struct profile_health *health = &replay->profile->health;
    size_t count = replay_check(replay, cursor_uleb(column), RECORDING_MAX_CPUS + 1,
                                "it has more than the limit of 65536 CPUs");
    health->cpus.count = 0;
    while (count-- && replay_more(replay, column)) {
        struct profile_cpu cpu = {0};
        read_fields(replay, column, &cpu_fields, &cpu);
        if (replay_require(replay, cpu.cpu < RECORDING_MAX_CPUS, "a CPU's number is out of range"))
            ARRAY_PUSH(&health->cpus, cpu);
    }
}

static void read_periods(struct replay *replay, struct cursor *column)
{
    struct profile *profile = replay->profile;
    size_t at = replay_check(replay, cursor_uleb(column), profile->periods.count + 1,
                             "a period is missing");
    size_t count = replay_check(replay, cursor_uleb(column), RECORDING_MAX_PERIODS + 1 - at,
                                "it has more than the limit of 65536 periods");
    for (; count-- && replay_more(replay, column); at++) {
        uint64_t from = read_time(replay, column), length = read_time(replay, column);
        struct profile_period period = {from, length ? from + length - 1 : UINT64_MAX,
                                        cursor_uleb(column)};
        profile->periods.count = at;
        if (replay_require(replay, !at || profile->periods.items[at - 1].to != UINT64_MAX,
                           "a period has no end"))
            ARRAY_PUSH(&profile->periods, period);
    }
}

static void read_notes(struct replay *replay, struct cursor *column)
{
    struct profile *profile = replay->profile;
    for (uint64_t count = cursor_uleb(column); count-- && replay_more(replay, column);) {
        uint32_t text = read_string(replay, column), remedy = read_string(replay, column);
        if (replay_require(replay, profile->notes.count < RECORDING_MAX_NOTES,
                           "it has more than the limit of 1024 notes"))
            profile_add_note(profile, profile_text(profile, text), profile_text(profile, remedy));
    }
}

static void read_text(struct replay *replay, struct cursor *column)
{
    add_entry(replay, &replay->strings, profile_string(replay->profile, cursor_string(column)));
}

void replay_tables(struct replay *replay, struct block *block)
{
    typedef void reader(struct replay *, struct cursor *);
    static reader *const records[COLUMN_RUN] = {
        [COLUMN_STRINGS] = read_text,       [COLUMN_MODULES] = read_module,
        [COLUMN_FUNCTIONS] = read_function, [COLUMN_FRAMES] = read_frame,
        [COLUMN_RENAMES] = read_rename,     [COLUMN_PROCESSES] = read_process,
        [COLUMN_THREADS] = read_thread,
    };
    static reader *const run_parts[] = {read_facts, read_events, read_cpus, read_periods,
                                        read_notes};
    for (size_t i = 0; i < COUNT_OF(records); i++)
        while (replay_more(replay, &block->columns[i]))
            records[i](replay, &block->columns[i]);
    for (size_t i = 0; i < COUNT_OF(run_parts) && !replay->fault; i++)
        run_parts[i](replay, &block->columns[COLUMN_RUN]);
    replay_more(replay, &block->columns[COLUMN_RUN]);
}
