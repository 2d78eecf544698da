/* Hands each record to the part that it concerns, and turns samples into messages. */
#include "state.h"

/* An exited thread stays a little for the records that follow, and for its parent's account. */
#define LINGER (600 * MILLISECOND)

enum { MAX_BRANCHES = 64, COST_STEP_BITS = 3 };

struct analysis *analysis_create(struct modules *modules, struct queue *out, struct loans *loans)
{
    struct analysis *analysis = NEW(struct analysis);
    analysis->out = out;
    analysis->live = analysis->kernel_known = loans != NULL;
    analysis->loans = loans;
    analysis->tasks = (struct tasks){modules, {send_thread_gone, send_process_gone, analysis}};
    analysis->unwinder = unwinder_create(modules);
    return analysis;
}

void analysis_destroy(struct analysis *analysis)
{
    if (!analysis)
        return;
    analysis->live = true; /* nobody is receiving any more, so nothing may wait */
    tasks_deinit(&analysis->tasks);
    unwinder_destroy(analysis->unwinder);
    fields_destroy(analysis->fields);
    wait_kinds_destroy(analysis->wait_kinds);
    buffer_deinit(&analysis->batch);
    buffer_deinit(&analysis->arguments);
    free(analysis->stack.frames.items);
    free(analysis->events.items);
    free(analysis);
}

static void pass_on(struct analysis *analysis, const struct record *record)
{
    size_t start = send_begin(analysis, MESSAGE_RECORD, NULL, 0);
    record_write(&analysis->batch, record, 0);
    send_end(analysis, start);
}

static void describe_events(struct analysis *analysis, const struct layouts *layouts)
{
    size_t count = 0;
    ARRAY_EACH (layout, &layouts->all) {
        ARRAY_PUSH(&analysis->events, (uint8_t)count);
        if (layout->role != ROLE_EVENT)
            continue;
        bool is_time = layout_is_clock(layout);
        uint64_t setting = MAX(layout->attr.sample_period, 1);
        uint64_t period = layout->weight       ? 1
                          : !layout->attr.freq ? setting
                          : is_time            ? MAX(SECOND / setting, 1)
                                               : 1;
        size_t start = send_begin(analysis, MESSAGE_EVENT, &(struct message_event){period, is_time},
                                  sizeof(struct message_event));
        send_text(analysis, layout->name);
        send_text(analysis, is_time ? "nanoseconds" : layout->weight ? layout->weight : "events");
        send_end(analysis, start);
        if (count++ == 0 && is_time)
            analysis->period = period;
    }
    analysis->fields = fields_create(layouts);
}

/* Classes of cost are an eighth of a power of two wide. */
static void count_cost(struct analysis *analysis, uint64_t cost)
{
    struct profile_health *health = &analysis->report.health;
    unsigned shift = 63 - COST_STEP_BITS - (unsigned)__builtin_clzll(cost | 1 << COST_STEP_BITS);
    analysis->costs[(shift << COST_STEP_BITS) + (cost >> shift)]++;
    analysis->total_cost += cost;
    health->cost_min = health->samples ? MIN(health->cost_min, cost) : cost;
    health->cost_max = MAX(health->cost_max, cost);
}

static void send_health(struct analysis *analysis)
{
    struct profile_health *health = &analysis->report.health;
    size_t class = 0;
    for (uint64_t seen = 0; (seen += analysis->costs[class]) * 2 < health->samples;)
        class ++;
    unsigned shift = (unsigned)MAX(class >> COST_STEP_BITS, 1) - 1;
    health->cost_median = MAX((class - (shift << COST_STEP_BITS)) << shift, health->cost_min);
    health->cost_mean = analysis->total_cost / MAX(health->samples, 1);
    send_message(analysis, MESSAGE_HEALTH, &analysis->report, sizeof analysis->report);
}

static size_t locate_branches(struct analysis *analysis, struct process *process,
                              const struct record *record, struct message_branch *branches)
{
    size_t count = 0;
    for (struct cursor entries = record->sample.branches; entries.left && count < MAX_BRANCHES;) {
        uint64_t from = cursor_u64(&entries), to = cursor_u64(&entries),
                 flags = cursor_u64(&entries);
        struct message_branch *branch = &branches[count];
        *branch =
            (struct message_branch){.cycles = (uint16_t)(flags >> 4), .mispredicted = flags & 1};
        count += unwind_locate(analysis->unwinder, process, from, record->time, &branch->from) &&
                 unwind_locate(analysis->unwinder, process, to, record->time, &branch->to);
    }
    return count;
}

