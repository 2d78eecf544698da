/* The selection's weight in any range of time, from running sums at every few samples. */
#include "state.h"

enum { STRIDE = 32 };

static bool depends_on_stacks(const struct selection *selection)
{
    return selection->focus.count || selection->hidden_count || *selection->filter;
}

static uint64_t sum_range(const struct query *query, size_t first, size_t last)
{
    bool by_stack = depends_on_stacks(&query->selection);
    uint64_t sum = 0;
    for (size_t i = first; i < last; i++) {
        const struct sample *sample = profile_sample(query->profile, i);
        if (by_stack ? indexed_node(query, i)
                     : sample_in_scope(query, sample) && sample_is_measured(query, sample))
            sum += sample->weight;
    }
    return sum;
}

static uint64_t sum_before(struct query *query, size_t index)
{
    struct running_sums *running = &query->running;
    size_t step = (index - running->first) / STRIDE;
    while (running->sums.count <= step) {
        size_t start = running->first + (running->sums.count - 1) * STRIDE;
        ARRAY_PUSH(&running->sums, running->sums.items[running->sums.count - 1] +
                                       sum_range(query, start, start + STRIDE));
    }
    return running->sums.items[step] + sum_range(query, running->first + step * STRIDE, index);
}

/* What lies before `time` of the waits that end after it. `first` is the next sample. */
static uint64_t overhang(const struct query *query, size_t first, uint64_t time)
{
    uint64_t sum = 0;
    if (query->selection.measure == MEASURE_CPU)
        return 0;
    for (size_t i = first, last = profile_seek(query->profile, time + LONGEST_CUT); i < last; i++) {
        const struct sample *sample = profile_sample(query->profile, i);
        if (sample->weight > sample->time - time && sample->weight <= LONGEST_CUT &&
            sample->state != STATE_RUNNING && sum_range(query, i, i + 1))
            sum += sample->weight - (sample->time - time);
    }
    return sum;
}

double query_activity(struct query *query, uint64_t from, uint64_t to)
{
    struct running_sums *running = &query->running;
    uint64_t duration =
        profile_sampled_time(query->profile, from, to, query->selection.measure != MEASURE_CPU);
    if (!duration)
        return -1;
    size_t first = profile_seek(query->profile, from), last = profile_seek(query->profile, to);
    if (running->version != query->version || first < running->first || !running->sums.count) {
        running->version = query->version;
        running->first = first;
        running->sums.count = 0;
        ARRAY_PUSH(&running->sums, 0);
    }
    if (depends_on_stacks(&query->selection)) {
        paths_index(query->paths, running->first, profile_seek(query->profile, to + LONGEST_CUT));
        marks_extend(query);
    }
    uint64_t weight = sum_before(query, last) - sum_before(query, first) +
                      overhang(query, last, to) - overhang(query, first, from);
    return (double)weight * (query_unit(query) == UNIT_PERCENT ? 100 : (double)SECOND) /
           (double)duration;
}
