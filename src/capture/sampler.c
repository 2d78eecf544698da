/* The sampler thread: when to drain the rings, and the duties that recur. */
#include "sampler.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>

/* A record gets its time a moment before it can be read, so the newest are left for later. */
#define COMMIT_MARGIN MILLISECOND
#define FIRST_TICK (4 * MILLISECOND)
#define TICK (250 * MILLISECOND)
#define SHORTEST_SLEEP (10 * MILLISECOND)
#define MIN_TASK_DELAY (2 * MILLISECOND)
#define MAX_TASK_DELAY (64 * MILLISECOND)

enum {
    SCAN_COST_RATIO = 1000, /* looking through /proc takes at most this part of the time */
    WAIT_STACK_RATE = 1000, /* stacks of context switches a second */
    SLEEPER_RATE = 250,     /* stacks of short waits that are read from /proc a second */
    SAMPLER_NICENESS = -10, /* where allowed: its work is short, and lateness loses samples */
};

void sampler_announce(struct capture *capture)
{
    struct record record = {RECORD_SAMPLING};
    record.own.sampling = (__typeof__(record.own.sampling)){
        .on = capture->running,
        .waits = capture->waits,
        .rate = capture->counters.rate,
        .thinning = attach_wants(capture, ROLE_WAITS) ? capture->counters.thinning : 0,
        .monotonic = clock_now(),
        .monotonic_raw = clock_read(CLOCK_MONOTONIC_RAW),
        .boottime = clock_read(CLOCK_BOOTTIME),
        .realtime = clock_read(CLOCK_REALTIME),
    };
    stream_add(capture, record);
}

/* A period that shares no factor with any short cycle of waits, so that it cannot keep step. */
static uint64_t prime_from(uint64_t number)
{
    for (uint64_t divisor = 2; divisor * divisor <= number; divisor++) {
        if (number % divisor == 0) {
            number++;
            divisor = 1;
        }
    }
    return number;
}

static void adjust_thinning(struct capture *capture, uint64_t now)
{
    enum { MIN_THINNING = 7 };
    uint64_t elapsed = now - capture->switches_counted_at, current = capture->counters.thinning;
    if (!attach_wants(capture, ROLE_WAITS) || elapsed < TICK / 4)
        return;
    uint64_t wanted = capture->switches * SECOND / elapsed / WAIT_STACK_RATE;
    bool too_many = wanted > 4 * current, too_few = current > 1 && wanted < current / 4;
    if (elapsed < SECOND && !too_many)
        return;
    capture->switches = 0;
    capture->switches_counted_at = now;
    if (!too_many && !too_few)
        return;
    capture->counters.thinning = wanted < 3 ? 1 : prime_from(MAX(wanted, MIN_THINNING));
    attach_reopen(capture, ROLE_WAITS);
    sampler_announce(capture);
}

static void report_target(struct capture *capture)
{
    struct targets *targets = &capture->targets;
    enum target_state state = targets->listed && !targets->alive ? TARGET_ENDED : TARGET_PRESENT;
    if (capture->options->name && state != TARGET_ENDED) {
        state = TARGET_AWAITED;
        for (struct family *family = targets->families; family; family = family->hh.next)
            if (family->alive && targets_admit(targets, family, capture->horizon))
                state = TARGET_PRESENT;
    }
    if (state == capture->target_state)
        return;
    capture->target_state = state;
    stream_add(capture, (struct record){RECORD_TARGET, .own.target.state = state});
    stream_flush(capture, false);
}

static void scan(struct capture *capture, uint64_t now)
{
    uint64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    attach_newcomers(capture);
    uint64_t pause = (clock_read(CLOCK_THREAD_CPUTIME_ID) - before) * SCAN_COST_RATIO;
    if (capture->target_state == TARGET_AWAITED)
        pause /= 10;
    capture->scan_at =
        capture->targets.own_only ? now + MIN(MAX(pause, TICK), 5 * SECOND) : UINT64_MAX;
}

static void check_for_silence(struct capture *capture, uint64_t now)
{
    const struct layout *first = &capture->plan.layouts.all.items[0];
    if (capture->samples || now < capture->started_at + 2 * SECOND ||
        first->attr.type == PERF_TYPE_SOFTWARE || first->attr.type == PERF_TYPE_TRACEPOINT)
        return;
    capture->samples = 1; /* once is enough */
    stream_note(capture, "If the target is busy, the counter does not work here: use -e cpu-clock.",
                "%s opened but has not fired in 2 seconds.", first->name);
}

void sampler_pace(struct capture *capture, bool by_clock)
{
    uint64_t pace = by_clock ? counters_pace(&capture->counters) : 0;
    counters_listen(&capture->counters, !pace);
    capture->drain_at = pace ? capture->horizon + pace : UINT64_MAX;
}

/* Each ring asks for a drain whenever it has taken so many bytes, however lately it was drained.
 * So from one busy CPU's worth of samples on, the clock asks less often. */
static void choose_pace(struct capture *capture)
{
    uint64_t records = 0;
    ARRAY_EACH (ring, &capture->counters.rings)
        records += (*ring)->role == ROLE_EVENT ? (*ring)->records : 0;
    uint64_t of_busy_cpu = capture->counters.rate * capture->plan.events.count * TICK / SECOND;
    sampler_pace(capture, records - capture->records_at_settle > of_busy_cpu / 4 * 3);
    capture->records_at_settle = records;
}

/* Waits that got no stack from the kernel have it read: all long ones, and shorter ones as far as
 * a fixed number of readings a second allows. */