static void count_sample(struct analysis *analysis, struct process *process,
                         const struct record *record)
{
    struct profile_health *health = &analysis->report.health;
    const struct call_stack *stack = &analysis->stack;
    struct process_state *state = process_state(process);
    bool unmapped = !process->space && !record->sample.in_kernel;
    health->samples++;
    health->stops[stack->stop]++;
    health->frames += stack->frames.count;
    health->shortened += record->sample.shortened;
    health->unmapped_pids += unmapped && !state->unmapped;
    state->unmapped |= unmapped;
}

static void add_loss(struct analysis *analysis, const struct record *record, uint64_t count)
{
    struct sample loss = {.time = record->time,
                          .count = (uint32_t)MIN(count, UINT32_MAX),
                          .cpu = (uint16_t)record->cpu,
                          .state = STATE_LOST};
    analysis->report.health.lost += count;
    analysis->lost_at = record->time;
    send_end(analysis, send_begin_sample(analysis, (struct message_sample){loss}, NULL));
}

static void add_sample(struct analysis *analysis, struct thread *thread, size_t layout,
                       const struct record *record)
{
    bool lent = record->sample.lent && analysis->loans;
    if (analysis->congested) {
        if (lent)
            loans_return(analysis->loans);
        analysis->dropped++;
        return;
    }
    uint64_t before = clock_now();
    struct record whole = *record;
    do {
        if (lent)
            whole.sample.stack = loans_borrow(analysis->loans);
        unwind_sample(analysis->unwinder, thread->process, &whole, &analysis->stack);
    } while (lent && !loans_return(analysis->loans));
    count_cost(analysis, clock_now() - before);
    count_sample(analysis, thread->process, record);

    struct message_branch branches[MAX_BRANCHES];
    struct message_sample message = {
        .sample = {.time = record->time,
                   .weight = record->sample.period,
                   .count = 1,
                   .thread = send_thread(analysis, thread),
                   .cpu = (uint16_t)record->cpu,
                   .event = analysis->events.items[layout]},
        .branch_count = (uint16_t)locate_branches(analysis, thread->process, record, branches),
    };
    /* Without the period in its samples, a clock that was asked for a rate keeps to that rate. */
    if (message.sample.event == 0 && analysis->period &&
        !(record->layout->attr.sample_type & PERF_SAMPLE_PERIOD))
        message.sample.weight = analysis->period;
    analysis->arguments.size = 0;
    fields_decode(analysis->fields, layout, record->sample.raw, &analysis->arguments,
                  &message.sample.weight);
    if (message.sample.event == 0) {
        ledger_add_sample(analysis, thread->process, message.sample.weight);
        waits_add_cpu_time(thread, message.sample.weight);
    }

    size_t start = send_begin_sample(analysis, message, &analysis->stack);
    buffer_add(&analysis->batch, branches, message.branch_count * sizeof *branches);
    if (analysis->arguments.size)
        send_text(analysis, buffer_text(&analysis->arguments));
    send_end(analysis, start);
}

static void forget_exited(struct analysis *analysis, uint64_t time)
{
    struct thread *thread, *next;
    HASH_ITER (hh, analysis->tasks.threads, thread, next)
        if (thread->exited_at && thread->exited_at + LINGER < time)
            tasks_forget(&analysis->tasks, thread);
}

static void add_tick(struct analysis *analysis, const struct record *record)
{
    uint64_t dropped = record->own.tick.dropped + analysis->dropped;
    analysis->dropped = 0;
    analysis->report.health.dropped += dropped;
    if (dropped)
        add_loss(analysis, record, dropped);
    if (record->own.tick.settle && analysis->waits)
        waits_cut(analysis, record->time, false);
    if (record->own.tick.settle || !analysis->sampling)
        forget_exited(analysis, record->time);
    if (!analysis->sampling && !analysis->batch.size)
        return;
    /* Waits are sent at each cut, so only then is the log complete. */
    if (record->own.tick.settle || !analysis->waits)
        pass_on(analysis, record);
    send_health(analysis);

    /* The reader asks before each refresh, so it need be woken only now and then. */
    uint64_t now = clock_now();
    bool wake = now > analysis->woken_at + SECOND - 100 * MILLISECOND ||
                (analysis->live && record->time < analysis->period_start + SECOND / 4);
    analysis->woken_at = wake ? now : analysis->woken_at;
    send_batch(analysis, wake);
}

