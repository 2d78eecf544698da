/* Applies the analysis's messages to the profile. */
#include "message.h"

enum { RECENT_STACKS = 16, MAX_CPU = 8191 };

static const char *const label_names[LABEL_COUNT] = {
    [LABEL_UNSAMPLED] = "[unsampled]",        [LABEL_KERNEL_HIDDEN] = "[kernel: not permitted]",
    [LABEL_RUNNABLE] = "[waiting for a CPU]", [LABEL_BLOCKED] = "[blocked]",
    [LABEL_LOCK] = "[blocked: lock]",         [LABEL_SLEEP] = "[blocked: sleep]",
    [LABEL_DISK] = "[blocked: disk]",         [LABEL_NETWORK] = "[blocked: network]",
    [LABEL_CHILD] = "[blocked: child]",       [LABEL_POLL] = "[blocked: poll]",
    [LABEL_PIPE] = "[blocked: pipe]",         [LABEL_TERMINAL] = "[blocked: terminal]",
    [LABEL_SIGNAL] = "[blocked: signal]",
};

struct level {
    struct code_address address;
    uint32_t stack;
};

/* A thread's last stack, outermost first. Its next one mostly differs only near the leaf, so the
 * rest needs no look-up. */
struct recent_stack {
    uint32_t root, epoch;
    ARRAY(struct level) levels;
};

struct ingest {
    struct profile *profile;
    struct namer *namer;
    struct ingest_status status;
    struct map tasks; /* a serial to the id of a thread or a process */
    uint32_t labels[LABEL_COUNT], stop_labels[STOP_COUNT];
    struct recent_stack recent[RECENT_STACKS];
};

struct ingest *ingest_create(struct profile *profile, struct namer *namer)
{
    struct ingest *ingest = NEW(struct ingest);
    ingest->profile = profile;
    ingest->namer = namer;
    return ingest;
}

void ingest_destroy(struct ingest *ingest)
{
    if (!ingest)
        return;
    for (size_t i = 0; i < RECENT_STACKS; i++)
        free(ingest->recent[i].levels.items);
    map_deinit(&ingest->tasks);
    free(ingest->status.failure);
    free(ingest);
}

const struct ingest_status *ingest_status(const struct ingest *ingest)
{
    return &ingest->status;
}

/* Messages are aligned, and come from this process. */
#define TAKE(body, type, count) \
    ((const type *)(const void *)cursor_take(body, (count) * sizeof(type)))

static struct profile_cpu *cpu_entry(struct profile *profile, uint64_t cpu)
{
    __typeof__(profile->health.cpus) *cpus = &profile->health.cpus;
    size_t at = 0;
    cpu = MIN(cpu, MAX_CPU);
    while (at < cpus->count && cpus->items[at].cpu < cpu)
        at++;
    if (at == cpus->count || cpus->items[at].cpu != cpu) {
        ARRAY_RESIZE(cpus, cpus->count + 1);
        memmove(cpus->items + at + 1, cpus->items + at,
                (cpus->count - 1 - at) * sizeof *cpus->items);
        cpus->items[at] = (struct profile_cpu){.cpu = (uint32_t)cpu};
    }
    return &cpus->items[at];
}

static uint32_t root_of(struct ingest *ingest, enum stop stop)
{
    if (stop == STOP_WHOLE)
        return 0;
    if (!ingest->stop_labels[stop]) {
        AUTO_FREE char *label = mem_printf("[incomplete: %s]", stop_name(stop));
        ingest->stop_labels[stop] = profile_label(ingest->profile, label);
    }
    return profile_stack(ingest->profile, 0, ingest->stop_labels[stop]);
}

static uint32_t intern_frames(struct ingest *ingest, const struct sample *sample,
                              const struct code_address *frames, size_t count)
{
    struct profile *profile = ingest->profile;
    struct recent_stack *recent = &ingest->recent[sample->thread % RECENT_STACKS];
    uint32_t stack = root_of(ingest, sample->stop);
    if (!count)
        return stack;
    size_t shared =
        recent->root == stack && recent->epoch == profile->epoch ? recent->levels.count : 0;
    recent->root = stack;
    recent->epoch = profile->epoch;
    ARRAY_RESERVE(&recent->levels, count);
    for (size_t depth = 0; depth < count; depth++) {
        const struct code_address *address = &frames[count - 1 - depth];
        struct level *level = &recent->levels.items[depth];
        if (depth >= shared || memcmp(&level->address, address, sizeof *address) != 0) {
            shared = 0;
            *level = (struct level){
                *address, profile_stack(profile, stack, namer_frame(ingest->namer, address))};
        }
        stack = level->stack;
    }
    recent->levels.count = MAX(count, shared);
    return stack;
}

