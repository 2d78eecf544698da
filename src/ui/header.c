/* The top lines: what is being profiled, how far it can be trusted, its history, and the tabs. */
#include "app.h"

#define STRIP_SPAN (60 * SECOND)

static void draw_state(const struct app *app, struct pen *pen)
{
    const struct session_status *status = app->status;
    if (status->failure)
        pen_text(pen, ROLE_BAD, "FAILED");
    else if (status->source == SOURCE_FILE && !status->ended)
        pen_printf(pen, ROLE_WARNING, "LOADING %.0f%%", status->progress * 100);
    else if (status->source == SOURCE_FILE)
        pen_text(pen, ROLE_GOOD, "FILE");
    else if (status->ended && status->exit_status >= 0)
        pen_printf(pen, ROLE_WARNING, "EXITED %d", status->exit_status);
    else if (status->ended)
        pen_text(pen, ROLE_WARNING, "ENDED");
    else if (status->state != SESSION_RUNNING)
        pen_text(pen, ROLE_WARNING, "STOPPED");
    else if (app->frozen)
        pen_text(pen, ROLE_WARNING, "FROZEN");
    else if (status->awaiting)
        pen_text(pen, ROLE_WARNING, "NO MATCH YET");
    else
        pen_text(pen, ROLE_GOOD, status->source == SOURCE_STREAM ? "STREAM" : "RUNNING");
}

static char *describe_total(const struct app *app)
{
    const struct query_summary *summary = query_summary(app->query);
    double value = query_value(app->query, summary->total);
    const char *measure = words_measure(app->query);
    if (query_unit(app->query) == UNIT_SHARE)
        return mem_printf("total %s", words_count((double)summary->samples).text);
    if (query_unit(app->query) == UNIT_PER_SECOND)
        return mem_printf("%s %s, %s/s", measure, words_count((double)summary->total).text,
                          words_value(UNIT_PER_SECOND, value).text);
    if (app->selection.measure != MEASURE_CPU || !app->profile->meta.cpu_count)
        return mem_printf("%s %.0f%%", measure, value);
    return mem_printf("cpu %.*f%% of %lu%%", value < 9.95, value,
                      app->profile->meta.cpu_count * 100UL);
}

static void draw_target(const struct app *app)
{
    const struct profile *profile = app->profile;
    struct pen pen = pen_at(&app->terminal, 0);
    AUTO_FREE char *total = describe_total(app);
    AUTO_FREE char *part = *query_describe(app->query) ? mem_printf("these: %s", total) : NULL;
    pen_right(&pen, part ? ROLE_WARNING : ROLE_TASK, part ? part : total);
    pen_text(&pen, ROLE_TITLE, "stacktop  ");
    int end = pen.end;
    pen.end = MIN(end, MAX(pen.column + 8, end - 28));
    pen_text(&pen, ROLE_TASK, profile_text(profile, profile->meta.target));
    pen.end = end;
    pen_text(&pen, ROLE_TEXT, "  ");
    draw_state(app, &pen);
    pen_printf(&pen, ROLE_TEXT, "  %s", window_describe(app).text);
    bool lowered = profile->health.full_rate > profile->meta.rate;
    if (profile->meta.rate && pen.end - pen.column >= 9)
        pen_printf(&pen, lowered ? ROLE_WARNING : ROLE_DIM, "  %u Hz%s", profile->meta.rate,
                   lowered ? "↓" : "");
}

static bool is_mostly_waiting(const struct app *app)
{
    const struct query_summary *summary = query_summary(app->query);
    return app->selection.measure == MEASURE_CPU && query_unit(app->query) == UNIT_PERCENT &&
           !*query_describe(app->query) && summary->duration > SECOND / 2 &&
           query_value(app->query, summary->total) < 20 && !app->status->awaiting &&
           ((app_is_live(app) && !app->status->ended) ||
            profile_sampled_time(app->profile, app->selection.from, app->selection.to, true));
}

