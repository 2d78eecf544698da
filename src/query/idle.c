/* Which threads do nothing but wait for work, and so fold into one row. */
#include "state.h"

/* Fewer crowd nothing out, and one of them may be the thread that matters. */
enum { SMALLEST_CROWD = 3 };

bool name_means_stuck(const char *name)
{
    static const char *const parts[] = {
        "mutex_lock", "lll_lock_wait", "mutex_timedlock", "mutex_clocklock", "rwlock_",
        "_contended", "rwsem_down_",   "locks_lock_",     "fcntl_setlk",     "[blocked: disk]",
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(name, parts[i]))
            return true;
    return false;
}

/* A deadlock looks like idleness but for its stack. */
static bool is_stuck(const struct query *query, uint32_t thread)
{
    uint32_t node = query->threads.items[thread].last_wait;
    for (; node && !(query->marks.items[node].flags & MARK_POOL);
         node = query->paths->nodes.items[node].parent)
        if (node_verdict(query, node) & VERDICT_STUCK)
            return true;
    return false;
}

/* Blocked nearly all the time, and hardly ever woken. The allowances cover a thread's start. */
static bool is_idle(const struct query *query, uint32_t thread)
{
    const struct usage *usage = &query->usage.items[thread];
    uint64_t duration = query->summary.duration;
    uint64_t running = MAX(usage->states[STATE_RUNNING], usage->states[STATE_ON_CPU]);
    return usage->states[STATE_BLOCKED] > duration / 10 * 9 && running < duration / 100 &&
           usage->waits <= 4 + duration / (5 * SECOND) &&
           usage->long_waits <= 2 + duration / (10 * SECOND) && !is_stuck(query, thread);
}

/* If nothing else is going on, the long waits are what there is to see. */
static bool should_fold(const struct query *query)
{
    const struct selection *selection = &query->selection;
    uint64_t duration = query->summary.duration;
    if (selection->measure == MEASURE_CPU || selection->keep_idle || !duration)
        return false;
    size_t idle = 0, active = 0;
    for (uint32_t id = 0; id < query->usage.count; id++) {
        const uint64_t *states = query->usage.items[id].states;
        if (is_idle(query, id))
            idle++;
        else if (states[STATE_BLOCKED] + states[STATE_RUNNABLE] + states[STATE_RUNNING] >
                 duration / 10)
            active++;
    }
    return active && idle >= SMALLEST_CROWD;
}

bool idle_find(struct query *query)
{
    bool fold = should_fold(query), changed = false;
    if (!fold && !query->summary.idle_threads)
        return false;
    uint32_t label = profile_function(query->profile, QUERY_IDLE_LABEL, 0, CODE_LABEL, false);
    query->summary.idle_threads = 0;
    for (uint32_t id = 0; id < query->threads.count; id++) {
        uint32_t node = 0;
        if (fold && is_idle(query, id)) {
            node = paths_child(query->paths, paths_pool(query->paths, id), label);
            query->summary.idle_threads++;
        }
        changed |= node != query->threads.items[id].idle_node;
        query->threads.items[id].idle_node = node;
    }
    return changed;
}
