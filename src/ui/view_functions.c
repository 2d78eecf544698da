/* Functions: a flat list, or sums by library, source file or cgroup. */
#include "app.h"

enum { MODE_CGROUPS = BY_FILE + 1 };

static void add_cgroups(struct app *app, struct pane *pane)
{
    roster_fill(&pane->roster, app->query, app->baseline, ROSTER_CGROUPS);
    for (uint32_t i = 0; i < pane->roster.groups.count; i++) {
        const struct roster_entry *group = &pane->roster.groups.items[i];
        ARRAY_PUSH(&pane->rows,
                   {group->key, 0, group->total, group->total, group->before,
                    group->name ? profile_text(app->profile, group->name) : "[unknown]",
                    .item = i});
    }
}

/* Against a baseline it compares own time, or every caller of a change would rank with it. */
static void build(struct app *app, struct pane *pane)
{
    pane->rows.count = 0;
    if (pane->mode == MODE_CGROUPS) {
        add_cgroups(app, pane);
        return;
    }
    ranking_fill(&pane->ranking, app->query, app->baseline, pane->mode);
    for (uint32_t i = 0; i < pane->ranking.list.count; i++) {
        const struct ranked *entry = &pane->ranking.list.items[i];
        if (!app->baseline || entry->now.self || entry->before.self)
            ARRAY_PUSH(&pane->rows,
                       {entry->key, entry->id ? entry->key : 0,
                        app->baseline ? entry->now.self : entry->now.total, entry->now.self,
                        entry->before.self, ranked_name(entry, pane->mode), .item = i});
    }
}

static void track(struct app *app, const struct row *row)
{
    tracker_add_group(app->tracker, app->pane->mode, app->pane->ranking.list.items[row->item].id);
}

static struct subject subject(struct app *app, const struct row *row)
{
    const struct pane *pane = app->pane;
    if (pane->mode == MODE_CGROUPS)
        return (struct subject){.scope = pane->roster.groups.items[row->item].scope};
    const struct ranked *entry = &pane->ranking.list.items[row->item];
    const struct profile *profile = entry->profile;
    if (!entry->id || pane->mode == BY_FILE)
        return (struct subject){0};
    if (pane->mode == BY_MODULE)
        return (struct subject){profile, 0, entry->id, query_module_key(profile, entry->id)};
    return (struct subject){
        profile, entry->id, profile->functions.items[entry->id].module,
        query_function_key(profile == app->profile ? app->query : app->baseline, entry->id)};
}

static void label(struct app *app, const struct row *row, int width, struct label *label)
{
    struct subject about = subject(app, row);
    const char *name = row->name;
    while (app->pane->mode != BY_FUNCTION && words_width(name) >= width && strchr(name + 1, '/'))
        name = strchr(name + 1, '/');
    buffer_printf(&label->text, "%s%s", name == row->name ? "" : "…", name);
    if (about.function)
        label->role = role_of_function(&about.profile->functions.items[about.function]);
}

static const char *const modes[] = {"FUNCTION", "LIBRARY", "SOURCE FILE", "CGROUP", NULL};

const struct view functions_view = {
    "Functions",      ACTION_FUNCTIONS,   modes,
    .has_self = true, .sortable = true,   .has_cursor = true,
    .build = build,   .draw = table_draw, .track = track,
    .label = label,   .subject = subject, .click = table_click,
};
