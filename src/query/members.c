/* Which threads and samples a selection takes. */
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
