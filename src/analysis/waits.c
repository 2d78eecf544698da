/* From context switches to spans of running and waiting.
 *
 * Every switch is timed, so each thread's totals are exact. When switches are many, only one in
 * `thinning` has a stack. The time of the others is pooled by thread, state and length, and goes to
 * the latest stack of its pool, which is a fair sample of them. */
#include "state.h"

enum {
    LENGTH_CLASSES = 7,   /* up to 16 us, and each further one eight times as long */
    SPANS_PER_CUT = 4096, /* beyond it spans are summed, and no longer sent one by one */
};

#define YOUNG_WAIT (140 * MILLISECOND)
#define MOST_OVERLAP (10 * MICROSECOND)
/* An idle CPU too takes a moment to start a thread, which matters only after a short wait. */
#define SLIGHT_DELAY (100 * MICROSECOND)

struct wait_site {
    struct call_stack stack;
    enum label label; /* LABEL_NONE if there is no stack */
};

struct pool {
    uint64_t weight;
    uint32_t count;
    struct wait_site site;
};

struct wait_state {
    enum sample_state state; /* STATE_RUNNING while unknown */
    bool assumed;            /* /proc said running, which includes waiting for a CPU */
    uint64_t began, sent_until;
    uint16_t cpu;
    struct wait_site site, next_site;
    int64_t surplus;  /* of its CPU samples over its time between switches */
    uint64_t delay;   /* spent waiting for a CPU, and still to be taken off blocked spans */
    uint64_t wakeups; /* that are to share it */
    struct pool on_cpu;
    struct pool (*pools)[LENGTH_CLASSES]; /* runnable, then blocked; made when first needed */
};

void waits_free(struct wait_state *wait)
{
    if (!wait)
        return;
    for (size_t i = 0; wait->pools && i < 2 * LENGTH_CLASSES; i++)
        free(wait->pools[i / LENGTH_CLASSES][i % LENGTH_CLASSES].site.stack.frames.items);
    free(wait->pools);
    free(wait->site.stack.frames.items);
    free(wait->next_site.stack.frames.items);
    free(wait);
}

static void send_span(struct analysis *analysis, struct thread *thread, enum sample_state state,
                      uint64_t time, const struct pool *span, const struct wait_site *site)
{
    if (!span->weight || analysis->congested)
        return;
    bool has_stack = state != STATE_ON_CPU && site->label != LABEL_NONE;
    struct message_sample message = {
        .sample = {.time = time,
                   .weight = span->weight,
                   .count = span->count,
                   .state = state,
                   .thread = send_thread(analysis, thread),
                   .cpu = thread_state(thread)->wait->cpu},
        .label = state == STATE_ON_CPU     ? LABEL_NONE
                 : state == STATE_RUNNABLE ? LABEL_RUNNABLE
                 : has_stack               ? site->label
                                           : LABEL_BLOCKED,
    };
    send_end(analysis, send_begin_sample(analysis, message, has_stack ? &site->stack : NULL));
    analysis->spans++;
}

static void empty_pool(struct analysis *analysis, struct thread *thread, enum sample_state state,
                       uint64_t time, struct pool *pool)
{
    /* While the profile's reader is behind, the time stays in the pool. */
    if (analysis->congested)
        return;
    send_span(analysis, thread, state, time, pool, &pool->site);
    pool->weight = pool->count = 0;
}

static struct pool *pool_for(struct wait_state *wait, enum sample_state state, uint64_t length)
{
    if (state == STATE_ON_CPU)
        return &wait->on_cpu;
    if (!wait->pools)
        wait->pools = mem_alloc(2, sizeof *wait->pools);
    size_t class = 0;
    for (length /= 16 * MICROSECOND; length && class < LENGTH_CLASSES - 1; length /= 8)
        class ++;
    return &wait->pools[state == STATE_BLOCKED][class];
}

static void copy_site(struct wait_site *to, const struct wait_site *from)
{
    struct call_stack room = to->stack;
    *to = *from;
    to->stack.frames = room.frames;
    to->stack.frames.count = 0;
    ARRAY_EACH (frame, &from->stack.frames)
        ARRAY_PUSH(&to->stack.frames, *frame);
}

/* A file can give any time. */
static int64_t signed_time(uint64_t time)
{
    return (int64_t)MIN(time, INT64_MAX / 4);
}

