/* Opening events on the target: on whole CPUs, or on each of its threads. */
#include "sampler.h"

#include <errno.h>
#include <sys/resource.h>

enum {
    /* A thread born during attach may inherit nothing, so the target is listed again. */
    LISTINGS = 4,
    /* Beyond this many descriptors, events for whole CPUs are cheaper. */
    MANY_DESCRIPTORS = 32768,
};

bool attach_wants(const struct capture *capture, enum layout_role role)
{
    if (role == ROLE_TASKS)
        return true;
    return capture->running && (role == ROLE_EVENT || capture->waits) &&
           (role != ROLE_WAITS || capture->plan.rights.kernel);
}

/* How many threads can have events of their own, leaving a quarter of the descriptors to others. */
static size_t thread_limit(const struct capture *capture, bool cheaply)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    size_t roles = capture->plan.events.count + 1 + (capture->waits ? 2 : 0);
    size_t descriptors = MIN(files.rlim_cur / 4 * 3, cheaply ? MANY_DESCRIPTORS : SIZE_MAX);
    return descriptors / roles / (size_t)CPU_COUNT(&capture->counters.online);
}

struct ranked_thread {
    uint64_t cpu_time;
    int32_t tid;
};

static int busier_first(const void *a, const void *b)
{
    return COMPARE(((const struct ranked_thread *)b)->cpu_time,
                   ((const struct ranked_thread *)a)->cpu_time);
}

static void keep_busiest(struct capture *capture, id_list *tids, size_t limit)
{
    if (tids->count <= limit)
        return;
    AUTO_FREE struct ranked_thread *ranks = mem_alloc(tids->count, sizeof *ranks);
    for (size_t i = 0; i < tids->count; i++) {
        struct task_stat stat = {0};
        procfs_stat(tids->items[i], tids->items[i], &stat);
        bool wanted = targets_want_thread(&capture->targets, tids->items[i]);
        ranks[i] = (struct ranked_thread){wanted ? stat.own + 1 : 0, tids->items[i]};
    }
    qsort(ranks, tids->count, sizeof *ranks, busier_first);
    for (size_t i = 0; i < limit; i++)
        tids->items[i] = ranks[i].tid;
    for (size_t i = limit; i < tids->count; i++) {
        const struct member *member = targets_find(&capture->targets, ranks[i].tid);
        member->family->partial |= !member->bystander;
    }
    stream_note(capture, "Raise the hard limit (ulimit -Hn), or run with sudo.",
                "File descriptors suffice for only the busiest %zu threads; the CPU time of the "
                "others is shown as [unsampled].",
                limit);
    tids->count = limit;
}

static bool needs_events(const struct member *member, enum layout_role role)
{
    return !member->exited_at && (role == ROLE_TASKS || !member->bystander);
}

/* A thread that has gone or is not ours is skipped, and a refusal stays in `error`. */
static bool open_on_threads(struct capture *capture, enum layout_role role, const id_list *tids,
                            struct error *error)
{
    const struct capture_options *options = capture->options;
    ARRAY_EACH (tid, tids) {
        struct member *member = targets_find(&capture->targets, *tid);
        struct counter_scope scope = {
            .pid = *tid,
            .inherit = role == ROLE_TASKS || !options->tids.count,
            .threads_only = !targets_follow_children(&capture->targets) &&
                            capture->plan.rights.thread_inheritance,
            .on_exec = capture->before_exec,
        };
        if (!member || !needs_events(member, role))
            continue;
        struct error cause;
        if (counters_open(&capture->counters, role, &scope, &cause)) {
            member->source[role].number = capture->counters.sources;
            member->source[role].since = clock_now();
            continue;
        }
        bool gone = errno == ESRCH, refused = role == ROLE_TASKS && errno == EACCES;
        if (!gone)
            *error = cause;
        if (!gone && !refused)
            return false;
        if (refused && capture->targets.listed && member->tid == member->family->pid)
            stream_note(capture, "", "Left out: %s.", cause.text);
        member->family->refused |= refused;
        targets_retire(&capture->targets, member, capture->horizon);
    }
    return true;
}

static bool open_on_cpus(struct capture *capture, enum layout_role role, struct error *error)
{
    int cgroup = capture->targets.cgroup_fd;
    struct counter_scope scope = {.pid = cgroup, .flags = cgroup < 0 ? 0 : PERF_FLAG_PID_CGROUP};
    return counters_open(&capture->counters, role, &scope, error);
}

