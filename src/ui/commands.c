/* Actions on the session, and on which view is shown. */
#include "app.h"

bool app_is_live(const struct app *app)
{
    return app->status->source == SOURCE_ATTACHED || app->status->source == SOURCE_LAUNCHED;
}

void app_toggle_sampling(struct app *app, enum action action)
{
    struct error error;
    if (app->status->source == SOURCE_STREAM && !app->status->ended) {
        window_freeze(app, action);
        return;
    }
    if (!app_is_live(app) || app->status->ended) {
        app_say(app, ROLE_WARNING, "There is nothing more to sample.");
        return;
    }
    if (!(app->status->state == SESSION_RUNNING ? session_stop : session_start)(app->session,
                                                                                &error))
        app_say(app, ROLE_BAD, "%s", error.text);
    app->frozen = false;
    app->now = app->profile->now;
}

bool app_has_tab(const struct app *app, enum view_id id)
{
    if (id == VIEW_OUTPUT)
        return app->status->source == SOURCE_LAUNCHED;
    if (id == VIEW_BRANCHES) {
        const struct profile *profile = app->profile;
        return profile->details.count &&
               profile->details.items[profile->details.count - 1].branch_count;
    }
    return id < VIEW_CALLERS;
}

void app_want_lines(struct app *app)
{
    struct namer *namer = session_namer(app->session);
    if (namer)
        namer_want_all_lines(namer,
                             app->selection.inlined || app->panes[VIEW_FUNCTIONS].mode == BY_FILE);
}

void app_switch(struct app *app, struct pane *pane)
{
    app->pane = pane;
    if (pane < &app->panes[VIEW_CALLERS])
        app->tab = pane;
    app->hold_until = 0;
}

static bool take_subject(struct app *app, struct pane *pane)
{
    struct subject subject = list_subject(app);
    if (!subject.function || subject.scope.process || subject.scope.pool) {
        app_say(app, ROLE_WARNING, "Move to a function first.");
        return false;
    }
    if (pane == app->pane && subject.key == pane->subject.key) {
        app_switch(app, app->tab);
        return false;
    }
    pane->subject = subject;
    pane->cursor_key = pane->top = pane->mode = 0;
    return true;
}

void app_show(struct app *app, enum action action)
{
    struct pane *pane = app->panes;
    while (pane->view->action != action)
        pane++;
    if (action == ACTION_CALLERS || action == ACTION_SOURCE) {
        if (take_subject(app, pane))
            app_switch(app, pane);
    } else {
        app_switch(app, pane == app->pane ? app->tab : pane);
    }
}

void app_step_view(struct app *app, enum action action)
{
    size_t id = (size_t)(app->tab - app->panes);
    do
        id = (id + (action == ACTION_NEXT_VIEW ? 1 : VIEW_COUNT - 1)) % VIEW_COUNT;
    while (!app_has_tab(app, id));
    app_switch(app, &app->panes[id]);
}

void app_next_mode(struct app *app, enum action action)
{
    (void)action;
    struct pane *pane = app->pane;
    if (!pane->view->modes)
        return;
    pane->mode = pane->view->modes[pane->mode + 1] ? pane->mode + 1 : 0;
    pane->cursor_key = pane->top = app->hold_until = 0;
    app_want_lines(app);
}

void app_invert(struct app *app, enum action action)
{
    if (app->pane != &app->panes[VIEW_FLAME])
        app_switch(app, &app->panes[VIEW_TREE]);
    app_next_mode(app, action);
}

void app_next_theme(struct app *app, enum action action)
{
    (void)action;
    struct ui_config *config = app->options->config;
    config->theme = (config->theme + 1) % config->themes.count;
    bool shown = terminal_use_theme(&app->terminal, config);
    app_say(app, ROLE_TEXT, "Theme: %s%s", config->themes.items[config->theme].name,
            shown ? "" : " (needs more colours than there are here)");
}

void app_redraw(struct app *app, enum action action)
{
    (void)app;
    (void)action;
    clearok(curscr, true);
}

void app_quit(struct app *app, enum action action)
{
    (void)action;
    app->quit = true;
}

static bool has_waits(const struct profile *profile)
{
    ARRAY_EACH (period, &profile->periods)
        if (period->waits)
            return true;
    return false;
}

/* Context switches stay on once they are on, so that going round again shows the same window. */
void app_next_measure(struct app *app, enum action action)
{
    (void)action;
    struct error error;
    if (!app->status->waits && app_is_live(app) && !app->status->ended) {
        if (!session_measure_waits(app->session, true, &error)) {
            app_say(app, ROLE_BAD, "%s", error.text);
            return;
        }
    } else if (!app->status->waits && !has_waits(app->profile)) {
        app_say(app, ROLE_WARNING, "Waiting was not measured. Record with --wall or --off-cpu.");
        return;
    }
    app->selection.measure = (app->selection.measure + 1) % (MEASURE_WALL + 1);
    if (app->selection.measure != MEASURE_CPU &&
        !profile_sampled_time(app->profile, app->selection.from, app->selection.to, true)) {
        app->anchor = 0;
        app->frozen = false;
    }
    app->selection.event = 0;
    app->has_measure = true;
    app->hold_until = 0;
}

void app_next_event(struct app *app, enum action action)
{
    (void)action;
    if (app->profile->events.count < 2) {
        app_say(app, ROLE_WARNING, "There is only one event. Give -e once for each.");
        return;
    }
    app->selection.event = (uint8_t)((app->selection.event + 1U) % app->profile->events.count);
    app->selection.measure = MEASURE_CPU;
    app->has_measure = true;
    app->hold_until = 0;
}