/* Sends or pools a part of the current span. `length` is the whole span's, or 0 if it goes on. */
static void add_span(struct analysis *analysis, struct thread *thread, enum sample_state state,
                     const struct pool *span, uint64_t length)
{
    struct wait_state *wait = thread_state(thread)->wait;
    uint64_t time = wait->sent_until;
    bool waiting = state != STATE_ON_CPU, has_stack = waiting && wait->site.label != LABEL_NONE;
    bool thinned = waiting && analysis->thinning > 1;
    bool crowded = analysis->spans >= SPANS_PER_CUT && !has_stack;
    if (!analysis->congested && (!length || !(thinned || crowded))) {
        send_span(analysis, thread, state, time, span, &wait->site);
        return;
    }
    struct pool *pool = pool_for(wait, state, length ? length : time - wait->began);
    if (has_stack && length) {
        if (pool->site.label != LABEL_NONE)
            empty_pool(analysis, thread, state, time, pool);
        copy_site(&pool->site, &wait->site);
    }
    pool->weight += span->weight;
    pool->count += span->count;
}

/* How much of the end of a blocked span was spent waiting for a CPU. What does not fit into the
 * span is left for the next ones, so that the thread's totals come out right. */
static uint64_t take_delay(struct wait_state *wait, uint64_t unsent, uint64_t length)
{
    uint64_t delay = MIN(wait->delay / MAX(wait->wakeups, 1), unsent);
    wait->delay -= delay;
    wait->wakeups -= wait->wakeups > 0;
    return delay < MIN(SLIGHT_DELAY, length / 50) ? 0 : delay;
}

/* Accounts for the current span up to `time`, at which it `ends` or is only cut. */
static void account(struct analysis *analysis, struct thread *thread, uint64_t time, bool ends)
{
    struct wait_state *wait = thread_state(thread)->wait;
    if (wait->state == STATE_RUNNING || time <= wait->sent_until)
        return;
    struct pool span = {time - wait->sent_until, wait->sent_until == wait->began};
    wait->sent_until = time;
    if (wait->state == STATE_ON_CPU) {
        ledger_add_span(analysis, thread->process, span.weight);
        wait->surplus =
            MAX(wait->surplus - signed_time(span.weight), -signed_time(analysis->period));
    }
    uint64_t length = ends ? time - wait->began : 0;
    uint64_t delay =
        ends && wait->state == STATE_BLOCKED ? take_delay(wait, span.weight, length) : 0;
    span.weight -= delay;
    add_span(analysis, thread, wait->state, &span, length);
    if (delay) /* at the same time, since the log's times never go back */
        add_span(analysis, thread, STATE_RUNNABLE, &(struct pool){delay, 1}, delay);
}

static void enter(struct analysis *analysis, struct thread *thread, enum sample_state state,
                  const struct record *record)
{
    struct wait_state *wait = thread_state(thread)->wait;
    account(analysis, thread, record->time, true);
    wait->state = state;
    wait->assumed = false;
    wait->began = wait->sent_until = MAX(record->time, wait->sent_until);
    wait->cpu = (uint16_t)record->cpu;
    struct wait_site spare = wait->site;
    wait->site = wait->next_site;
    wait->next_site = (struct wait_site){spare.stack, LABEL_NONE};
}

static void empty_pools(struct analysis *analysis, struct thread *thread, uint64_t time)
{
    struct wait_state *wait = thread_state(thread)->wait;
    empty_pool(analysis, thread, STATE_ON_CPU, time, &wait->on_cpu);
    for (size_t i = 0; wait->pools && i < 2 * LENGTH_CLASSES; i++)
        empty_pool(analysis, thread, i < LENGTH_CLASSES ? STATE_RUNNABLE : STATE_BLOCKED, time,
                   &wait->pools[i / LENGTH_CLASSES][i % LENGTH_CLASSES]);
}

/* Opening the events takes a moment, during which a thread is taken to have been as first seen. */
static void assume_since_start(const struct analysis *analysis, struct wait_state *wait,
                               enum sample_state state, uint64_t time)
{
    if (wait->state != STATE_RUNNING)
        return;
    wait->state = state;
    wait->began = wait->sent_until =
        time < analysis->waits_start + SECOND ? analysis->waits_start : time;
}

/* A thread's clock starts a moment before the record of its switch is written, and stops a moment
 * after. Where its samples show that these moments add up, they are taken off its waits. */
static uint64_t overlap_of(const struct analysis *analysis, const struct wait_state *wait,
                           uint64_t time)
{
    int64_t excess = wait->surplus - 2 * signed_time(analysis->period);
    uint64_t waited = time - MIN(time, wait->sent_until);
    return excess > 0 ? MIN(MIN((uint64_t)excess, MOST_OVERLAP), waited / 2) : 0;
}

void waits_add_cpu_time(struct thread *thread, uint64_t weight)
{
    struct wait_state *wait = thread_state(thread)->wait;
    if (wait)
        wait->surplus += (int64_t)MIN(weight, SECOND);
}

