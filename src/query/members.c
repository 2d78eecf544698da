/* Which threads and samples a selection takes, and which threads are idle. */
#include "state.h"

static bool label_differs(const struct query *query, uint64_t wanted, uint32_t node)
{
    return wanted && wanted != query_function_key(query, node_function(query, node));
}

static bool thread_in_scope(struct query *query, uint32_t id)
{
    const struct scope *scope = &query->selection.scope;
    const struct profile *profile = query->profile;
    const struct profile_thread *thread = &profile->threads.items[id];
    const struct profile_process *process = &profile->processes.items[thread->process];
    if ((scope->tid && scope->tid != thread->tid) || (scope->pid && scope->pid != process->pid) ||
        (scope->cgroup && scope->cgroup != query_text_key(profile_text(profile, process->cgroup))))
        return false;
    if (!scope->process && !scope->pool)
        return true;
    uint32_t pool = paths_pool(query->paths, id);
    paths_extend(query->paths);
    return !label_differs(query, scope->pool, pool) &&
           !label_differs(query, scope->process, query->paths->nodes.items[pool].parent);
}

void members_extend(struct query *query)
{
    const struct profile *profile = query->profile;
    const struct scope *scope = &query->selection.scope;
    /* The profile hands out unused entries again, so those without weight are judged anew. */
    bool narrowed = scope->process || scope->pool || scope->cgroup || scope->pid || scope->tid;
    size_t known = narrowed && profile->epoch ? 0 : query->threads.count;
    ARRAY_RESIZE(&query->threads, profile->threads.count);
    ARRAY_RESIZE(&query->usage, profile->threads.count);
    for (uint32_t id = (uint32_t)known; id < profile->threads.count; id++)
        if (!query->threads.items[id].in_scope)
            query->threads.items[id].in_scope =
                !narrowed || (profile->threads.items[id].process && thread_in_scope(query, id));
}

/* Blocked nearly all the time, in a few long waits. The allowance covers a thread's start. */
static bool is_idle(const struct usage *usage, uint64_t duration)
{
    uint64_t running = MAX(usage->states[STATE_RUNNING], usage->states[STATE_ON_CPU]);
    return usage->states[STATE_BLOCKED] > duration / 10 * 9 && running < duration / 100 &&
           usage->waits <= 4 + duration / (5 * SECOND);
}

/* If nothing else is going on, the long waits are what there is to see. */
static bool should_fold_idle(const struct query *query)
{
    const struct selection *selection = &query->selection;
    uint64_t duration = query->summary.duration;
    if (selection->measure == MEASURE_CPU || selection->keep_idle || !duration)
        return false;
    ARRAY_EACH (usage, &query->usage) {
        uint64_t time = usage->states[STATE_BLOCKED] + usage->states[STATE_RUNNABLE] +
                        usage->states[STATE_RUNNING];
        if (time > duration / 10 && !is_idle(usage, duration))
            return true;
    }
    return false;
}

bool members_find_idle(struct query *query)
{
    bool fold = should_fold_idle(query), changed = false;
    if (!fold && !query->summary.idle_threads)
        return false;
    uint32_t label = profile_function(query->profile, QUERY_IDLE_LABEL, 0, CODE_LABEL, false);
    query->summary.idle_threads = 0;
    for (uint32_t id = 0; id < query->threads.count; id++) {
        uint32_t node = 0;
        if (fold && is_idle(&query->usage.items[id], query->summary.duration)) {
            node = paths_child(query->paths, paths_pool(query->paths, id), label);
            query->summary.idle_threads++;
        }
        changed |= node != query->threads.items[id].idle_node;
        query->threads.items[id].idle_node = node;
    }
    return changed;
}

static bool waits_were_measured(const struct profile *profile, uint64_t time)
{
    for (size_t i = profile->periods.count; i-- > 0;)
        if (profile->periods.items[i].from < time)
            return profile->periods.items[i].waits;
    return true;
}

bool sample_is_in_waits(const struct query *query, const struct sample *sample)
{
    if (sample->state == STATE_RUNNING)
        return query->selection.measure == MEASURE_WALL && !sample->event &&
               query->profile->events.items[0].is_time &&
               waits_were_measured(query->profile, sample->time);
    return sample_has_stack(sample);
}

uint32_t sample_node(struct query *query, const struct sample *sample)
{
    if (!sample_in_scope(query, sample) || !sample_is_measured(query, sample))
        return 0;
    uint32_t leaf = paths_leaf(query->paths, sample);
    return leaf < query->marks.count ? node_if_kept(query, sample, leaf) : 0;
}

const struct usage *query_usage(const struct query *query, size_t *count)
{
    *count = query->usage.count;
    return query->usage.items;
}

const uint64_t *query_cpus(const struct query *query, size_t *count)
{
    *count = query->cpus.count;
    return query->cpus.items;
}

uint32_t query_process_label(const struct query *query, uint32_t thread)
{
    const struct paths *paths = query->paths;
    return node_function(query, paths->nodes.items[paths->threads.items[thread].pool].parent);
}

uint32_t query_pool_label(const struct query *query, uint32_t thread)
{
    return node_function(query, query->paths->threads.items[thread].pool);
}

bool query_in_scope(const struct query *query, const struct sample *sample)
{
    return sample_in_scope(query, sample);
}

uint32_t query_leaf_at(const struct query *query, size_t index)
{
    if (index < query->first || index >= query->last)
        return 0;
    __builtin_prefetch(&query->paths->nodes.items[leaf_ahead(query, index, query->last)]);
    return node_function(query, node_shown(query, indexed_node(query, index)));
}

void query_tally(const struct query *query, struct tally *tally)
{
    for (size_t i = query->first; i < query->last; i++)
        if (indexed_node(query, i))
            tally_add(tally, profile_sample(query->profile, i));
}