static void add_sampling(struct analysis *analysis, const struct record *record)
{
    bool on = record->own.sampling.on, waits = on && record->own.sampling.waits;
    if (analysis->waits)
        waits_cut(analysis, record->time, !waits);
    if (waits && !analysis->waits)
        analysis->waits_start = record->time;
    if (on && !analysis->sampling)
        analysis->period_start = record->time;
    if (analysis->period && record->own.sampling.rate)
        analysis->period = MAX(SECOND / record->own.sampling.rate, 1);
    if (!on)
        forget_exited(analysis, UINT64_MAX);
    analysis->sampling = on;
    analysis->waits = waits;
    analysis->thinning = record->own.sampling.thinning;
    send_health(analysis);
}

static void add_task_change(struct analysis *analysis, const struct record *record)
{
    if (record->kind == RECORD_MAPPING && record->pid < 0) {
        analysis->kernel_known = true; /* a reader passes on only the running kernel's */
        return;
    }
    /* What ran before an exec was the old program. */
    struct thread *thread = tasks_find_thread(&analysis->tasks, record->tid);
    if (thread && record->kind == RECORD_NAME && record->name.exec)
        waits_flush(analysis, thread, record->time);
    thread = tasks_apply(&analysis->tasks, record);
    send_changes(analysis, thread);
    waits_add(analysis, thread, record);
    if (record->kind == RECORD_EXIT && record->parent.pid == RECORD_LEFT_TARGET)
        tasks_forget(&analysis->tasks, thread);
}

static void add_activity(struct analysis *analysis, const struct layouts *layouts,
                         const struct record *record)
{
    if (!analysis->kernel_known && !analysis->kernel_disowned) {
        modules_disown_kernel(analysis->tasks.modules);
        analysis->kernel_disowned = true;
    }
    struct thread *thread = tasks_thread(&analysis->tasks, record->pid, record->tid);
    if (record->kind == RECORD_SAMPLE && record->layout->role == ROLE_EVENT)
        add_sample(analysis, thread, (size_t)(record->layout - layouts->all.items), record);
    else
        waits_add(analysis, thread, record);
}

bool analysis_add(struct analysis *analysis, const struct layouts *layouts,
                  const struct record *record, double progress)
{
    analysis->report.progress = progress;
    if (!analysis->fields)
        describe_events(analysis, layouts);
    switch (record->kind) {
    case RECORD_OTHER:
    case RECORD_DATA_MAPPING:
        break;
    case RECORD_SAMPLE:
    case RECORD_SWITCH:
    case RECORD_THREAD:
    case RECORD_WAKEUPS:
        add_activity(analysis, layouts, record);
        break;
    case RECORD_MAPPING:
    case RECORD_NAME:
    case RECORD_FORK:
    case RECORD_EXIT:
    case RECORD_TITLE:
        add_task_change(analysis, record);
        break;
    case RECORD_LOST:
        add_loss(analysis, record, record->lost);
        break;
    case RECORD_THROTTLE:
        analysis->report.health.throttled++;
        analysis->lost_at = record->time;
        send_message(analysis, MESSAGE_THROTTLE, &record->cpu, sizeof record->cpu);
        break;
    case RECORD_ACCOUNT:
        ledger_balance(analysis, record);
        break;
    case RECORD_TICK:
        add_tick(analysis, record);
        break;
    case RECORD_SETUP:
        analysis->kernel_hidden = record->own.setup.kernel_hidden;
        pass_on(analysis, record);
        break;
    case RECORD_SAMPLING:
        add_sampling(analysis, record);
        /* fall through */
    case RECORD_TARGET:
        pass_on(analysis, record);
        send_batch(analysis, true);
        break;
    case RECORD_RING:
    case RECORD_NOTE:
        pass_on(analysis, record);
        break;
    }
    return !analysis->closed;
}

bool analysis_used_chain(const struct analysis *analysis)
{
    return analysis->stack.used_chain;
}

void analysis_finish(struct analysis *analysis, const char *failure)
{
    forget_exited(analysis, UINT64_MAX);
    send_health(analysis);
    size_t start = send_begin(analysis, MESSAGE_END, NULL, 0);
    send_text(analysis, failure);
    send_end(analysis, start);
    send_batch(analysis, true);
}
