/* The bottom lines: the selection in full or a message, and the keys or a prompt. */
#include "app.h"

#include "stacktop/base/text.h"

#include <unistr.h>

/* Where the function starts, as far as its samples tell. */
static const struct profile_spot *first_spot(const struct profile *profile, uint32_t function)
{
    const struct profile_spot *first = NULL;
    ARRAY_EACH (spot, &profile->spots)
        if (spot->function == function && spot->line && (!first || spot->line < first->line))
            first = spot;
    return first;
}

static void draw_function(struct app *app, struct pen *pen, const struct subject *subject)
{
    const struct profile *profile = subject->profile;
    const struct profile_function *function = &profile->functions.items[subject->function];
    const struct profile_spot *spot = first_spot(profile, subject->function);
    struct namer *namer = session_namer(app->session);
    if (!spot && namer && profile == app->profile && function->kind == CODE_NATIVE &&
        app->pane->cursor_key)
        namer_want_lines(namer, subject->function);
    pen_name(pen, ROLE_TASK, profile_text(profile, function->name));
    pen_printf(pen, ROLE_DIM, "  %s",
               profile_text(profile, profile->modules.items[function->module].name));
    if (!strcmp(profile_text(profile, function->name), QUERY_IDLE_LABEL))
        pen_printf(pen, ROLE_DIM, "%s shows their stacks", app_key(app, ACTION_FOCUS).text);
    if (spot)
        pen_printf(pen, ROLE_DIM, "  %s:%u", text_basename(profile_text(profile, spot->file)),
                   spot->line);
}

static void draw_detail(struct app *app, struct pen *pen)
{
    const struct query_summary *summary = query_summary(app->query);
    const struct row *row = list_row(app->pane);
    struct subject subject = list_subject(app);
    const char *name = !subject.function
                           ? ""
                           : profile_text(subject.profile,
                                          subject.profile->functions.items[subject.function].name);
    if (row && row->total && !subject.command && words_width(name) < COLS - 32) {
        double share = (double)row->total / (double)summary->total;
        /* Where much of the time has no samples, a share of them says nothing. */
        AUTO_FREE char *amount =
            app->selection.measure == MEASURE_CPU && summary->unseen <= summary->total / 50
                ? mem_printf("%s samples", words_count(share * (double)summary->samples).text)
                : mem_strdup(words_duration(row->total).text);
        AUTO_FREE char *text =
            mem_printf("%s of %s, %s", words_share(row->total, summary->total).text,
                       *query_describe(app->query) ? "these" : "all", amount);
        pen_right(pen, ROLE_DIM, text);
    }
    if (subject.command)
        pen_name(pen, ROLE_TEXT, subject.command);
    else if (subject.function)
        draw_function(app, pen, &subject);
    else if (row && row->name && (app->pane->view->label || app->pane->view == &timeline_view))
        pen_text(pen, ROLE_TASK, row->name);
}

static void draw_key(const struct app *app, struct pen *pen, enum action action, const char *word)
{
    struct words key = app_key(app, action);
    if (!*key.text || pen->column + (int)(strlen(key.text) + 1 + strlen(word)) > pen->end)
        return;
    pen_text(pen, ROLE_KEY, key.text);
    pen_printf(pen, ROLE_TEXT, " %s", word);
    pen->column += 2;
}

static void draw_keys(const struct app *app, struct pen *pen)
{
    const struct view *view = app->pane->view;
    bool can_sample = app_is_live(app) && !app->status->ended;
    int end = pen->end;
    pen->end = MAX(end - (int)strlen("  ? help  q quit"), 0);
    if (app->pane != app->tab)
        draw_key(app, pen, ACTION_BACK, "back");
    if (can_sample) {
        draw_key(app, pen, ACTION_SAMPLE, app->status->state == SESSION_RUNNING ? "stop" : "start");
        draw_key(app, pen, ACTION_RESET, "reset");
    }
    draw_key(app, pen, ACTION_EXPORT, "export");
    if (view == &timeline_view) {
        draw_key(app, pen, ACTION_EARLIER, "earlier");
        draw_key(app, pen, ACTION_LATER, "later");
    }
    if (view->modes && view->modes[1] && view != &tree_view && view != &flame_view)
        draw_key(app, pen, ACTION_MODE, view == &source_view ? "source/assembly" : "group");
    draw_key(app, pen, app->search ? ACTION_NEXT_MATCH : ACTION_SEARCH,
             app->search ? "next" : "find");
    if (view->has_cursor && view != &source_view) {
        draw_key(app, pen, ACTION_FOCUS, "focus");
        draw_key(app, pen, ACTION_CALLERS, "callers");
        draw_key(app, pen, ACTION_INVERT, "invert");
        draw_key(app, pen, ACTION_BASELINE, "baseline");
        draw_key(app, pen, ACTION_LONGER, "window");
    }
    pen->end = end;
    draw_key(app, pen, ACTION_HELP, "help");
    draw_key(app, pen, ACTION_QUIT, "quit");
}

static void draw_prompt(struct app *app, struct pen *pen)
{
    static const char *const leads[] = {[PROMPT_SEARCH] = "Find: ",
                                        [PROMPT_FILTER] = "Filter: ",
                                        [PROMPT_EXPORT] = "Save as: ",
                                        [PROMPT_REPLACE] = "Replace? (y/n) "};
    const char *text = buffer_text(&app->prompt.text);
    pen_text(pen, ROLE_KEY, leads[app->prompt.kind]);
    while (*text && words_width(text) >= pen->end - pen->column)
        text += u8_strmblen((const uint8_t *)text);
    pen_text(pen, ROLE_TEXT, text);
    pen_text(pen, ROLE_CURSOR, " ");
    if (app->prompt.kind == PROMPT_EXPORT)
        pen_right(pen, ROLE_DIM, "↑↓ format  ^U clear  Esc");
}

/* A long message takes lines from the view. */
static void draw_message(const struct app *app, enum role role, const char *message)
{
    struct pane page = {0};
    page_wrap(&page, role, "", message);
    for (size_t i = 0; i < page.lines.count; i++) {
        struct pen pen = pen_at(&app->terminal, LINES - 1 - (int)(page.lines.count - i));
        pen_text(&pen, role, page.lines.items[i].text);
        pen_fill(&pen, ROLE_TEXT, pen.end);
    }
    page_clear(&page);
    free(page.lines.items);
    free(page.rows.items);
}

void footer_draw(struct app *app)
{
    struct pen detail = pen_at(&app->terminal, LINES - 2), keys = pen_at(&app->terminal, LINES - 1);
    const struct namer *namer = session_namer(app->session);
    if (LINES <= HEADING_LINE + FOOTER_LINES)
        return;
    if (*app->message)
        draw_message(app, app->message_role, app->message);
    else if (app->prompt.kind >= PROMPT_EXPORT)
        export_describe(app, &detail);
    else if (app->status->failure && !app->pane->cursor_key)
        draw_message(app, ROLE_BAD, app->status->failure);
    else if (namer && namer_activity(namer) && !list_is_held(app))
        pen_text(&detail, ROLE_WARNING, namer_activity(namer));
    else
        draw_detail(app, &detail);
    if (app->prompt.kind)
        draw_prompt(app, &keys);
    else
        draw_keys(app, &keys);
}
