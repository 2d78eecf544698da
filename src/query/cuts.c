/* A span counts whole, at its end. All spans that last are cut at the same moments, so only a range
 * from one such moment to another gives each thread just the time that has passed. */
#include "state.h"

#define CUT_SPACING (250 * MILLISECOND)
#define FURTHEST_MOVE (150 * MILLISECOND)

static void prefer_nearer(uint64_t time, uint64_t cut, uint64_t *best)
{
    if (distance(cut, time) < distance(*best, time))
        *best = cut;
}

static bool something_ends_at(const struct profile *profile, uint64_t time)
{
    size_t after = profile_seek(profile, time);
    return after && profile_sample(profile, after - 1)->time == time;
}

/* `time` itself if there is none nearby. A cut is where the later pieces of spans start. */
static uint64_t nearest_cut(const struct profile *profile, uint64_t time)
{
    if (time <= MAX(profile->origin, profile->meta.coarse_until) || time >= profile->now)
        return time;
    uint64_t best = profile->now;
    prefer_nearer(time, profile->origin, &best);
    ARRAY_EACH (period, &profile->periods) {
        prefer_nearer(time, period->from, &best);
        prefer_nearer(time, period->to, &best);
    }
    size_t end = profile_seek(profile, time + FURTHEST_MOVE + LONGEST_CUT);
    for (size_t i = profile_seek(profile, time - MIN(time, FURTHEST_MOVE)); i < end; i++) {
        const struct sample *sample = profile_sample(profile, i);
        if (sample->state == STATE_RUNNING || sample->count)
            continue;
        uint64_t start = profile_sample_end(profile, i) - sample->weight;
        if (distance(start, time) < distance(best, time) && something_ends_at(profile, start))
            best = start;
    }
    return distance(best, time) <= FURTHEST_MOVE ? best : time;
}

void query_align(const struct profile *profile, struct selection *selection)
{
    if (selection->measure == MEASURE_CPU || selection->from >= selection->to)
        return;
    uint64_t from = nearest_cut(profile, selection->from), to = nearest_cut(profile, selection->to);
    if (from >= to)
        from = nearest_cut(profile, MAX(to - MIN(to, CUT_SPACING), profile->origin));
    if (from < to) {
        selection->from = from;
        selection->to = to;
    }
}