static void attach_detail(struct ingest *ingest, size_t count, struct cursor body)
{
    AUTO_FREE struct profile_branch *branches = mem_alloc(count, sizeof *branches);
    const struct message_branch *given = TAKE(&body, struct message_branch, count);
    for (size_t i = 0; i < count; i++)
        branches[i] = (struct profile_branch){namer_frame(ingest->namer, &given[i].from),
                                              namer_frame(ingest->namer, &given[i].to),
                                              given[i].cycles, given[i].mispredicted};
    profile_attach(ingest->profile, body.left ? cursor_string(&body) : NULL, branches, count);
}

static void take_sample(struct ingest *ingest, struct cursor body)
{
    struct profile *profile = ingest->profile;
    const struct message_sample *message = TAKE(&body, struct message_sample, 1);
    const struct code_address *frames = TAKE(&body, struct code_address, message->frame_count);
    struct sample sample = message->sample;
    sample.thread = (uint32_t)map_get(&ingest->tasks, sample.thread);
    sample.stack = intern_frames(ingest, &sample, frames, message->frame_count);
    if (message->label) {
        uint32_t *label = &ingest->labels[message->label];
        *label = *label ? *label : profile_label(profile, label_names[message->label]);
        sample.stack = profile_stack(profile, sample.stack, *label);
    }
    if (sample.state == STATE_LOST)
        cpu_entry(profile, sample.cpu)->lost += sample.count;
    if (!profile->events.count)
        return;
    profile_append(profile, &sample);
    if (body.left)
        attach_detail(ingest, message->branch_count, body);
}

static void take_task(struct ingest *ingest, struct cursor body)
{
    struct profile *profile = ingest->profile;
    const struct message_task *task = TAKE(&body, struct message_task, 1);
    uint32_t id = (uint32_t)map_get(&ingest->tasks, task->serial);
    uint32_t owner = (uint32_t)map_get(&ingest->tasks, task->process);
    uint32_t name = profile_allowed_string(profile, owner ? ALLOWANCE_THREADS : ALLOWANCE_PROCESSES,
                                           task->name);
    if (!id) {
        id = owner ? profile_add_thread(profile, owner, task->id, "")
                   : profile_add_process(profile, task->id, "");
        map_put(&ingest->tasks, task->serial, id);
    }
    if (owner) {
        profile->threads.items[id].name = name;
        return;
    }
    profile_set_command(profile, id, cursor_string(&body));
    uint32_t cgroup = profile_allowed_string(profile, ALLOWANCE_PROCESSES, cursor_string(&body));
    profile->processes.items[id].name = name;
    profile->processes.items[id].cgroup = cgroup;
}

static void take_gone(struct ingest *ingest, const struct message_gone *gone)
{
    if (gone->thread)
        ingest->profile->threads.items[map_get(&ingest->tasks, gone->thread)].exited = true;
    if (gone->process)
        ingest->profile->processes.items[map_get(&ingest->tasks, gone->process)].exited = true;
    map_remove(&ingest->tasks, gone->thread);
    map_remove(&ingest->tasks, gone->process);
}

static void take_event(struct profile *profile, struct cursor body)
{
    const struct message_event *event = TAKE(&body, struct message_event, 1);
    uint32_t name = profile_string(profile, cursor_string(&body));
    uint32_t unit = profile_string(profile, cursor_string(&body));
    ARRAY_PUSH(&profile->events, {name, unit, event->period, event->is_time});
}

static void take_health(struct ingest *ingest, const struct message_health *message)
{
    struct profile_health *health = &ingest->profile->health;
    /* The fields up to `own_cpu` are the analysis's. */
    memcpy(health, &message->health, offsetof(struct profile_health, own_cpu));
    ingest->status.progress = message->progress;
}

