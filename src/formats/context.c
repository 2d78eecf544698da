#include "context.h"

#include "stacktop/base/text.h"
#include "stacktop/query/words.h"

#include <inttypes.h>

enum { MAX_COMMANDS = 8 };

struct quantity quantity_of(const struct query *query)
{
    const struct profile *profile = query_profile(query);
    const struct selection *selection = query_selection(query);
    if (selection->measure != MEASURE_CPU)
        return (struct quantity){selection->measure == MEASURE_WALL ? "wall" : "off_cpu",
                                 "nanoseconds", true, MICROSECOND};
    if (selection->event >= profile->events.count)
        return (struct quantity){"samples", "samples", false, 1};
    const struct profile_event *event = &profile->events.items[selection->event];
    if (event->is_time)
        return (struct quantity){"cpu", "nanoseconds", true, MAX(event->period, 1)};
    return (struct quantity){profile_text(profile, event->name), profile_text(profile, event->unit),
                             false, 1};
}

struct extent extent_of(const struct query *query)
{
    const struct profile *profile = query_profile(query);
    const struct profile_meta *meta = &profile->meta;
    const struct selection *selection = query_selection(query);
    struct extent extent = {
        .from = MAX(selection->from, meta->start),
        .first = profile_seek(profile, selection->from),
        .end = profile_seek(profile, MAX(selection->from, selection->to)),
    };
    extent.to = MAX(extent.from, MIN(selection->to, profile->now));
    if (meta->start_realtime)
        extent.realtime = meta->start_realtime + (extent.from - meta->start);
    return extent;
}

/* Takes `value` over. */
static void add(struct context *context, const char *key, char *value)
{
    if (*value)
        ARRAY_PUSH(&context->items, {key, text_clean(value, strlen(value))});
    free(value);
}

static void add_times(struct context *context, const struct extent *extent, uint64_t duration)
{
    time_t seconds = (time_t)(extent->realtime / SECOND);
    struct tm parts;
    char text[64];
    if (seconds && gmtime_r(&seconds, &parts) && strftime(text, sizeof text, "%F %T UTC", &parts))
        add(context, "time", mem_strdup(text));
    if (duration)
        add(context, "duration", mem_printf("%.2f s", (double)duration / SECOND));
}

static void add_counts(struct context *context, const struct query *query)
{
    const struct profile *profile = query_profile(query);
    if (profile->meta.rate)
        add(context, "rate", mem_printf("%" PRIu32 " Hz", profile->meta.rate));
    add(context, "samples", mem_printf("%" PRIu64, query_summary(query)->samples));
    add(context, "lost", mem_printf("%" PRIu64, query_summary(query)->lost));
    if (profile->health.throttled)
        add(context, "throttled", mem_printf("%" PRIu64, profile->health.throttled));
}

static void add_commands(struct context *context, const struct profile *profile)
{
    struct buffer text = {0};
    size_t count = 0;
    ARRAY_EACH (process, &profile->processes)
        if (process->members && process->command && count++ < MAX_COMMANDS)
            buffer_printf(&text, "%s%s", text.size ? " | " : "", process->command);
    if (count > MAX_COMMANDS)
        buffer_printf(&text, " | %zu more", count - MAX_COMMANDS);
    add(context, "commands", buffer_text(&text));
}

static void add_notes(struct context *context, const struct profile *profile,
                      const struct extent *extent)
{
    struct buffer text = {0};
    if (profile->meta.folded && profile->meta.coarse_until > extent->from)
        buffer_add_text(&text, "old samples were merged and their rare stacks folded");
    ARRAY_EACH (note, &profile->notes)
        buffer_printf(&text, "%s%s", text.size ? " | " : "", profile_text(profile, note->text));
    add(context, "notes", buffer_text(&text));
}

void context_init(struct context *context, const struct export_job *job)
{
    const struct profile *profile = query_profile(job->query);
    const struct profile_meta *meta = &profile->meta;
    struct extent extent = extent_of(job->query);
    const char *target = profile_text(profile, meta->target);
    if (!*target)
        target = "profile";
    const char *measure = *words_measure(job->query) ? words_measure(job->query) : "event";
    *context = (struct context){.title = mem_printf("%s: %s profile", target, measure)};
    add(context, "target", mem_strdup(target));
    add(context, "measure", mem_strdup(measure));
    add(context, "host", mem_strdup(profile_text(profile, meta->host)));
    add_times(context, &extent, query_summary(job->query)->duration);
    if (!meta->timeless)
        add_counts(context, job->query);
    add(context, "kernel", mem_strdup(profile_text(profile, meta->kernel)));
    add(context, "machine", mem_strdup(profile_text(profile, meta->machine)));
    add(context, "selection", mem_strdup(query_describe(job->query)));
    if (job->with_args)
        add_commands(context, profile);
    add_notes(context, profile, &extent);
}

void context_deinit(struct context *context)
{
    ARRAY_EACH (item, &context->items)
        free(item->value);
    free(context->items.items);
    free(context->title);
}
