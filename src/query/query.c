/* Keeps the weights of a time range on the paths. As the range moves, samples that enter are added
 * and those that leave are subtracted; unsigned arithmetic wraps, so both are additions. */
#include "state.h"

#define SUBTRACT UINT64_MAX

static struct query *query_over(struct paths *paths)
{
    struct query *query = NEW(struct query);
    query->profile = paths->profile;
    query->paths = paths;
    query->flat = NEW(struct flat_tree);
    return query;
}

struct query *query_create(struct profile *profile)
{
    return query_over(paths_create(profile));
}

struct query *query_fork(struct query *query)
{
    query->paths->users++;
    return query_over(query->paths);
}

void query_destroy(struct query *query)
{
    if (!query)
        return;
    paths_release(query->paths);
    buffer_deinit(&query->description);
    pattern_destroy(query->filter);
    free(query->verdicts.items);
    free(query->marks.items);
    free(query->total.items);
    free(query->threads.items);
    free(query->usage.items);
    free(query->cpus.items);
    ledger_deinit(&query->ledger);
    free(query->busy.notes.items);
    free(query->running.sums.items);
    free(query->flat->nodes.items);
    free(query->flat->of_path.items);
    free(query->flat->steps.items);
    free(query->flat->shown_steps.items);
    free(query->flat);
    free(query);
}

static void count_kept(struct query *query, const struct sample *sample, uint32_t node,
                       uint64_t sign)
{
    uint64_t weight = sign * sample->weight, count = sign * sample->count;
    query->usage.items[sample->thread].selected += weight;
    if (sample->cpu >= query->cpus.count)
        ARRAY_RESIZE(&query->cpus, sample->cpu + 1);
    query->cpus.items[sample->cpu] += sample_is_on_cpu(sample) ? weight : 0;
    query->summary.total += weight;
    query->summary.unseen += sample->state == STATE_RUNNING && !sample->count ? weight : 0;
    query->summary.samples += count;
    query->summary.whole += sample->stop == STOP_WHOLE ? count : 0;
    query->summary.unnamed += node_verdict(query, node) & VERDICT_UNNAMED ? count : 0;
}

static void count_usage(struct query *query, size_t index, uint64_t sign)
{
    const struct sample *sample = profile_sample(query->profile, index);
    struct usage *usage = &query->usage.items[sample->thread];
    usage->states[sample->state] += sign * sample->weight;
    if (sample->state != STATE_BLOCKED)
        return;
    usage->waits += sign * sample->count;
    usage->long_waits += sample->weight >= USAGE_LONG_WAIT ? sign * sample->count : 0;
    if (sign != SUBTRACT)
        query->threads.items[sample->thread].last_wait = query->paths->leaves.items[index];
}

/* Weights go to their leaves: in the scratch with `as_change`, and else in the totals. */
static void count_range(struct query *query, size_t first, size_t last, uint64_t sign,
                        bool as_change)
{
    for (size_t i = first; i < last; i++) {
        uint32_t ahead = leaf_ahead(query, i, last);
        __builtin_prefetch(&query->total.items[ahead]);
        __builtin_prefetch(&query->paths->nodes.items[ahead]);
        const struct sample *sample = profile_sample(query->profile, i);
        if (sample->state == STATE_LOST) {
            query->summary.lost += sign * sample->count;
            continue;
        }
        if (!sample->event && sample_in_scope(query, sample))
            count_usage(query, i, sign);
        uint32_t node = indexed_node(query, i);
        if (!node)
            continue;
        count_kept(query, sample, node, sign);
        if (as_change)
            scratch_add(query->paths, node, sign * sample->weight);
        else
            query->total.items[node] += sample->weight;
    }
}

static void sum_upwards(uint64_t *total, const struct path *nodes, uint32_t count)
{
    for (uint32_t node = count; node-- > 1;) {
        __builtin_prefetch(&total[nodes[node - MIN(node, NODES_AHEAD)].parent]);
        total[nodes[node].parent] += total[node];
    }
}

static void count_afresh(struct query *query, size_t first, size_t last)
{
    query->summary = (struct query_summary){.duration = query->summary.duration,
                                            .idle_threads = query->summary.idle_threads};
    query->total.count = query->usage.count = query->cpus.count = 0;
    ARRAY_RESIZE(&query->usage, query->threads.count);
    marks_extend(query);
    count_range(query, first, last, 1, false);
    sum_upwards(query->total.items, query->paths->nodes.items, (uint32_t)query->total.count);
    query->ledger.valid = false;
}

/* The new range must overlap the old one. */
static void count_changes(struct query *query, size_t first, size_t last)
{
    struct paths *paths = query->paths;
    marks_extend(query);
    count_range(query, query->first, first, SUBTRACT, true);
    count_range(query, first, query->first, 1, true);
    count_range(query, query->last, last, 1, true);
    count_range(query, last, query->last, SUBTRACT, true);
    scratch_sum(paths);
    ARRAY_EACH (node, &paths->scratch.order)
        query->total.items[*node] += paths->scratch.values.items[*node];
    ledger_follow(query);
    scratch_clear(paths, false);
}

