/* Search and filter, which both act as they are typed. */
#include "app.h"

enum { MOST_MATCHES = 50 };

bool search_matches(const struct app *app, const char *name)
{
    return app->search && name && pattern_matches(app->search, name);
}

void search_ask(struct app *app, enum action action)
{
    if (action == ACTION_FILTER)
        narrow_remember(app);
    prompt_open(app, action == ACTION_FILTER ? PROMPT_FILTER : PROMPT_SEARCH,
                action == ACTION_FILTER ? app->selection.filter : "");
}

void search_cancel(struct app *app)
{
    if (app->prompt.kind == PROMPT_FILTER) {
        narrow_undo(app, ACTION_UNDO);
        return;
    }
    pattern_destroy(app->search);
    app->search = NULL;
}

/* In the Tree, matches are ranked by weight wherever they are folded away. */
static size_t go_in_tree(struct app *app, int step)
{
    uint32_t nodes[MOST_MATCHES];
    size_t count = outline_search(&app->pane->trees[0].outline, app->search, nodes, MOST_MATCHES);
    if (count) {
        app->match = (app->match + count + (size_t)step) % count;
        tree_reveal(app, nodes[app->match]);
    }
    return count;
}

static size_t go_in_rows(struct app *app, int step)
{
    const struct pane *pane = app->pane;
    ARRAY(size_t) matches = {0};
    for (size_t i = 0; i < pane->rows.count; i++)
        if (search_matches(app, pane->rows.items[i].name))
            ARRAY_PUSH(&matches, i);
    if (matches.count) {
        app->match = (app->match + matches.count + (size_t)step) % matches.count;
        list_select(app, matches.items[app->match]);
    }
    free(matches.items);
    return matches.count;
}

static void go(struct app *app, int step)
{
    bool in_tree = app->pane->view == &tree_view;
    size_t count = (in_tree ? go_in_tree : go_in_rows)(app, step);
    if (count)
        app_say(app, ROLE_TEXT, "Match %zu of %s%zu", app->match + 1,
                in_tree && count == MOST_MATCHES ? "the largest " : "", count);
    else
        app_say(app, ROLE_WARNING, "No match");
}

void search_changed(struct app *app)
{
    const char *text = buffer_text(&app->prompt.text);
    if (app->prompt.kind == PROMPT_FILTER) {
        snprintf(app->selection.filter, sizeof app->selection.filter, "%s", text);
        return;
    }
    pattern_destroy(app->search);
    app->search = pattern_create(text);
    app->match = 0;
    if (app->search)
        go(app, 0);
}

void search_step(struct app *app, enum action action)
{
    if (app->search)
        go(app, action == ACTION_NEXT_MATCH ? 1 : -1);
    else
        search_ask(app, ACTION_SEARCH);
}
