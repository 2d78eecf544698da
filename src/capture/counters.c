#include "counters.h"

#include "stacktop/base/clock.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>

enum {
    TASK_RING_SHARE = 8,
    MIN_TASK_RING = 32 << 10,
    MAX_TASK_RING = 256 << 10,
    SWITCH_RING = 1 << 20,
    MIN_RING = 16 << 10,
    TASK_WATERMARK = 256, /* a few mappings, so that files are opened while their process lives */
};

#define SHORTEST_PACE (10 * MILLISECOND)

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void destroy_ring(struct ring *ring)
{
    if (ring->control)
        munmap(ring->control, ring->size + page_size());
    cleanup_close(&ring->fd);
    free(ring);
}

static bool watch(const struct counters *counters, int operation, struct ring *ring)
{
    struct epoll_event event = {EPOLLIN | (ring->role == ROLE_TASKS ? EPOLLONESHOT : 0), {ring}};
    return epoll_ctl(counters->epoll_fd, operation, ring->fd, &event) == 0;
}

uint64_t counters_pace(const struct counters *counters)
{
    size_t share = counters->ring_size[ROLE_EVENT] / 8 * 3;
    uint64_t time = plan_fill_time(counters->plan, counters->rate, share);
    return time >= SHORTEST_PACE && share >= 4 * counters->plan->stack_size ? time : 0;
}

static uint32_t watermark(const struct counters *counters, const struct ring *ring)
{
    if (ring->role == ROLE_TASKS)
        return TASK_WATERMARK;
    return (uint32_t)(ring->size / 8 *
                      (ring->role == ROLE_EVENT && counters_pace(counters) ? 3 : 2));
}

/* A ring belongs to an idle event on stacktop itself, which outlives every target. */
static bool add_ring(struct counters *counters, enum layout_role role, uint32_t cpu)
{
    struct ring *ring = NEW(struct ring);
    *ring = (struct ring){
        .size = MAX(counters->ring_size[role], page_size()), .cpu = cpu, .role = role};
    ARRAY_PUSH(&counters->rings, ring);
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = 1,
        .exclude_kernel = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1,
        .wakeup_watermark = watermark(counters, ring),
    };
    ring->fd = perf_open(&attr, getpid(), (int)cpu, 0);
    void *memory = ring->fd < 0 ? MAP_FAILED
                                : mmap(NULL, ring->size + page_size(), PROT_READ | PROT_WRITE,
                                       MAP_SHARED, ring->fd, 0);
    if (memory == MAP_FAILED)
        return false;
    ring->control = memory;
    ring->data = (const uint8_t *)memory + page_size();
    return (role == ROLE_EVENT && counters->deaf) || watch(counters, EPOLL_CTL_ADD, ring);
}

static struct ring *find_ring(const struct counters *counters, enum layout_role role, uint32_t cpu)
{
    ARRAY_EACH (ring, &counters->rings)
        if ((*ring)->role == role && (*ring)->cpu == cpu)
            return *ring;
    return NULL;
}

static bool covers(const struct counters *counters, enum layout_role role, uint32_t cpu)
{
    return CPU_ISSET(cpu, &counters->online) &&
           (role == ROLE_TASKS || CPU_ISSET(cpu, &counters->sampled));
}

static bool add_rings(struct counters *counters, enum layout_role first, enum layout_role last)
{
    for (enum layout_role role = first; role <= last; role++) {
        for (uint32_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
            if (!covers(counters, role, cpu) || find_ring(counters, role, cpu))
                continue;
            if (!add_ring(counters, role, cpu))
                return false;
            ARRAY_RESIZE(&counters->totals, MAX(counters->totals.count, cpu + 1));
        }
    }
    return true;
}

static size_t size_for(enum layout_role role, size_t sample_ring)
{
    if (role == ROLE_TASKS)
        return MIN(MAX(sample_ring / TASK_RING_SHARE, MIN(MIN_TASK_RING, sample_ring)),
                   MAX_TASK_RING);
    return role == ROLE_SWITCHES ? MIN(sample_ring, SWITCH_RING) : sample_ring;
}

bool counters_map_rings(struct counters *counters, enum layout_role first, enum layout_role last,
                        struct error *error)
{
    size_t before = counters->rings.count;
    /* The pace goes by this size, so it is never more than that of an earlier ring. */
    size_t earlier = first == ROLE_EVENT ? counters->ring_size[ROLE_EVENT] : 0;
    for (size_t size = earlier ? earlier : counters->plan->ring_size;; size /= 2) {
        for (enum layout_role role = first; role <= last; role++)
            counters->ring_size[role] = size_for(role, size);
        if (add_rings(counters, first, last))
            return true;
        int code = errno;
        while (counters->rings.count > before)
            destroy_ring(counters->rings.items[--counters->rings.count]);
        errno = code;
        if (code != EPERM && code != ENOMEM)
            return FAIL_ERRNO(error, "cannot set up a perf ring");
        if (size <= MIN_RING)
            return FAIL(error, "too little memory may be locked for even the smallest rings; end "
                               "other profilers, raise the limit (ulimit -l), or run with sudo");
    }
}

static void watch_all(const struct counters *counters, int operation, enum layout_role role)
{
    ARRAY_EACH (ring, &counters->rings)
        if ((*ring)->role == role)
            watch(counters, operation, *ring);
}

/* Left in the set with no interest, a ring would still wake the thread inside the kernel. */
void counters_listen(struct counters *counters, bool on)
{
    if (counters->deaf == on)
        watch_all(counters, on ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, ROLE_EVENT);
    counters->deaf = !on;
}

