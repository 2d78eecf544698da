/* How well the profiler itself is doing: Health in figures, and Missing in causes and remedies. */
#include "app.h"

#include "stacktop/query/gaps.h"

static struct words count_of(uint64_t count)
{
    return words_count((double)count);
}

static void add_totals(struct pane *pane, const struct profile_health *health)
{
    page_add(pane, ROLE_HEADING, " SINCE THE START");
    page_add(
        pane, ROLE_TEXT, " samples %s   lost %s (%s by stacktop)   shortened %s   throttled %s",
        count_of(health->samples).text, count_of(health->lost).text, count_of(health->dropped).text,
        count_of(health->shortened).text, count_of(health->throttled).text);
    page_add(pane, ROLE_TEXT,
             " cost per sample: mean %.1f us   median %.1f us   min %.1f us   max %.0f us",
             (double)health->cost_mean / MICROSECOND, (double)health->cost_median / MICROSECOND,
             (double)health->cost_min / MICROSECOND, (double)health->cost_max / MICROSECOND);
    page_add(pane, ROLE_TEXT,
             " own cpu %s   frames per stack %.1f   stack copy %u KiB   rings %lu KiB",
             words_duration(health->own_cpu).text,
             (double)health->frames / (double)MAX(health->samples, 1), health->stack_size / 1024,
             (unsigned long)(health->ring_bytes / 1024));
}

static void add_stops(struct pane *pane, const struct profile_health *health)
{
    uint64_t walks = 0;
    for (int stop = 0; stop < STOP_COUNT; stop++)
        walks += health->stops[stop];
    page_add(pane, ROLE_HEADING, " %7s %8s  WHY THE WALK ENDED", "SHARE", "STACKS");
    for (int stop = 0; stop < STOP_COUNT; stop++)
        if (health->stops[stop])
            page_add(pane, stop == STOP_WHOLE ? ROLE_GOOD : ROLE_WARNING, " %7s %8s  %s",
                     words_share(health->stops[stop], walks).text,
                     count_of(health->stops[stop]).text, stop_name(stop));
}

static void build_health(struct app *app, struct pane *pane)
{
    const struct profile_health *health = &app->profile->health;
    page_clear(pane);
    add_totals(pane, health);
    page_add(pane, ROLE_TEXT, " ");
    add_stops(pane, health);
    page_add(pane, ROLE_TEXT, " ");
    page_add(pane, ROLE_HEADING, " %7s %8s %8s %10s %8s %10s", "CPU", "RECORDS", "BYTES",
             "PEAK FILL", "LOST", "THROTTLED");
    ARRAY_EACH (cpu, &health->cpus)
        page_add(pane, cpu->lost || cpu->throttled ? ROLE_WARNING : ROLE_TEXT,
                 " %7u %8s %8s %9u%% %8s %10s", cpu->cpu, count_of(cpu->records).text,
                 count_of(cpu->bytes).text, cpu->peak_fill, count_of(cpu->lost).text,
                 count_of(cpu->throttled).text);
}

static void build_missing(struct app *app, struct pane *pane)
{
    static const char indent[] = "         ";
    struct gaps gaps = gaps_find(app->query);
    page_clear(pane);
    if (app->status->failure)
        page_wrap(pane, ROLE_BAD, indent, app->status->failure);
    ARRAY_EACH (gap, &gaps.list) {
        AUTO_FREE char *lead =
            mem_printf("%7s  ", gap->whole ? words_share(gap->part, gap->whole).text : "note");
        page_wrap(pane, ROLE_WARNING, lead, gap->text);
        page_wrap(pane, ROLE_TEXT, indent, gap->remedy);
    }
    if (!pane->lines.count)
        page_wrap(pane, ROLE_GOOD, indent, "Nothing is missing from this window.");
    if (app->profile->health.slowdown_percent > 0) {
        page_add(pane, ROLE_TEXT, " ");
        page_add(pane, ROLE_DIM, "%sSampling slows the target by about %.1f%% (an estimate).",
                 indent, app->profile->health.slowdown_percent);
    }
    gaps_deinit(&gaps);
}

static const char *const missing_modes[] = {"  SHARE  WHAT IS MISSING, AND THE FIX", NULL};

const struct view health_view = {"Health", ACTION_HEALTH, .build = build_health, .draw = page_draw};
const struct view missing_view = {"Missing", ACTION_MISSING, missing_modes, .build = build_missing,
                                  .draw = page_draw};
