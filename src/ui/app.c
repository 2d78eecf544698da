/* The loop. It sleeps until a key, the session or the next refresh; with sampling off there is no
 * next refresh, and it wakes only to look for a JIT map that is missing. */
#include "app.h"

#include "stacktop/base/text.h"

#include <poll.h>

#define DEFAULT_WINDOW (10 * SECOND)
#define FIRST_INTERVAL (125 * MILLISECOND)
#define MESSAGE_TIME (5 * SECOND)
#define JIT_MAP_INTERVAL (2 * SECOND)
#define NEVER UINT64_MAX

static const struct view *const views[VIEW_COUNT] = {
    [VIEW_TREE] = &tree_view,         [VIEW_FUNCTIONS] = &functions_view,
    [VIEW_FLAME] = &flame_view,       [VIEW_TASKS] = &tasks_view,
    [VIEW_TIMELINE] = &timeline_view, [VIEW_HEALTH] = &health_view,
    [VIEW_OUTPUT] = &output_view,     [VIEW_BRANCHES] = &branches_view,
    [VIEW_CALLERS] = &callers_view,   [VIEW_SOURCE] = &source_view,
    [VIEW_MISSING] = &missing_view,   [VIEW_HELP] = &help_view,
};

void app_say(struct app *app, enum role role, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(app->message, sizeof app->message, format, args);
    va_end(args);
    AUTO_FREE char *clean = text_clean(app->message, strlen(app->message));
    snprintf(app->message, sizeof app->message, "%s", clean);
    app->message_role = role;
    app->message_until = role == ROLE_BAD ? NEVER : clock_now() + MESSAGE_TIME;
}

struct words app_key(const struct app *app, enum action action)
{
    AUTO_BUFFER struct buffer name = {0};
    struct words words;
    keymap_describe(&app->options->config->keys, action, 1, &name);
    snprintf(words.text, sizeof words.text, "%s", buffer_text(&name));
    return words;
}

static void update_queries(struct app *app)
{
    if (!app->has_measure) { /* a file tells only once it is being read */
        app->selection.measure = profile_measure(app->profile);
        app->selection.event = profile_first_event(app->profile);
    }
    app->selection.keep_idle |= app->baseline && query_profile(app->baseline)->meta.timeless;
    window_apply(app);
    query_update(app->query, &app->selection);
    window_update_baseline(app);
    tracker_begin(app->tracker, app->query);
}

static void build_rows(struct app *app)
{
    app->scan.until = 0;
    app->pane->view->build(app, app->pane);
    list_settle(app, app->pane);
}

void app_rebuild(struct app *app)
{
    update_queries(app);
    build_rows(app);
}

void app_draw(struct app *app)
{
    erase();
    header_draw(app);
    app->pane->view->draw(app, app->pane);
    footer_draw(app);
    refresh();
}

static void click(struct app *app, const struct key *key)
{
    const struct view *view = app->pane->view;
    if (key->buttons & (BUTTON4_PRESSED | BUTTON5_PRESSED))
        action_run(app, key->buttons & BUTTON4_PRESSED ? ACTION_UP : ACTION_DOWN);
    else if (key->buttons & BUTTON3_PRESSED)
        action_run(app, ACTION_BACK);
    if (!(key->buttons & BUTTON1_PRESSED) || key->row >= LINES - FOOTER_LINES)
        return;
    if (key->row <= TABS_LINE) {
        header_click(app, key->row, key->column);
        return;
    }
    if (view->click && view->click(app, key->row, key->column))
        return;
    size_t index = app->pane->top + (size_t)(key->row - list_first_line(app->pane));
    if (key->row < list_first_line(app->pane) || index >= app->pane->rows.count)
        return;
    if (index == app->pane->cursor && app->pane->cursor_key)
        action_run(app, ACTION_FOCUS);
    else
        list_select(app, index);
}

static void take_key(struct app *app, const struct key *key)
{
    enum action action = keymap_action(&app->options->config->keys, key->code);
    if (key->code == KEY_RESIZE) {
        app->hold_until = 0;
        return;
    }
    *app->message = '\0';
    if (app->prompt.kind)
        prompt_take(app, key);
    else if (key->code == KEY_MOUSE)
        click(app, key);
    else if (action != ACTION_COUNT)
        action_run(app, action);
}

static bool take_keys(struct app *app)
{
    bool any = false;
    for (struct key key; !app->quit && terminal_read(&key); any = true) {
        take_key(app, &key);
        app_rebuild(app);
    }
    return any;
}

static void advance(struct app *app, bool urgent)
{
    if (!app->frozen)
        app->now = app->profile->now;
    const char *message = saver_next_message(session_saver(app->session));
    if (message)
        app_say(app, ROLE_GOOD, "%s", message);
    if (clock_now() >= app->message_until)
        *app->message = '\0';
    update_queries(app);
    if (urgent || !window_scan_holds(app))
        build_rows(app);
}