void counters_rearm(const struct counters *counters)
{
    watch_all(counters, EPOLL_CTL_MOD, ROLE_TASKS);
}

static struct perf_event_attr attr_for(const struct counters *counters, const struct layout *layout,
                                       const struct counter_scope *scope, const struct ring *ring)
{
    struct perf_event_attr attr = layout->attr;
    attr.disabled = 1;
    attr.inherit = scope->inherit;
    attr.inherit_thread = scope->inherit && scope->threads_only;
    attr.enable_on_exec = scope->on_exec;
    attr.sample_stack_user = (uint32_t)MIN(attr.sample_stack_user, ring->size / 4);
    if (attr.freq)
        attr.sample_freq = counters->rate;
    if (layout->role == ROLE_WAITS)
        attr.sample_period = counters->thinning;
    return attr;
}

/* False if no PMU counts the event on this CPU. */
static bool apply_code(const struct event *event, uint32_t cpu, struct perf_event_attr *attr)
{
    ARRAY_EACH (code, &event->codes) {
        if (code->everywhere || CPU_ISSET(cpu, &code->cpus)) {
            attr->type = code->type;
            attr->config = code->config[0];
            attr->config1 = code->config[1];
            attr->config2 = code->config[2];
            return true;
        }
    }
    return false;
}

static bool open_one(struct counters *counters, uint32_t index, const struct ring *ring,
                     const struct counter_scope *scope, struct error *error)
{
    const struct layout *layout = &counters->plan->layouts.all.items[index];
    const struct event *event =
        layout->role == ROLE_EVENT ? &counters->plan->events.items[index] : NULL;
    struct perf_event_attr attr = attr_for(counters, layout, scope, ring);
    if (event && !apply_code(event, ring->cpu, &attr))
        return true;
    struct counter counter = {.layout = index, .cpu = ring->cpu};
    counter.fd = perf_open(&attr, scope->pid, (int)ring->cpu, scope->flags);
    if (counter.fd < 0) {
        int code = errno;
        if (code == ENODEV && !(event && event->codes.items[0].type != PERF_TYPE_SOFTWARE))
            return true; /* the CPU has just gone offline */
        rights_explain(event ? event->name : "perf events", &attr, scope->flags ? -1 : scope->pid,
                       error);
        errno = code;
        return false;
    }
    bool redirected = ioctl(counter.fd, PERF_EVENT_IOC_ID, &counter.id) == 0 &&
                      ioctl(counter.fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0;
    ARRAY_PUSH(&counters->open, counter);
    map_put(&counters->ids, counter.id, map_pair(counters->sources, index + 1));
    if (redirected && event && event->filter &&
        ioctl(counter.fd, PERF_EVENT_IOC_SET_FILTER, event->filter))
        return FAIL(error,
                    "the kernel rejects the filter '%s' for %s; the event's format file in "
                    "tracefs lists its fields",
                    event->filter, event->name);
    if (!redirected || (!scope->on_exec && ioctl(counter.fd, PERF_EVENT_IOC_ENABLE, 0)))
        return FAIL_ERRNO(error, "cannot start %s", layout->name);
    return true;
}

bool counters_open(struct counters *counters, enum layout_role role,
                   const struct counter_scope *scope, struct error *error)
{
    size_t first = plan_layout(counters->plan, role);
    size_t count = role == ROLE_EVENT ? counters->plan->events.count : 1;
    counters->sources++;
    ARRAY_EACH (ring, &counters->rings)
        if ((*ring)->role == role && covers(counters, role, (*ring)->cpu))
            for (size_t i = first; i < first + count; i++)
                if (!open_one(counters, (uint32_t)i, *ring, scope, error))
                    return false;
    return true;
}

static void close_one(struct counters *counters, struct counter *counter)
{
    struct counter_totals *totals = &counters->totals.items[counter->cpu];
    uint64_t values[2] = {0}; /* the count; samples lost, where the kernel tells */
    if (counter->layout < counters->plan->events.count &&
        ioctl(counter->fd, PERF_EVENT_IOC_DISABLE, 0) == 0 &&
        read(counter->fd, values, sizeof values) > 0) {
        totals->count += counter->layout == 0 ? values[0] : 0;
        totals->lost += values[1];
    }
    close(counter->fd);
    ARRAY_PUSH(&counters->closed_ids, counter->id);
    *counter = counters->open.items[--counters->open.count];
}

void counters_close(struct counters *counters, enum layout_role role)
{
    const struct layout *layouts = counters->plan->layouts.all.items;
    for (size_t i = counters->open.count; i-- > 0;)
        if (layouts[counters->open.items[i].layout].role == role)
            close_one(counters, &counters->open.items[i]);
}

void counters_close_dead(struct counters *counters)
{
    for (size_t i = counters->open.count; i-- > 0;) {
        struct pollfd state = {.fd = counters->open.items[i].fd};
        if (poll(&state, 1, 0) > 0 && (state.revents & POLLHUP))
            close_one(counters, &counters->open.items[i]);
    }
}

void counters_forget_closed(struct counters *counters)
{
    ARRAY_EACH (id, &counters->closed_ids)
        map_remove(&counters->ids, *id);
    counters->closed_ids.count = 0;
}

void counters_deinit(struct counters *counters)
{
    ARRAY_EACH (counter, &counters->open)
        close(counter->fd);
    ARRAY_EACH (ring, &counters->rings)
        destroy_ring(*ring);
    cleanup_close(&counters->epoll_fd);
    map_deinit(&counters->ids);
    free(counters->rings.items);
    free(counters->open.items);
    free(counters->totals.items);
    free(counters->closed_ids.items);
}
