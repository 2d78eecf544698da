#include "series.h"

#include <math.h>

/* Chernoff's bound on a Poisson tail, against the chance of a false alarm in one row of ten
 * thousand. The busiest of many spans is far above the mean by chance alone. */
bool noise_is_exceeded(double count, double expected, double spans)
{
    const double false_alarms = 1e-4;
    return count > expected && expected > 0 &&
           count * log(count / expected) - count + expected > log(MAX(spans, 1) / false_alarms);
}

bool weight_is_burst(double peak, double mean)
{
    return peak >= 4 * mean && peak - mean >= (double)PEAK_SPAN / 8;
}

static void add_to_bucket(struct series *series, uint64_t slot, uint64_t weight)
{
    for (; slot >> series->shift >= SERIES_BUCKETS; series->shift++)
        for (size_t i = 0; i < SERIES_BUCKETS; i++)
            series->buckets[i] =
                i < SERIES_BUCKETS / 2 ? series->buckets[2 * i] + series->buckets[2 * i + 1] : 0;
    series->buckets[slot >> series->shift] += (float)weight;
}

void series_add_wait(struct series *series, uint64_t end, uint64_t length)
{
    while (length) {
        uint64_t slot = (end - 1) / SLOT;
        uint64_t start = (slot >> series->shift << series->shift) * SLOT;
        uint64_t part = start ? MIN(length, end - start) : length;
        add_to_bucket(series, slot, part);
        end = start;
        length -= part;
    }
}

static struct evidence recent_span(const struct series *series)
{
    struct evidence span = {0};
    for (size_t i = 0; i < SLOTS_PER_SPAN; i++) {
        span.weight += series->recent[i].weight;
        span.count += series->recent[i].count;
    }
    return span;
}

static bool is_near_peak(const struct series *series, struct evidence span)
{
    return (double)span.weight > MAX(2 * series->mean, (double)series->peak.weight / 4);
}

void series_add(struct series *series, uint64_t slot, uint64_t weight, struct evidence evidence)
{
    add_to_bucket(series, slot, weight);
    for (uint64_t i = MIN(slot - series->slot, SLOTS_PER_SPAN); i-- > 0;)
        series->recent[(slot - i) % SLOTS_PER_SPAN] = (struct evidence){0};
    struct evidence span = recent_span(series);
    if (!is_near_peak(series, span)) {
        series->run = span.weight;
        series->run_has_peak = false;
    }
    series->slot = slot;
    series->recent[slot % SLOTS_PER_SPAN].weight += evidence.weight;
    series->recent[slot % SLOTS_PER_SPAN].count += evidence.count;
    series->count += evidence.count;
    series->run += evidence.weight;
    if (span.weight + evidence.weight > series->peak.weight) {
        series->peak = recent_span(series);
        series->peak_slot = slot;
        series->run_has_peak = true;
    }
    if (series->run_has_peak)
        series->peak_run = series->run;
}

struct peak series_peak(const struct series *series, const struct query *query)
{
    const struct selection *selection = query_selection(query);
    uint64_t exact_from = MAX(selection->from, evidence_from(query_profile(query)));
    uint64_t duration = query_summary(query)->duration;
    double spans =
        (double)profile_sampled_time(query_profile(query), exact_from, selection->to, false) /
        PEAK_SPAN;
    double weight = (double)series->peak.weight;
    if (spans < 2 || selection->measure != MEASURE_CPU || weight < 1.2 * series->mean ||
        !noise_is_exceeded((double)series->peak.count, (double)series->count / spans, spans))
        return (struct peak){0};
    struct peak peak = {query_value(query, series->peak.weight) * (double)duration / PEAK_SPAN,
                        selection->from + (series->peak_slot + 1) * SLOT};
    /* Its CPU time, spread over as many cores as it used. */
    if (query_unit(query) == UNIT_PERCENT && weight_is_burst(weight, series->mean))
        peak.burst = (uint64_t)((double)series->peak_run / MAX(weight / PEAK_SPAN, 1));
    return peak;
}

/* Weight between two offsets into the range, taking each bucket as even. */
static double weight_between(const struct series *series, double from, double to, double length)
{
    double width = (double)(SLOT << series->shift), weight = 0;
    for (size_t i = (size_t)(from / width); i < SERIES_BUCKETS && (double)i * width < to; i++) {
        double start = (double)i * width, end = MIN(start + width, length);
        weight += series->buckets[i] * (MIN(to, end) - MAX(from, start)) / (end - start);
    }
    return weight;
}

void series_history(const struct series *series, const struct query *query, double *values,
                    size_t count)
{
    const struct selection *selection = query_selection(query);
    double length = (double)(selection->to - selection->from), part = length / (double)count;
    double per_weight = query_value(query, 1) * (double)query_summary(query)->duration;
    for (size_t i = 0; i < count; i++) {
        double from = (double)i * part, to = MIN(from + part, length);
        values[i] = part > 0 ? weight_between(series, from, to, length) * per_weight / part : 0;
    }
}
