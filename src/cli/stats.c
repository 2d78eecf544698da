#include "stats.h"

#include "stacktop/base/outfile.h"

#include <jansson.h>

static json_t *count(uint64_t value)
{
    return json_integer((json_int_t)MIN(value, INT64_MAX));
}

static double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / SECOND;
}

static double microseconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / MICROSECOND;
}

/* Frames without a symbol, counted once for each sample that they are in. */
static uint64_t count_unnamed(const struct profile *profile)
{
    AUTO_FREE uint32_t *unnamed = mem_alloc(profile->stacks.count, sizeof *unnamed);
    for (size_t id = 1; id < profile->stacks.count; id++) {
        const struct profile_stack *stack = &profile->stacks.items[id];
        unnamed[id] =
            unnamed[stack->parent] +
            profile->functions.items[profile->frames.items[stack->frame].function].unnamed;
    }
    uint64_t total = 0;
    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct sample *sample = profile_sample(profile, i);
        total +=
            sample->state == STATE_RUNNING ? (uint64_t)sample->count * unnamed[sample->stack] : 0;
    }
    return total;
}

static json_t *incomplete(const struct profile_health *health)
{
    json_t *reasons = json_object();
    for (enum stop stop = STOP_WHOLE + 1; stop < STOP_COUNT; stop++)
        if (health->stops[stop])
            json_object_set_new(reasons, stop_name(stop), count(health->stops[stop]));
    return reasons;
}

static json_t *cpus(const struct profile_health *health)
{
    json_t *list = json_array();
    ARRAY_EACH (cpu, &health->cpus)
        json_array_append_new(list, json_pack("{so so so so so so so so}", "cpu", count(cpu->cpu),
                                              "records", count(cpu->records), "bytes",
                                              count(cpu->bytes), "lost", count(cpu->lost),
                                              "throttled", count(cpu->throttled),
                                              "peak_fill_percent", count(cpu->peak_fill),
                                              "count_at_start", count(cpu->count_at_start),
                                              "count_at_stop", count(cpu->count_at_stop)));
    return list;
}

static json_t *clocks(const struct profile_clocks *at)
{
    return json_pack("{sf sf sf sf}", "monotonic", seconds(at->monotonic), "monotonic_raw",
                     seconds(at->monotonic_raw), "boottime", seconds(at->boottime), "realtime",
                     seconds(at->realtime));
}

static json_t *notes(const struct profile *profile)
{
    json_t *list = json_array();
    ARRAY_EACH (note, &profile->notes)
        json_array_append_new(list, json_string(profile_text(profile, note->text)));
    return list;
}

bool stats_save(const struct profile *profile, const char *path, struct error *error)
{
    const struct profile_health *health = &profile->health;
    const struct profile_meta *meta = &profile->meta;
    const struct {
        const char *key;
        json_t *value;
    } fields[] = {
        {"samples", count(health->samples)},
        {"lost", count(health->lost)},
        {"dropped", count(health->dropped)},
        {"shortened", count(health->shortened)},
        {"throttled", count(health->throttled)},
        {"complete", count(health->stops[STOP_WHOLE])},
        {"incomplete", incomplete(health)},
        {"frames", count(health->frames)},
        {"unnamed_frames", count(count_unnamed(profile))},
        {"unmapped_pids", count(health->unmapped_pids)},
        {"seconds", json_real(seconds(profile_sampled_time(profile, 0, profile->now, false)))},
        {"rate", count(meta->rate)},
        {"full_rate", count(health->full_rate)},
        {"stack_size", count(health->stack_size)},
        {"ring_bytes", count(health->ring_bytes)},
        {"self_cpu_seconds", json_real(seconds(health->own_cpu))},
        {"cost_us",
         json_pack("{sf sf sf sf}", "mean", microseconds(health->cost_mean), "median",
                   microseconds(health->cost_median), "min", microseconds(health->cost_min), "max",
                   microseconds(health->cost_max))},
        {"cpus", cpus(health)},
        {"clocks", json_pack("{so so}", "start", clocks(&meta->clocks_at_start), "stop",
                             clocks(&meta->clocks_at_stop))},
        {"notes", notes(profile)},
    };
    json_t *root = json_object();
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        json_object_set_new(root, fields[i].key, fields[i].value);
    struct outfile *file = outfile_open(path, 0666, error);
    if (file) {
        json_dumpf(root, outfile_stream(file), JSON_INDENT(2) | JSON_REAL_PRECISION(16));
        fputc('\n', outfile_stream(file));
    }
    json_decref(root);
    return file && outfile_commit(file, error);
}