static void draw_quality(const struct app *app)
{
    const struct query_summary *summary = query_summary(app->query);
    const struct profile *profile = app->profile;
    struct pen pen = pen_at(&app->terminal, 1);
    uint64_t samples = summary->samples, named = samples - summary->unnamed;
    AUTO_FREE char *hint =
        is_mostly_waiting(app)
            ? mem_printf("mostly waiting: press %s", app_key(app, ACTION_MEASURE).text)
        : profile->notes.count
            ? mem_printf("%s %zu note%s", app_key(app, ACTION_MISSING).text, profile->notes.count,
                         profile->notes.count > 1 ? "s" : "")
            : mem_printf("%s details", app_key(app, ACTION_MISSING).text);
    pen_right(&pen, is_mostly_waiting(app) || profile->notes.count ? ROLE_WARNING : ROLE_DIM, hint);
    if (samples) {
        pen_printf(&pen, summary->whole < samples * 9 / 10 ? ROLE_WARNING : ROLE_DIM,
                   "stacks %s whole  ", words_share(summary->whole, samples).text);
        pen_printf(&pen, named < samples / 2 ? ROLE_WARNING : ROLE_DIM, "names %s  ",
                   words_share(named, samples).text);
    }
    pen_printf(&pen, summary->lost ? ROLE_BAD : ROLE_DIM, "lost %s",
               summary->lost ? words_share(summary->lost, summary->lost + samples).text : "0");
    if (app_is_live(app) && app->status->state == SESSION_RUNNING)
        pen_printf(&pen, ROLE_DIM, "  own cpu %.1f%%", profile->health.own_cpu_percent);
}

static char *tab_text(const struct app *app, const struct view *view)
{
    return mem_printf(" %s %s ", app_key(app, view->action).text, view->title);
}

static void draw_tabs(const struct app *app)
{
    struct pen pen = pen_at(&app->terminal, TABS_LINE);
    if (app->pane != app->tab) {
        AUTO_FREE char *text = tab_text(app, app->pane->view);
        pen_right(&pen, ROLE_TAB, text);
    }
    for (size_t id = 0; id < VIEW_COUNT; id++) {
        AUTO_FREE char *text = app_has_tab(app, id) ? tab_text(app, app->panes[id].view) : NULL;
        if (text && pen.column + words_width(text) <= pen.end)
            pen_text(&pen, app->pane == &app->panes[id] ? ROLE_TAB : ROLE_TEXT, text);
    }
}

/* Narrowing takes the strip's place: it must never be out of sight. */
void header_draw(struct app *app)
{
    struct pen pen = pen_at(&app->terminal, STRIP_LINE);
    const char *narrowing = query_describe(app->query);
    draw_target(app);
    draw_quality(app);
    if (*narrowing) {
        AUTO_FREE char *back = mem_printf("%s back", app_key(app, ACTION_BACK).text);
        pen_right(&pen, ROLE_DIM, back);
        pen_printf(&pen, ROLE_WARNING, "all › %s", narrowing);
    } else if (!app->profile->meta.timeless) {
        chart_draw(app, STRIP_LINE, 1, STRIP_SPAN);
    }
    draw_tabs(app);
}

void header_click(struct app *app, int line, int column)
{
    if (line < STRIP_LINE)
        action_run(app, ACTION_MISSING);
    else if (line == STRIP_LINE && *query_describe(app->query))
        action_run(app, ACTION_BACK);
    else if (line == STRIP_LINE)
        chart_click(app, column, STRIP_SPAN);
    for (size_t id = 0; line == TABS_LINE && column >= 0 && id < VIEW_COUNT; id++) {
        AUTO_FREE char *text = tab_text(app, app->panes[id].view);
        column -= app_has_tab(app, id) ? words_width(text) : 0;
        if (column < 0)
            app_switch(app, &app->panes[id]);
    }
}