/* False once the terminal has gone or a signal asks to quit. */
static bool wait_until(const struct app *app, uint64_t deadline)
{
    struct pollfd fds[] = {{fileno(app->terminal.input), POLLIN},
                           {app->options->quit_fd, POLLIN},
                           {session_fd(app->session), POLLIN}};
    const struct namer *namer = session_namer(app->session);
    if (namer && !app->status->ended && namer_awaits_jit_map(namer))
        deadline = MIN(deadline, clock_now() + JIT_MAP_INTERVAL);
    poll(fds, COUNT_OF(fds), deadline == NEVER ? -1 : clock_timeout(deadline));
    return !(fds[0].revents & (POLLHUP | POLLERR | POLLNVAL)) && !fds[1].revents;
}

static bool is_loading(const struct app *app)
{
    return app->status->source == SOURCE_FILE && app->status->state == SESSION_RUNNING;
}

static void run_loop(struct app *app)
{
    uint64_t interval = FIRST_INTERVAL, due = 0;
    do {
        bool urgent = session_update(app->session);
        uint64_t start = clock_now();
        /* Ranking many rows by their peaks takes several turns, with keys in between. The window
         * waits for it, and so does the screen unless a key has been pressed. */
        bool was_unranked = app->pane->unranked,
             refresh_now = urgent || (start >= due && !was_unranked);
        if (refresh_now)
            advance(app, urgent);
        else if (was_unranked)
            app_rebuild(app);
        bool is_new = app->pane->unranked ? was_unranked && urgent : refresh_now || was_unranked;
        if (take_keys(app) || is_new)
            app_draw(app);
        /* What a first key could ask of a large file is done while the user reads. */
        if (urgent && app->status->source == SOURCE_FILE && app->status->ended &&
            app->pane->view == &tree_view)
            query_warm_up(app->query);
        const struct namer *namer = session_namer(app->session);
        if (app->status->state != SESSION_RUNNING && !(namer && namer_activity(namer))) {
            due = *app->message && app->message_until > start ? app->message_until : NEVER;
            interval = FIRST_INTERVAL;
        } else if ((refresh_now && start >= due) || due > start + app->options->interval) {
            interval = MIN(interval, app->options->interval);
            due = is_loading(app) ? clock_now() + 2 * FIRST_INTERVAL : start + interval;
            interval *= 2;
        }
    } while (!app->quit && wait_until(app, app->pane->unranked ? 0 : due));
}

static void app_init(struct app *app, struct session *session, const struct ui_options *options)
{
    app->session = session;
    app->profile = session_profile(session);
    app->status = session_status(session);
    app->options = options;
    app->selection = (struct selection){.inlined = options->inlined};
    app->query = query_create(app->profile);
    app->tracker = tracker_create();
    bool is_endless =
        app->status->source == SOURCE_ATTACHED || app->status->source == SOURCE_STREAM;
    app->window = options->window ? options->window : is_endless ? DEFAULT_WINDOW : 0;
    app->baseline = options->baseline;
    if (app->baseline) {
        app->baseline_from = query_selection(app->baseline)->from;
        app->baseline_to = query_selection(app->baseline)->to;
    }
    for (size_t id = 0; id < VIEW_COUNT; id++)
        app->panes[id] = (struct pane){views[id], .sort = COLUMN_CHANGE};
    app->pane = app->tab = &app->panes[VIEW_TREE];
    app_want_lines(app);
}

static void pane_deinit(struct pane *pane)
{
    page_clear(pane);
    free(pane->rows.items);
    map_deinit(&pane->order);
    for (size_t i = 0; i < COUNT_OF(pane->trees); i++) {
        outline_deinit(&pane->trees[i].outline);
        layout_deinit(&pane->trees[i].layout);
    }
    free(pane->ranking.list.items);
    roster_deinit(&pane->roster);
    free(pane->lines.items);
    free(pane->blocks.items);
}

static void app_deinit(struct app *app)
{
    for (size_t id = 0; id < VIEW_COUNT; id++)
        pane_deinit(&app->panes[id]);
    window_drop_baseline(app);
    tracker_destroy(app->tracker);
    query_destroy(app->query);
    pattern_destroy(app->search);
    buffer_deinit(&app->prompt.text);
    free(app->undo.items);
}

bool ui_run(struct session *session, const struct ui_options *options, struct error *error)
{
    AUTO_FREE struct app *app = NEW(struct app);
    if (!terminal_open(&app->terminal, options->config, error))
        return false;
    app_init(app, session, options);
    run_loop(app);
    terminal_close(&app->terminal);
    app_deinit(app);
    return true;
}
