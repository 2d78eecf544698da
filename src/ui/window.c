/* The window of time that every view shows, and the baseline that it is compared with. */
#include "app.h"

static uint64_t start_of(const struct app *app)
{
    return MAX(app->profile->origin, app->profile->meta.start);
}

/* Waiting is known only from when it was first measured. */
static uint64_t first_waits(const struct profile *profile)
{
    ARRAY_EACH (period, &profile->periods)
        if (period->waits)
            return period->from;
    return 0;
}

static bool has_marked_baseline(const struct app *app)
{
    return app->baseline && app->baseline != app->options->baseline;
}

void window_apply(struct app *app)
{
    struct selection *selection = &app->selection;
    const struct profile *profile = app->profile;
    if (app->anchor >= app->now || app->anchor <= profile->origin)
        app->anchor = 0;
    uint64_t to = app->anchor ? app->anchor : app->now, from = profile->origin;
    if (app->window && !profile->meta.timeless)
        from = MAX(from, to - MIN(to, app->window));
    if (selection->measure != MEASURE_CPU)
        from = MAX(from, first_waits(profile));
    /* What follows a baseline is compared without the baseline's own samples. */
    if (has_marked_baseline(app) && to > app->baseline_to)
        from = MAX(from, app->baseline_to);
    selection->from = MIN(from, to);
    selection->to = to;
    query_align(profile, selection);
}

void window_note_scan(struct app *app)
{
    enum { PARTS = 500 };
    uint64_t to = app->selection.to, from = MAX(app->selection.from, start_of(app));
    app->scan.until = to + (to - MIN(from, to)) / PARTS;
    app->scan.epoch = app->profile->epoch;
}

bool window_scan_holds(const struct app *app)
{
    return app->selection.to < app->scan.until && app->scan.epoch == app->profile->epoch;
}

struct words window_describe(const struct app *app)
{
    struct words words = {"all"};
    const struct selection *selection = &app->selection;
    if (app->profile->meta.timeless)
        return words;
    uint64_t length = selection->to - MIN(selection->to, MAX(selection->from, start_of(app)));
    if (app->anchor)
        snprintf(words.text, sizeof words.text, "%.16s, %.16s ago", words_duration(length).text,
                 words_duration(app->now - app->anchor).text);
    else
        snprintf(words.text, sizeof words.text, "%s %.16s",
                 app->window || selection->from > start_of(app) ? "last" : "all",
                 words_duration(length).text);
    return words;
}

static bool has_times(struct app *app)
{
    if (app->profile->meta.timeless)
        app_say(app, ROLE_WARNING, "Folded stacks have no times.");
    app->hold_until = 0;
    return !app->profile->meta.timeless;
}

void window_freeze(struct app *app, enum action action)
{
    (void)action;
    app->frozen = !app->frozen;
    if (!app->frozen)
        app->now = app->profile->now;
}

void window_resize(struct app *app, enum action action)
{
    static const uint64_t lengths[] = {
        100 * MILLISECOND, 500 * MILLISECOND, SECOND,      2 * SECOND,   5 * SECOND,
        10 * SECOND,       30 * SECOND,       60 * SECOND, 300 * SECOND, 600 * SECOND};
    if (!has_times(app))
        return;
    uint64_t run = app->now - MIN(app->now, start_of(app));
    uint64_t shorter = lengths[0], longer = 0, present = app->window ? app->window : run;
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        shorter = lengths[i] < present ? lengths[i] : shorter;
        longer = lengths[i] > present && !longer ? lengths[i] : longer;
    }
    if (app->status->ended && longer >= run)
        longer = 0;
    app->window = action == ACTION_SHORTER ? shorter : app->window ? longer : SECOND;
    app->anchor = app->window ? app->anchor : 0;
    app_say(app, ROLE_TEXT, "Window: %s",
            app->window ? words_duration(app->window).text : "everything");
}

/* A window of everything cannot move, so it shrinks first. */
static bool make_movable(struct app *app)
{
    if (!has_times(app))
        return false;
    if (!app->window)
        app->window = MIN(10 * SECOND, MAX((app->now - start_of(app)) / 4, PEAK_SPAN));
    return true;
}

static void end_at(struct app *app, uint64_t time)
{
    uint64_t start = app->selection.measure == MEASURE_CPU ? 0 : first_waits(app->profile);
    app->anchor = MAX(time, MAX(start, start_of(app)) + app->window);
}

void window_move(struct app *app, enum action action)
{
    if (!make_movable(app))
        return;
    uint64_t to = app->anchor ? app->anchor : app->now, step = app->window / 2;
    end_at(app, action == ACTION_LATER ? to + step : to - MIN(to, step));
}

void window_center(struct app *app, uint64_t time)
{
    if (make_movable(app))
        end_at(app, time + app->window / 2);
}

void window_update_baseline(struct app *app)
{
    struct query *baseline = app->baseline ? app->baseline : app->set_aside;
    if (!baseline)
        return;
    struct error error;
    struct selection before = app->selection;
    before.from = app->baseline_from;
    before.to = app->baseline_to;
    query_align(query_profile(baseline), &before);
    bool matches = query_update_baseline(baseline, app->profile, before, &error);
    if (!matches && app->baseline)
        app_say(app, ROLE_WARNING, "Nothing is compared: %s.", error.text);
    app->baseline = matches ? baseline : NULL;
    app->set_aside = matches ? NULL : baseline;
}

void window_drop_baseline(struct app *app)
{
    struct query *baseline = app->baseline ? app->baseline : app->set_aside;
    if (baseline != app->options->baseline)
        query_destroy(baseline);
    app->baseline = app->set_aside = NULL;
}

void window_mark_baseline(struct app *app, enum action action)
{
    if (app->baseline) {
        window_drop_baseline(app);
        app_say(app, ROLE_TEXT, "The baseline is dropped.");
    } else if (has_times(app)) {
        window_drop_baseline(app);
        app->baseline = query_fork(app->query);
        app->baseline_from = app->selection.from;
        app->baseline_to = app->selection.to;
        app_say(app, ROLE_TEXT, "This window is the baseline. %s; %s drops it.",
                app->status->state == SESSION_RUNNING ? "What follows is compared with it"
                                                      : "Move the window to compare",
                app_key(app, action).text);
    }
    for (size_t id = 0; id < VIEW_COUNT; id++)
        app->panes[id].sort = COLUMN_CHANGE;
    app->hold_until = 0;
}