static void take_setup(struct profile *profile, const struct record_own *own)
{
    struct profile_meta *meta = &profile->meta;
    meta->host = profile_string(profile, own->host);
    meta->kernel = profile_string(profile, own->kernel);
    meta->machine = profile_string(profile, own->machine);
    meta->target = profile_string(profile, own->target_name);
    meta->cpu_count = (uint32_t)MIN(own->setup.cpu_count, MAX_CPU);
    meta->measure = (uint32_t)own->setup.measure;
    meta->kernel_hidden = own->setup.kernel_hidden;
    profile->health.stack_size = (uint32_t)own->setup.stack_size;
    profile->health.ring_bytes = own->setup.ring_bytes;
}

static void take_sampling(struct ingest *ingest, const struct record *record)
{
    struct profile *profile = ingest->profile;
    struct profile_meta *meta = &profile->meta;
    const __typeof__(record->own.sampling) *sampling = &record->own.sampling;
    struct profile_clocks clocks = {sampling->monotonic, sampling->monotonic_raw,
                                    sampling->boottime, sampling->realtime};
    bool on = sampling->on, waits = sampling->waits, was_on = ingest->status.sampling;
    uint64_t time = MAX(record->time, profile->now);
    if (on && !profile->periods.count) {
        meta->start = profile->origin = time;
        meta->start_realtime = clocks.realtime ? clocks.realtime - (clocks.monotonic - time) : 0;
        meta->clocks_at_start = clocks;
        profile->health.full_rate = (uint32_t)sampling->rate;
    }
    if (on != was_on || (on && waits != profile->periods.items[profile->periods.count - 1].waits))
        profile_set_sampling(profile, time, on, waits);
    if (on || was_on) {
        profile->now = time;
        meta->clocks_at_stop = clocks;
    }
    meta->rate = (uint32_t)sampling->rate;
    ingest->status.sampling = on;
    ingest->status.changed_at = record->time;
}

static void take_record(struct ingest *ingest, struct cursor body)
{
    struct profile *profile = ingest->profile;
    struct record record;
    const struct record_own *own = &record.own;
    record_parse(&(struct layouts){0}, body, &record);
    if (record.kind == RECORD_TICK && ingest->status.sampling) {
        profile->now = MAX(profile->now, record.time);
    } else if (record.kind == RECORD_SETUP) {
        take_setup(profile, own);
    } else if (record.kind == RECORD_SAMPLING) {
        take_sampling(ingest, &record);
    } else if (record.kind == RECORD_NOTE) {
        profile_add_note(profile, own->text, own->remedy);
    } else if (record.kind == RECORD_TARGET) {
        ingest->status.target = own->target.state;
    } else if (record.kind == RECORD_RING) {
        struct profile_cpu *cpu = cpu_entry(profile, own->ring.cpu);
        *cpu = (struct profile_cpu){cpu->cpu,
                                    (uint32_t)own->ring.peak_fill,
                                    own->ring.records,
                                    own->ring.bytes,
                                    cpu->lost,
                                    cpu->throttled,
                                    own->ring.count_at_start,
                                    own->ring.count_at_stop};
    }
}

void ingest_batch(struct ingest *ingest, const struct buffer *batch)
{
    for (struct cursor rest = cursor_of(batch->bytes, batch->size); rest.left;) {
        enum message_kind kind = cursor_u32(&rest);
        struct cursor body = cursor_split(&rest, cursor_u32(&rest));
        switch (kind) {
        case MESSAGE_SAMPLE:
            take_sample(ingest, body);
            break;
        case MESSAGE_RECORD:
            take_record(ingest, body);
            break;
        case MESSAGE_EVENT:
            take_event(ingest->profile, body);
            break;
        case MESSAGE_PROCESS:
        case MESSAGE_THREAD:
            take_task(ingest, body);
            break;
        case MESSAGE_GONE:
            take_gone(ingest, TAKE(&body, struct message_gone, 1));
            break;
        case MESSAGE_HEALTH:
            take_health(ingest, TAKE(&body, struct message_health, 1));
            break;
        case MESSAGE_THROTTLE:
            cpu_entry(ingest->profile, cursor_u32(&body))->throttled++;
            break;
        case MESSAGE_END:
            ingest->status.finished = true;
            ingest->status.failure = body.at && *body.at ? mem_strdup(cursor_string(&body)) : NULL;
            break;
        }
    }
}
