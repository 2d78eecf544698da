/* A capture's life: set-up, start, stop and changes of settings. */
#include "sampler.h"

#include <errno.h>
#include <linux/netlink.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>

static void raise_limit(__rlimit_resource_t resource)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(resource, &limit);
    }
}

/* Returns how many will be sampled, or 0 on error. */
static uint32_t choose_cpus(struct counters *counters, const char *list, struct error *error)
{
    if (!cpus_load("/sys/devices/system/cpu/online", &counters->online) &&
        sched_getaffinity(0, sizeof counters->online, &counters->online))
        return FAIL(error, "this machine has more than %d CPUs, which is too many", CPU_SETSIZE);
    memset(&counters->sampled, 0xff, sizeof counters->sampled);
    if (list && !cpus_parse(list, &counters->sampled))
        return FAIL(error, "'%s' is not a list of CPUs such as 0-3,8", list);
    cpu_set_t both;
    CPU_AND(&both, &counters->online, &counters->sampled);
    if (!CPU_COUNT(&both))
        error_set(error, "no CPU of '%s' is online", list ? list : "");
    return (uint32_t)CPU_COUNT(&both);
}

static bool watch(const struct capture *capture, int *fd)
{
    struct epoll_event event = {EPOLLIN, {fd}};
    return epoll_ctl(capture->counters.epoll_fd, EPOLL_CTL_ADD, *fd, &event) == 0;
}

static bool open_descriptors(struct capture *capture, struct error *error)
{
    capture->counters.epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    capture->kick_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (!watch(capture, &capture->kick_fd))
        return FAIL_ERRNO(error, "cannot set up the sampler");
    /* A sandbox may forbid this, and then only CPUs that are online now are sampled. */
    struct sockaddr_nl kernel_events = {.nl_family = AF_NETLINK, .nl_groups = 1};
    capture->hotplug_fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT);
    if (bind(capture->hotplug_fd, (struct sockaddr *)&kernel_events, sizeof kernel_events) == 0)
        watch(capture, &capture->hotplug_fd);
    return true;
}

struct capture *capture_create(const struct capture_options *options, int32_t launched,
                               const char *program, struct error *error)
{
    struct capture *capture = NEW(struct capture);
    *capture = (struct capture){
        .options = options,
        .targets.cgroup_fd = -1,
        .counters = {.plan = &capture->plan, .epoll_fd = -1, .thinning = 1},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .kick_fd = -1,
        .hotplug_fd = -1,
        .waits = options->waits,
        .before_exec = launched != 0,
        .loans = loans_create(),
        .task_drain_at = UINT64_MAX,
        .drain_at = UINT64_MAX,
    };
    raise_limit(RLIMIT_NOFILE);
    raise_limit(RLIMIT_MEMLOCK);
    uint32_t cpu_count = choose_cpus(&capture->counters, options->cpus, error);
    bool planned = cpu_count && plan_init(&capture->plan, options, cpu_count, error);
    capture->counters.rate = capture->plan.rate;
    if (!planned ||
        !targets_init(&capture->targets, options, launched, &capture->plan.rights, error) ||
        !open_descriptors(capture, error) ||
        !counters_map_rings(&capture->counters, ROLE_EVENT, ROLE_TASKS, error)) {
        capture_destroy(capture);
        return NULL;
    }
    capture->target_name = targets_name(&capture->targets, program);
    return capture;
}

void capture_disconnect(struct capture *capture)
{
    if (!capture->has_thread)
        return;
    pthread_mutex_lock(&capture->lock);
    capture->quitting = true;
    pthread_mutex_unlock(&capture->lock);
    eventfd_write(capture->kick_fd, 1);
    pthread_join(capture->thread, NULL);
    capture->has_thread = false;
}

void capture_destroy(struct capture *capture)
{
    if (!capture)
        return;
    capture_disconnect(capture);
    counters_deinit(&capture->counters);
    targets_deinit(&capture->targets);
    plan_deinit(&capture->plan);
    loans_destroy(capture->loans);
    map_deinit(&capture->files);
    buffer_deinit(&capture->batch);
    free(capture->reservations.items);
    cleanup_close(&capture->kick_fd);
    cleanup_close(&capture->hotplug_fd);
    free(capture->target_name);
    free(capture);
}

static void note_compromises(struct capture *capture)
{
    const struct plan *plan = &capture->plan;
    size_t ring_size = capture->counters.ring_size[ROLE_EVENT];
    if (capture->targets.own_only)
        stream_note(capture, RIGHTS_CPU_WIDE_REMEDY,
                    "Only your own processes are profiled: this user may not sample whole CPUs.");
    if (plan->rate_limit)
        stream_note(capture, "sudo sysctl kernel.perf_event_max_sample_rate=RATE",
                    "The rate is lowered to the kernel's limit of %u Hz.", plan->rate_limit);
    if (ring_size < plan->ring_size)
        stream_note(capture, geteuid() ? "Raise the limit (ulimit -l), or run with sudo." : "",
                    "There is locked memory for rings of only %zu KiB.", ring_size >> 10);
}