/* Lists the target again until no more threads turn up. */
static bool open_on_newcomers(struct capture *capture, enum layout_role first,
                              enum layout_role last, struct error *error)
{
    id_list found = {0};
    bool opened = true;
    for (int listing = 0; opened && listing < LISTINGS; listing++) {
        size_t limit = thread_limit(capture, false), known = capture->targets.alive;
        /* Threads that have inherited the events make themselves known by their records. */
        stream_drain(capture, clock_now());
        targets_discover(&capture->targets, &found);
        if (!found.count || capture->targets.cpu_wide)
            break;
        keep_busiest(capture, &found, limit - MIN(known, limit));
        for (enum layout_role role = first; opened && role <= last; role++)
            opened = !attach_wants(capture, role) || open_on_threads(capture, role, &found, error);
    }
    free(found.items);
    return opened;
}

bool attach_open(struct capture *capture, enum layout_role role, struct error *error)
{
    if (capture->targets.cpu_wide)
        return open_on_cpus(capture, role, error);
    uint32_t earlier_sources = capture->counters.sources;
    id_list tids = {0};
    bool opened = true, more = true;
    for (int listing = 0; opened && more && listing < LISTINGS; listing++) {
        stream_drain(capture, clock_now());
        tids.count = 0;
        MEMBERS_EACH (member, &capture->targets)
            if (needs_events(member, role) && member->family->in_tree &&
                member->source[role].number <= earlier_sources)
                ARRAY_PUSH(&tids, member->tid);
        size_t limit = thread_limit(capture, false);
        more = tids.count > 0 && tids.count <= limit;
        keep_busiest(capture, &tids, limit);
        opened = open_on_threads(capture, role, &tids, error);
    }
    free(tids.items);
    return opened;
}

void attach_close(struct capture *capture, enum layout_role role)
{
    counters_close(&capture->counters, role);
    stream_drain(capture, clock_now());
    counters_forget_closed(&capture->counters);
}

void attach_reopen(struct capture *capture, enum layout_role role)
{
    struct error error;
    attach_close(capture, role);
    if (attach_wants(capture, role) && !attach_open(capture, role, &error))
        stream_note(capture, "Stop and start sampling.", "Events are missing: %s.", error.text);
}

void attach_newcomers(struct capture *capture)
{
    struct error error;
    size_t before = capture->counters.open.count;
    if (!open_on_newcomers(capture, ROLE_EVENT, ROLE_WAITS, &error))
        stream_note(capture, "", "Some new processes are left out: %s.", error.text);
    if (capture->counters.open.count > before)
        counters_close_dead(&capture->counters);
}

static bool check_listed(struct capture *capture, const id_list *ids, bool threads,
                         struct error *error)
{
    ARRAY_EACH (id, ids) {
        long long pid = procfs_status(*id, "Tgid", 0);
        if (pid >= 0 && !threads && pid != *id)
            return FAIL(error, "%d is a thread of process %lld; give -t %d or -p %lld", *id, pid,
                        *id, pid);
        bool ended = procfs_is_zombie(*id, threads);
        if (pid >= 0 && !ended)
            continue;
        error_set(error, ended ? "%s %d has exited" : "there is no %s %d",
                  threads ? "thread" : "process", *id);
        stream_note(capture, "", "Left out: %s.", error->text);
    }
    return true;
}

bool attach_begin(struct capture *capture, struct error *error)
{
    struct targets *targets = &capture->targets;
    const struct capture_options *options = capture->options;
    error_set(error, "no thread belongs to all of the given targets");
    if (!check_listed(capture, &options->pids, false, error) ||
        !check_listed(capture, &options->tids, true, error))
        return false;

    id_list found = {0};
    bool alone = targets->launched && !options->pids.count;
    if (alone)
        targets_add(targets, targets->launched, targets->launched, true)->family->described = true;
    else if (!targets->cpu_wide)
        targets_discover(targets, &found);
    free(found.items);
    if (capture->plan.rights.cpu_wide && !options->tids.count &&
        targets->alive > thread_limit(capture, true))
        targets->cpu_wide = true;

    if (!attach_open(capture, ROLE_TASKS, error))
        return false;
    if (!alone && (targets->listed || !targets->cpu_wide) &&
        !open_on_newcomers(capture, ROLE_TASKS, ROLE_TASKS, error))
        return false;
    return !targets->listed || targets->alive > 0;
}