static void describe_sleepers(struct capture *capture, uint64_t now)
{
    uint64_t pause = capture->targets.alive * SECOND / SLEEPER_RATE;
    MEMBERS_EACH (member, &capture->targets) {
        uint64_t age = member->stackless_since ? now - MIN(now, member->stackless_since) : 0;
        if (age > TICK / 2 || (age > SHORTEST_SLEEP && now > member->described_at + pause)) {
            describe_thread(capture, member);
            member->described_at = now;
        }
    }
    capture->sleepers_at = now + SHORTEST_SLEEP;
}

static void settle(struct capture *capture, uint64_t now)
{
    choose_pace(capture);
    if (capture->waits) { /* first, since an account cuts its process's spans */
        wakeups_find_late(capture);
        describe_sleepers(capture, now);
    }
    if (!capture->targets.cpu_wide || capture->targets.listed)
        describe_accounts(capture, false);
    stream_add_totals(capture);
    check_for_silence(capture, now);
    capture->settle_at = now - (now - capture->started_at) % TICK + TICK;
}

static void follow_hotplug(struct capture *capture)
{
    char message[256];
    bool changed = false;
    for (ssize_t size;
         (size = recv(capture->hotplug_fd, message, sizeof message - 1, MSG_DONTWAIT)) > 0;) {
        message[size] = '\0';
        changed |= strstr(message, "line@/devices/system/cpu/") != NULL;
    }
    struct counters *counters = &capture->counters;
    struct error error;
    if (!changed || !cpus_load("/sys/devices/system/cpu/online", &counters->online))
        return;
    /* The events of a CPU that has been offline stay silent, so all are opened anew. */
    if (!counters_map_rings(counters, ROLE_EVENT, ROLE_TASKS, &error) ||
        (capture->waits && !counters_map_rings(counters, ROLE_SWITCHES, ROLE_WAITS, &error)))
        stream_note(capture, "", "A new CPU is not sampled: %s.", error.text);
    for (enum layout_role role = 0; role < ROLE_COUNT; role++)
        attach_reopen(capture, role);
    capture->tasks_lost = true;
    stream_note(capture, "", "CPUs went online or offline, and sampling followed them.");
    describe_setup(capture);
}

/* The first mapping after a quiet time is read at once; in a storm they are read in batches. */
static void schedule_task_drain(struct capture *capture, uint64_t now)
{
    if (capture->task_drain_at != UINT64_MAX)
        return;
    bool storm = now < capture->task_drained_at + MAX_TASK_DELAY / 4;
    capture->task_delay = storm ? MIN(capture->task_delay * 2, MAX_TASK_DELAY) : MIN_TASK_DELAY;
    ARRAY_EACH (ring, &capture->counters.rings)
        if ((*ring)->role == ROLE_TASKS && (*ring)->fill > (*ring)->size / 8)
            capture->task_delay = MIN_TASK_DELAY;
    capture->task_drain_at = now + capture->task_delay;
}

static void work(struct capture *capture)
{
    uint64_t now = clock_now();
    bool ticking = now >= capture->tick_at; /* which ends by sending all */
    bool early = capture->counters.deaf && now < capture->drain_at && !ticking;
    (early || ticking ? stream_gather : stream_drain)(capture, now - COMMIT_MARGIN);
    if (!early)
        sampler_pace(capture, capture->counters.deaf);
    if (now >= capture->task_drain_at) {
        capture->task_drain_at = UINT64_MAX;
        capture->task_drained_at = now;
        counters_rearm(&capture->counters);
    }
    adjust_thinning(capture, now);
    if (capture->running && capture->waits && now >= capture->sleepers_at)
        describe_sleepers(capture, now);
    if (!ticking)
        return;

    bool settling = capture->running && now >= capture->settle_at;
    if (settling)
        settle(capture, now);
    if (capture->running && now >= capture->scan_at)
        scan(capture, now);
    report_target(capture);
    targets_sweep(&capture->targets, now - 2 * TICK);
    stream_flush(capture, settling);
    /* Ticks come fast at first, so that the screen fills at once. */
    capture->tick_at =
        capture->running
            ? MIN(now + MAX((now - capture->started_at) / 2, FIRST_TICK), capture->settle_at)
            : now + 4 * TICK;
}

void *sampler_run(void *context)
{
    struct capture *capture = context;
    setpriority(PRIO_PROCESS, (id_t)gettid(), SAMPLER_NICENESS);
    pthread_mutex_lock(&capture->lock);
    while (!capture->quitting) {
        struct epoll_event events[64];
        uint64_t due = MIN(MIN(capture->tick_at, capture->drain_at), capture->task_drain_at);
        int timeout = capture->target_state == TARGET_ENDED ? -1 : clock_timeout(due);
        pthread_mutex_unlock(&capture->lock);
        int count = epoll_wait(capture->counters.epoll_fd, events, COUNT_OF(events), timeout);
        pthread_mutex_lock(&capture->lock);

        bool has_work = count == 0 || clock_now() >= due;
        for (int i = 0; i < count; i++) {
            const void *source = events[i].data.ptr;
            eventfd_t ignored;
            if (source == &capture->kick_fd)
                eventfd_read(capture->kick_fd, &ignored);
            else if (source == &capture->hotplug_fd)
                follow_hotplug(capture);
            else if (((const struct ring *)source)->role == ROLE_TASKS)
                schedule_task_drain(capture, clock_now());
            else
                has_work = true;
        }
        if (has_work)
            work(capture);
    }
    pthread_mutex_unlock(&capture->lock);
    return NULL;
}