bool capture_connect(struct capture *capture, struct queue *queue, struct error *error)
{
    capture->queue = queue;
    capture->horizon = clock_now();
    describe_setup(capture);
    note_compromises(capture);
    if (!attach_begin(capture, error))
        return false;
    errno = pthread_create(&capture->thread, NULL, sampler_run, capture);
    capture->has_thread = errno == 0;
    return capture->has_thread || FAIL_ERRNO(error, "cannot start the sampler thread");
}

const struct layouts *capture_layouts(const struct capture *capture)
{
    return &capture->plan.layouts;
}

struct loans *capture_loans(const struct capture *capture)
{
    return capture->loans;
}

static void close_roles(struct capture *capture, enum layout_role first)
{
    for (enum layout_role role = first; role < ROLE_COUNT; role++)
        if (role != ROLE_TASKS)
            attach_close(capture, role);
}

/* Sends the state of every thread, since the kernel reports only changes. */
static void describe_threads(struct capture *capture,
                             void (*describe)(struct capture *, struct member *))
{
    struct targets *targets = &capture->targets;
    MEMBERS_EACH (member, targets)
        if (!member->exited_at && !member->bystander && !capture->before_exec &&
            targets_admit(targets, member->family, capture->horizon))
            describe(capture, member);
}

static bool open_waits(struct capture *capture, struct error *error)
{
    if (!capture->running || !capture->waits)
        return true;
    /* A thread's first record may be that it got a CPU, which does not say what it waited for. */
    describe_threads(capture, describe_if_running);
    wakeups_forget(capture);
    enum layout_role last = attach_wants(capture, ROLE_WAITS) ? ROLE_WAITS : ROLE_SWITCHES;
    if (!counters_map_rings(&capture->counters, ROLE_SWITCHES, last, error))
        return false;
    for (enum layout_role role = ROLE_SWITCHES; role <= last; role++)
        if (!attach_open(capture, role, error))
            return false;
    if (last != ROLE_WAITS)
        stream_note(capture, RIGHTS_KERNEL_REMEDY,
                    "Short waits have durations but no stacks or kinds: those take the right to "
                    "kernel samples.");
    if (capture->targets.cpu_wide)
        attach_newcomers(capture);
    stream_drain(capture, clock_now());
    describe_threads(capture, describe_thread);
    capture->switches = 0;
    capture->switches_counted_at = clock_now();
    return true;
}

static bool begin_sampling(struct capture *capture, struct error *error)
{
    struct targets *targets = &capture->targets;
    if (capture->started ? targets->own_only : targets->cpu_wide && capture->options->name)
        attach_newcomers(capture);
    stream_drain(capture, clock_now());
    if (targets->listed)
        MEMBERS_EACH (member, targets)
            if (!member->family->described &&
                targets_admit(targets, member->family, capture->horizon))
                describe_family(capture, member->family);
    ARRAY_EACH (totals, &capture->counters.totals)
        totals->count_at_start = totals->count;

    stream_drain(capture, clock_now());
    capture->started = capture->running = true;
    sampler_announce(capture);
    describe_accounts(capture, true);
    capture->tick_at = capture->settle_at = capture->started_at = capture->horizon;
    capture->scan_at = targets->own_only ? capture->horizon + SECOND / 4 : UINT64_MAX;
    return attach_open(capture, ROLE_EVENT, error) && open_waits(capture, error);
}

static void end_sampling(struct capture *capture)
{
    close_roles(capture, ROLE_EVENT);
    describe_accounts(capture, true);
    capture->running = false;
    sampler_pace(capture, false);
    stream_add_totals(capture);
    stream_flush(capture, true);
    sampler_announce(capture);
}

static void finish_change(struct capture *capture)
{
    stream_flush(capture, false);
    pthread_mutex_unlock(&capture->lock);
    eventfd_write(capture->kick_fd, 1);
}

bool capture_start(struct capture *capture, struct error *error)
{
    pthread_mutex_lock(&capture->lock);
    bool started = begin_sampling(capture, error);
    if (!started)
        end_sampling(capture);
    finish_change(capture);
    return started;
}

void capture_stop(struct capture *capture)
{
    pthread_mutex_lock(&capture->lock);
    end_sampling(capture);
    finish_change(capture);
}

bool capture_set_waits(struct capture *capture, bool on, struct error *error)
{
    if (on && !layout_is_clock(&capture->plan.layouts.all.items[0]))
        return FAIL(error, "waiting is measured beside CPU time: put cpu-clock first in -e");
    pthread_mutex_lock(&capture->lock);
    close_roles(capture, ROLE_SWITCHES);
    capture->waits = on;
    sampler_announce(capture);
    bool opened = open_waits(capture, error);
    if (!opened) {
        close_roles(capture, ROLE_SWITCHES);
        capture->waits = false;
        sampler_announce(capture);
    }
    finish_change(capture);
    return opened;
}

void capture_set_rate(struct capture *capture, uint32_t rate)
{
    pthread_mutex_lock(&capture->lock);
    capture->counters.rate = rate;
    attach_reopen(capture, ROLE_EVENT);
    sampler_pace(capture, false);
    sampler_announce(capture);
    finish_change(capture);
}
