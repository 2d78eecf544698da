#include "schedule.h"

/* Triggers look at the last second, twice a second. */
#define WATCH_WINDOW SECOND
#define WATCH_STEP (SECOND / 2)
/* In a target that is all but idle, one sample is a large share. */
enum { MIN_FUNCTION_SAMPLES = 5 };

static uint64_t earlier(uint64_t time, uint64_t by)
{
    return time - MIN(time, by);
}

/* Passes over whole steps that lie before the next sample, so that a gap costs nothing. */
static void skip_gap(struct schedule *schedule, uint64_t step, uint64_t look_back)
{
    const struct profile *profile = schedule->profile;
    size_t next = profile_seek(profile, earlier(schedule->position, look_back));
    uint64_t until =
        next < profile->sample_count ? profile_sample(profile, next)->time : profile->now;
    until = MIN(until, profile->now);
    if (until > schedule->position + 2 * step)
        schedule->position += ((until - schedule->position - 1) / step - 1) * step;
}

static bool next_rotation(struct schedule *schedule, bool at_end, struct stretch *stretch)
{
    const struct profile *profile = schedule->profile;
    uint64_t interval = schedule->options->rotate;
    for (;;) {
        skip_gap(schedule, interval, 0);
        uint64_t from = schedule->position, to = MIN(from + interval, profile->now);
        if (to <= from || (to - from < interval && !at_end))
            return false;
        schedule->position = to;
        *stretch = (struct stretch){from, to, from};
        /* A sliver at the end that has no samples would only push a real file out. */
        if (profile_seek(profile, from) < profile_seek(profile, to) ||
            (to - from == interval && profile_sampled_time(profile, from, to, false)))
            return true;
    }
}

static bool function_is_named(const struct profile *profile, uint32_t id, uint32_t name)
{
    return profile->functions.items[id].name == name || profile->functions.items[id].brief == name;
}

static bool stack_has_function(const struct profile *profile, uint32_t stack, uint32_t name)
{
    for (; stack; stack = profile->stacks.items[stack].parent) {
        const struct profile_frame *frame =
            &profile->frames.items[profile->stacks.items[stack].frame];
        if (function_is_named(profile, frame->function, name))
            return true;
        for (uint32_t i = 1; i < frame->spot_count; i++)
            if (function_is_named(profile, profile->spots.items[frame->first_spot + i].function,
                                  name))
                return true;
    }
    return false;
}

struct reading {
    double cpu, share; /* percent */
};

static struct reading take_reading(const struct schedule *schedule, uint64_t to)
{
    struct profile *profile = schedule->profile;
    const char *function = schedule->options->trigger_function;
    uint32_t name = function ? profile_string(profile, function) : 0;
    uint64_t from = earlier(to, WATCH_WINDOW), total = 0, within = 0, samples_within = 0;
    for (size_t i = profile_seek(profile, from), end = profile_seek(profile, to); i < end; i++) {
        const struct sample *sample = profile_sample(profile, i);
        if (sample->state != STATE_RUNNING || sample->event)
            continue;
        total += sample->weight;
        if (name && stack_has_function(profile, sample->stack, name)) {
            within += sample->weight;
            samples_within += sample->count;
        }
    }
    uint64_t sampled = profile_sampled_time(profile, from, to, false);
    return (struct reading){
        .cpu = sampled >= WATCH_STEP ? 100.0 * (double)total / (double)sampled : 0,
        .share = samples_within >= MIN_FUNCTION_SAMPLES && total
                     ? 100.0 * (double)within / (double)total
                     : 0,
    };
}

/* One that comes while another is pending lies within the stretch that is about to be saved. */
static void trigger(struct schedule *schedule, uint64_t time, const char *reason)
{
    const struct saver_options *options = schedule->options;
    struct stretch *stretch = &schedule->triggered;
    if (schedule->pending)
        return;
    *stretch = (struct stretch){MAX(earlier(time, options->flight), schedule->profile->origin),
                                time + options->flight_after, time};
    snprintf(stretch->reason, sizeof stretch->reason, "%s", reason);
    schedule->pending = true;
}

/* A condition triggers when it begins, and not again until it has ended. */
static void watch(struct schedule *schedule, uint64_t time)
{
    const struct saver_options *options = schedule->options;
    if (options->trigger_cpu <= 0 && !options->trigger_function)
        return;
    struct reading reading = take_reading(schedule, time);
    bool cpu_high = options->trigger_cpu > 0 && reading.cpu > options->trigger_cpu;
    bool function_high = options->trigger_function && reading.share > options->trigger_share;
    AUTO_FREE char *reason = NULL;
    if (function_high && !schedule->function_high)
        reason =
            mem_printf("%.100s at %.0f%% of the samples", options->trigger_function, reading.share);
    else if (cpu_high && !schedule->cpu_high)
        reason = mem_printf("CPU at %.0f%%", reading.cpu);
    if (reason)
        trigger(schedule, time, reason);
    schedule->cpu_high = cpu_high;
    schedule->function_high = function_high;
}

static bool next_flight(struct schedule *schedule, bool at_end, struct stretch *stretch)
{
    const struct profile *profile = schedule->profile;
    while (!schedule->pending || schedule->position + WATCH_STEP <= schedule->triggered.to) {
        if (!schedule->pending)
            skip_gap(schedule, WATCH_STEP, WATCH_WINDOW);
        if (schedule->position + WATCH_STEP > profile->now)
            break;
        schedule->position += WATCH_STEP;
        watch(schedule, schedule->position);
    }
    /* A signal that comes while a trigger is pending gets its own files after those. */
    if (schedule->signalled && !schedule->pending) {
        schedule->signalled = false;
        trigger(schedule, profile->now, "SIGUSR1");
    }
    if (!schedule->pending || (profile->now < schedule->triggered.to && !at_end))
        return false;
    *stretch = schedule->triggered;
    stretch->to = MIN(stretch->to, profile->now);
    schedule->pending = false;
    return true;
}

bool schedule_next(struct schedule *schedule, bool at_end, struct stretch *stretch)
{
    const struct profile *profile = schedule->profile;
    if (!schedule->started) {
        if (!profile->periods.count)
            return false;
        schedule->started = true;
        schedule->position = profile->origin;
    }
    return schedule->options->rotate ? next_rotation(schedule, at_end, stretch)
                                     : next_flight(schedule, at_end, stretch);
}

uint64_t schedule_horizon(const struct schedule *schedule)
{
    if (schedule->options->rotate)
        return schedule->position;
    uint64_t horizon = earlier(schedule->position, MAX(schedule->options->flight, WATCH_WINDOW));
    return schedule->pending ? MIN(horizon, schedule->triggered.from) : horizon;
}
