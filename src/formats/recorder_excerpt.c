/* The recording as an export: the part of a profile that a query selects. */
#include "context.h"
#include "output.h"
#include "recorder.h"
#include "stacktop/query/usage.h"
#include "writers.h"

/* The stack that the selection shows of a sample. Inlined calls stay with their frames. */
static uint32_t shown_stack(struct query *query, const struct sample *sample, struct profile *into)
{
    const struct profile *profile = query_profile(query);
    size_t count;
    const struct call_step *steps = query_steps(query, sample, &count);
    uint32_t stack = 0;
    for (size_t i = 0, depth = 0; i < count; i++)
        if (!step_continues_frame(profile, steps, i) && depth++ < PROFILE_MAX_DEPTH)
            stack = profile_stack(into, stack, steps[i].frame);
    return stack;
}

/* The profile's totals are those of the whole run, so an excerpt counts its own. */
static void count_sample(struct profile_health *health, const struct sample *sample)
{
    if (sample->state == STATE_LOST) {
        health->lost += sample->count;
    } else if (sample->state == STATE_RUNNING) {
        health->samples += sample->count;
        health->stops[sample->stop] += sample->count;
    }
}

static struct run_facts facts_of(const struct export_job *job, const struct extent *extent,
                                 bool whole)
{
    struct profile *profile = query_profile(job->query);
    struct run_facts facts = {extent->from, extent->to, profile->meta, profile->health};
    if (extent->first < extent->end) /* a range leaves its own start out */
        facts.origin = MIN(facts.origin, profile_sample(profile, extent->first)->time - 1);
    facts.meta.start = extent->from;
    facts.meta.measure = query_selection(job->query)->measure;
    facts.meta.event = query_selection(job->query)->event;
    facts.meta.start_realtime = extent->realtime;
    if (!whole) {
        facts.health.samples = facts.health.lost = facts.health.dropped = 0;
        memset(facts.health.stops, 0, sizeof facts.health.stops);
    }
    if (*query_describe(job->query)) {
        AUTO_FREE char *target = mem_printf("%s (%s)", profile_text(profile, profile->meta.target),
                                            query_describe(job->query));
        facts.meta.target = profile_string(profile, target);
    }
    return facts;
}

bool recording_write(const struct export_job *job, FILE *out, struct error *error)
{
    (void)error;
    struct profile *profile = query_profile(job->query);
    struct extent extent = extent_of(job->query);
    bool narrowed = *query_describe(job->query);
    bool whole = !narrowed && extent.from <= profile->meta.start && extent.to >= profile->now;
    struct run_facts facts = facts_of(job, &extent, whole);
    AUTO_BUFFER struct buffer bytes = {0};
    struct recorder *recorder = recorder_create(profile, job->with_args, &bytes);
    struct profile *shown = profile_create();
    recorder->excerpt = &facts;
    recorder->stack_source = narrowed ? shown : profile;
    for (size_t i = extent.first; i < extent.end; i++) {
        struct sample sample = *profile_sample(profile, i);
        if (narrowed && sample.state == STATE_ON_CPU) {
            if (!query_in_scope(job->query, &sample))
                continue;
        } else if (narrowed && sample.state != STATE_LOST) {
            if (!query_node(job->query, &sample))
                continue;
            sample.stack = shown_stack(job->query, &sample, shown);
        }
        if (!whole)
            count_sample(&facts.health, &sample);
        recorder_add(recorder, &sample, profile_detail(profile, i));
        output_drain_if_full(&bytes, out);
    }
    recorder_finish(recorder);
    output_drain(&bytes, out);
    recorder_destroy(recorder);
    profile_destroy(shown);
    return true;
}