static bool same_samples(const struct selection *a, const struct selection *b)
{
    const struct scope *x = &a->scope, *y = &b->scope;
    return a->event == b->event && a->measure == b->measure && x->process == y->process &&
           x->pool == y->pool && x->cgroup == y->cgroup && x->pid == y->pid && x->tid == y->tid &&
           x->cpu_plus_one == y->cpu_plus_one;
}

static bool same_hidden(const struct selection *a, const struct selection *b)
{
    return a->hidden_count == b->hidden_count &&
           !memcmp(a->hidden, b->hidden, a->hidden_count * sizeof *a->hidden);
}

/* Hiding a label drops samples; hiding anything else only changes the shape. */
static bool hides_label(const struct selection *selection)
{
    for (uint32_t i = 0; i < selection->hidden_count; i++)
        if (key_is_label(selection->hidden[i]))
            return true;
    return false;
}

static bool same_narrowing(const struct selection *a, const struct selection *b)
{
    if (a->focus.count != b->focus.count)
        return false;
    for (uint32_t i = 0; i < a->focus.count; i++)
        if (a->focus.steps[i].function != b->focus.steps[i].function ||
            a->focus.steps[i].direct != b->focus.steps[i].direct)
            return false;
    return !strcmp(a->filter, b->filter) &&
           (same_hidden(a, b) || (!hides_label(a) && !hides_label(b)));
}

static bool same_shape(const struct selection *a, const struct selection *b)
{
    return a->measure == b->measure && a->inlined == b->inlined && a->threads == b->threads &&
           a->hide_kernel == b->hide_kernel && same_hidden(a, b);
}

/* Forgets what the new selection makes wrong. True if the weights are among that. */
static bool take_selection(struct query *query, const struct selection *selection)
{
    const struct selection *old = &query->selection;
    bool renumbered = query->generation != query->paths->generation;
    bool resampled = renumbered || !same_samples(old, selection);
    bool narrowed = renumbered || !same_narrowing(old, selection);
    bool reshaped = !same_shape(old, selection);
    bool moved = old->collapse_recursion != selection->collapse_recursion;
    bool remarked =
        narrowed || ((reshaped || moved) && (selection->focus.count || *selection->filter));
    query->selection = *selection;
    query->generation = query->paths->generation;
    if (resampled)
        query->threads.count = query->summary.idle_threads = 0;
    if (remarked)
        query->marks.count = 0;
    if (remarked || reshaped) {
        marks_take_selection(query);
        query->ledger.valid = false;
    }
    query->version += resampled || remarked || reshaped || moved;
    return resampled || remarked || moved;
}

void query_update(struct query *query, const struct selection *selection)
{
    struct profile *profile = query->profile;
    uint32_t version = query->version;
    uint64_t duration = query->summary.duration;
    size_t first = profile_seek(profile, selection->from);
    size_t last = MAX(first, profile_seek(profile, selection->to));
    paths_refresh(query->paths, selection->inlined);
    paths_index(query->paths, first, last);
    bool afresh = take_selection(query, selection);
    members_extend(query);
    query->summary.duration = profile->meta.timeless
                                  ? 0
                                  : profile_sampled_time(profile, selection->from, selection->to,
                                                         selection->measure != MEASURE_CPU);

    /* A changed sample costs its whole path; counting afresh costs one step a sample and a node. */
    enum { STEPS_PER_CHANGE = 16 };
    size_t changes = distance(first, query->first) + distance(last, query->last);
    if (afresh || first > query->last || last < query->first ||
        changes * STEPS_PER_CHANGE > 4 * (last - first) + query->paths->nodes.count)
        count_afresh(query, first, last);
    else
        count_changes(query, first, last);
    if (idle_find(query)) {
        count_afresh(query, first, last);
        query->version++;
    }
    if (afresh || changes || query->version != version || query->summary.duration != duration)
        query->changed_at = MAX(clock_now(), query->changed_at + 1);
    query->first = first;
    query->last = last;
    query->flat->valid = false;
    if (query->version != version)
        describe_selection(query);
}

void query_warm_up(struct query *query)
{
    paths_collapse(query->paths);
    marks_extend(query);
    ledger_prepare(query, BY_FUNCTION);
}

struct profile *query_profile(const struct query *query)
{
    return query->profile;
}

const struct selection *query_selection(const struct query *query)
{
    return &query->selection;
}

uint64_t query_function_key(const struct query *query, uint32_t function)
{
    return query->paths->keys.items[function];
}

const struct query_summary *query_summary(const struct query *query)
{
    return &query->summary;
}

enum unit query_unit(const struct query *query)
{
    const struct profile *profile = query->profile;
    if (profile->meta.timeless)
        return UNIT_SHARE;
    bool counted = query->selection.measure == MEASURE_CPU &&
                   query->selection.event < profile->events.count &&
                   !profile->events.items[query->selection.event].is_time;
    return counted ? UNIT_PER_SECOND : UNIT_PERCENT;
}

double query_value_in(const struct query *query, enum unit unit, uint64_t weight)
{
    uint64_t divisor = unit == UNIT_SHARE ? query->summary.total : query->summary.duration;
    double scale = unit == UNIT_PER_SECOND ? (double)SECOND : 100;
    return divisor ? (double)weight * scale / (double)divisor : 0;
}

double query_value(const struct query *query, uint64_t weight)
{
    return query_value_in(query, query_unit(query), weight);
}
