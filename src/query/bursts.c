/* Finds bursts wherever they are in the tree, without following every node through time. Each span
 * is summed once, and leaves a note of its few innermost busy nodes. The notes know no narrowing; a
 * burst is a note that stands far above its node's mean, and is then checked against the samples.
 */
#include "series.h"
#include "state.h"

#define HORIZON (600 * SECOND)

enum { MOST_CHECKS = 32, HAS_BUSY_CHILD = 2 /* in scratch.touched */ };

static void note_span(struct query *query, size_t first, size_t last, uint64_t end)
{
    struct paths *paths = query->paths;
    struct scratch *scratch = &paths->scratch;
    for (size_t i = first; i < last; i++) {
        const struct sample *sample = profile_sample(query->profile, i);
        if (!sample->event && sample_is_evidence(query->profile, sample))
            scratch_add(paths, paths->leaves.items[i], sample->weight);
    }
    scratch_sum(paths);
    uint64_t busy = MAX(PEAK_SPAN / 7, scratch->values.items[0] / 20);
    for (size_t i = scratch->order.count; i-- > 1;) {
        uint32_t node = scratch->order.items[i];
        if (scratch->values.items[node] < busy)
            continue;
        if (scratch->touched.items[node] != HAS_BUSY_CHILD)
            ARRAY_PUSH(&query->busy.notes, {node, 0, end, scratch->values.items[node]});
        scratch->touched.items[paths->nodes.items[node].parent] = HAS_BUSY_CHILD;
    }
    scratch_clear(paths, false);
}

static void take_notes(struct query *query, uint64_t from, uint64_t to)
{
    struct busy_notes *busy = &query->busy;
    const struct profile *profile = query->profile;
    if (busy->generation != query->generation || from < busy->from || from > busy->to ||
        from - busy->from > 2 * HORIZON) {
        busy->notes.count = 0;
        busy->generation = query->generation;
        busy->from = busy->to = from;
    }
    /* Only spans within the range are sure to be indexed. */
    for (size_t first = profile_seek(profile, busy->to); first < query->last;) {
        uint64_t time = profile_sample(profile, first)->time;
        uint64_t end = time + (PEAK_SPAN - time % PEAK_SPAN) % PEAK_SPAN;
        if (end > to || end < time)
            break;
        size_t last = profile_seek(profile, end);
        note_span(query, first, last, end);
        busy->to = end;
        first = last;
    }
}

static double mean_of(const struct query *query, uint32_t node)
{
    return (double)query->total.items[node] * PEAK_SPAN / (double)query->summary.duration;
}

static bool is_confirmed(const struct query *query, struct burst *burst)
{
    const struct profile *profile = query->profile;
    struct evidence evidence = {0};
    size_t first = profile_seek(profile, burst->time - MIN(burst->time, PEAK_SPAN));
    for (size_t i = MAX(first, query->first); i < query->last; i++) {
        const struct sample *sample = profile_sample(profile, i);
        if (sample->time > burst->time)
            break;
        uint32_t node = sample_is_evidence(profile, sample) ? indexed_node(query, i) : 0;
        while (node > burst->place)
            node = query->paths->nodes.items[node].parent;
        evidence.weight += node == burst->place ? sample->weight : 0;
        evidence.count += node == burst->place ? sample->count : 0;
    }
    double mean = mean_of(query, burst->place), weight = (double)evidence.weight;
    burst->weight = evidence.weight;
    return weight_is_burst(weight, mean) &&
           noise_is_exceeded((double)evidence.count, mean * (double)evidence.count / weight,
                             (double)query->summary.duration / PEAK_SPAN);
}

/* Where a whole thread bursts, its outermost function is only start-up code, so the innermost is
 * named. */
static uint32_t outermost_bursting(const struct query *query, const struct burst *burst)
{
    uint32_t innermost = node_shown(query, burst->place);
    for (uint32_t node = innermost, above; (above = node_shown_parent(query, node)); node = above) {
        if (query->marks.items[above].flags & (MARK_PROCESS | MARK_POOL))
            break;
        if (!weight_is_burst((double)burst->weight, mean_of(query, above)))
            return node_function(query, node);
    }
    return node_function(query, innermost);
}

static int compare_bursts(const void *left, const void *right)
{
    const struct burst *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(b->time, a->time);
}

static bool is_listed(const struct burst *bursts, size_t count, uint32_t function)
{
    for (size_t i = 0; i < count; i++)
        if (bursts[i].function == function)
            return true;
    return false;
}

size_t query_bursts(struct query *query, struct burst *bursts, size_t limit)
{
    const struct selection *selection = &query->selection;
    if (selection->measure != MEASURE_CPU || selection->event ||
        query_unit(query) != UNIT_PERCENT || query->summary.duration < 4 * PEAK_SPAN)
        return 0;
    uint64_t to = MIN(selection->to, query->profile->now);
    uint64_t from = MAX(selection->from, to - MIN(to, HORIZON));
    take_notes(query, from, to);
    ARRAY(struct burst) likely = {0};
    for (size_t i = query->busy.notes.count; i-- > 0 && query->busy.notes.items[i].time > from;) {
        struct burst note = query->busy.notes.items[i];
        note.place = node_counted(query, note.place);
        if (note.time <= to && query->total.items[note.place] &&
            weight_is_burst((double)note.weight, mean_of(query, note.place)))
            ARRAY_PUSH(&likely, note);
    }
    ARRAY_SORT(&likely, compare_bursts);
    size_t count = 0, checks = 0;
    ARRAY_EACH (burst, &likely) {
        if (count == limit || checks == MOST_CHECKS)
            break;
        burst->function = outermost_bursting(query, burst);
        if (is_listed(bursts, count, burst->function))
            continue;
        checks++;
        if (is_confirmed(query, burst))
            bursts[count++] = *burst;
    }
    free(likely.items);
    return count;
}
