/* Comparing a query with a baseline: of like with like, and beyond noise. */
#include "state.h"

#include <math.h>

#define LONGEST_CYCLE (10 * SECOND)

/* Clocks and cycles all stand for time on a CPU. */
static bool means_cpu_time(const struct profile *profile, const struct profile_event *event)
{
    const char *name = profile_text(profile, event->name);
    return event->is_time || (strstr(name, "cycles") && !strstr(name, "-cycles"));
}

static bool find_same_event(const struct profile *profile, const struct profile *other,
                            uint8_t *index)
{
    const struct profile_event *wanted = &profile->events.items[*index];
    bool found = false;
    for (size_t i = other->events.count; i-- > 0;) {
        const struct profile_event *event = &other->events.items[i];
        bool same =
            !strcmp(profile_text(profile, wanted->name), profile_text(other, event->name)) &&
            !strcmp(profile_text(profile, wanted->unit), profile_text(other, event->unit));
        if (same || (means_cpu_time(profile, wanted) && means_cpu_time(other, event))) {
            *index = (uint8_t)i;
            found = true;
        }
        if (same)
            break;
    }
    return found;
}

bool query_update_baseline(struct query *baseline, const struct profile *profile,
                           struct selection selection, struct error *error)
{
    const struct profile *own = baseline->profile;
    if (own->meta.timeless ||
        profile->meta.timeless) { /* folded stacks do not say what they count */
        selection.measure = profile_measure(own);
        selection.event = profile_first_event(own);
        selection.keep_idle = true;
    } else if (selection.measure != MEASURE_CPU) {
        if (!profile_sampled_time(own, selection.from, selection.to, true))
            return FAIL(error, "waiting was not measured in the baseline");
    } else if (selection.event < profile->events.count &&
               !find_same_event(profile, own, &selection.event)) {
        return FAIL(error, "the baseline has no %s",
                    profile_text(profile, profile->events.items[selection.event].name));
    }
    query_update(baseline, &selection);
    return true;
}

/* Of a value that counts samples: the value times what one sample is worth. */
static double variance(const struct query *query, enum unit unit, double value)
{
    const struct query_summary *summary = &query->summary;
    return value * query_value_in(query, unit, summary->total) / (double)MAX(summary->samples, 1);
}

/* Just after a baseline is marked, the new range is short, and has either all or none of something
 * that recurs. This is the value closest to the present one that so short a part of the baseline's
 * range may have had. */
static double nearest_usual(const struct query *baseline, const struct query *query,
                            struct change change)
{
    double whole = (double)MIN(baseline->summary.duration, LONGEST_CYCLE);
    double part = (double)query->summary.duration, most = MAX(change.before, 100);
    if (part >= whole || part == 0)
        return change.before;
    double least = MAX(change.before * whole - most * (whole - part), 0) / part;
    return MAX(least, MIN(change.now, MIN(change.before * whole / part, most)));
}

struct change query_change(const struct query *baseline, uint64_t before, const struct query *query,
                           uint64_t now)
{
    /* Four deviations, because a screen makes hundreds of comparisons. The relative margin is for
     * what a machine's other load does to identical work. */
    const double deviations = 4, margin = 0.1;
    enum unit unit = query_unit(query) == query_unit(baseline) ? query_unit(query) : UNIT_SHARE;
    struct change change = {query_value_in(baseline, unit, before),
                            query_value_in(query, unit, now), false};
    double mean = (change.before + change.now) / 2;
    double noise = sqrt(variance(baseline, unit, mean) + variance(query, unit, mean));
    double usual = unit == UNIT_PERCENT && baseline->profile == query->profile
                       ? nearest_usual(baseline, query, change)
                       : change.before;
    change.significant = query->summary.duration + query->profile->meta.timeless > 0 &&
                         fabs(change.now - usual) > MAX(deviations * noise, margin * mean);
    return change;
}