static void add_switch(struct analysis *analysis, struct thread *thread,
                       const struct record *record)
{
    struct wait_state *wait = thread_state(thread)->wait;
    assume_since_start(analysis, wait, record->switched.out ? STATE_ON_CPU : STATE_BLOCKED,
                       record->time);
    if (wait->assumed && !record->switched.out)
        wait->state = STATE_RUNNABLE;
    if (record->switched.out)
        wait->cpu = (uint16_t)record->cpu;
    if (record->switched.out)
        enter(analysis, thread, record->switched.preempted ? STATE_RUNNABLE : STATE_BLOCKED,
              record);
    else
        enter(analysis, thread, STATE_ON_CPU,
              &(struct record){.time = record->time - overlap_of(analysis, wait, record->time),
                               .cpu = record->cpu});
}

static void add_observation(struct analysis *analysis, struct thread *thread,
                            const struct record *record)
{
    struct wait_state *wait = thread_state(thread)->wait;
    bool running = record->own.thread.running;
    if (wait->assumed && !running) /* it fell asleep before its events were open */
        wait->state = STATE_BLOCKED;
    wait->assumed = running && (wait->assumed || wait->state == STATE_RUNNING);
    assume_since_start(analysis, wait, running ? STATE_ON_CPU : STATE_BLOCKED, record->time);
    if (running || wait->state != STATE_BLOCKED || wait->site.label != LABEL_NONE)
        return;
    unwind_sleeper(analysis->unwinder, thread->process, record, &wait->site.stack);
    wait->site.label = wait_kind_of_names(record->own.kernel_stack);
}

static void add_wakeups(struct analysis *analysis, struct thread *thread,
                        const struct record *record)
{
    struct wait_state *wait = thread_state(thread)->wait;
    wait->delay += record->own.wakeups.delay;
    wait->wakeups = record->own.wakeups.count;
    if (wait->wakeups || wait->state != STATE_BLOCKED)
        return;
    account(analysis, thread, record->time, true);
    wait->state = STATE_RUNNABLE;
    wait->began = wait->sent_until;
}

void waits_add(struct analysis *analysis, struct thread *thread, const struct record *record)
{
    if (!analysis->waits || (thread->exited_at && record->kind != RECORD_EXIT))
        return;
    struct thread_state *state = thread_state(thread);
    struct wait_state *wait = state->wait = state->wait ? state->wait : NEW(struct wait_state);
    if (record->kind == RECORD_SAMPLE) {
        struct wait_site *site = &wait->next_site;
        unwind_sample(analysis->unwinder, thread->process, record, &site->stack);
        analysis->stack.used_chain = site->stack.used_chain;
        site->label = analysis->kernel_known
                          ? wait_kind_of_stack(&analysis->wait_kinds, &site->stack)
                          : LABEL_BLOCKED;
    } else if (record->kind == RECORD_SWITCH) {
        add_switch(analysis, thread, record);
    } else if (record->kind == RECORD_THREAD) {
        add_observation(analysis, thread, record);
    } else if (record->kind == RECORD_WAKEUPS) {
        add_wakeups(analysis, thread, record);
    } else if (record->kind == RECORD_EXIT) {
        enter(analysis, thread, STATE_RUNNING, record);
        empty_pools(analysis, thread, record->time);
    } else if (wait->state == STATE_RUNNING && record->kind == RECORD_FORK) {
        enter(analysis, thread, STATE_RUNNABLE, record);
    } else if (wait->state == STATE_RUNNING && record->kind == RECORD_NAME && record->name.exec) {
        enter(analysis, thread, STATE_ON_CPU, record);
    }
}

void waits_flush(struct analysis *analysis, struct thread *thread, uint64_t time)
{
    const struct wait_state *wait = thread_state(thread)->wait;
    if (!wait)
        return;
    empty_pools(analysis, thread, time);
    /* A young wait without a stack will soon have one read, or end and go to a pool. */
    if (wait->state == STATE_ON_CPU || wait->site.label != LABEL_NONE ||
        time > wait->began + YOUNG_WAIT)
        account(analysis, thread, time, false);
}

void waits_cut(struct analysis *analysis, uint64_t time, bool end)
{
    for (struct thread *thread = analysis->tasks.threads; thread; thread = thread->hh.next) {
        struct thread_state *state = thread_state(thread);
        if (end && state->wait)
            account(analysis, thread, time, true);
        waits_flush(analysis, thread, time);
        if (end) {
            waits_free(state->wait);
            state->wait = NULL;
        }
    }
    analysis->spans = 0;
    analysis->cut_at = time;
}
