/* The Tree, top-down or inverted, and Callers, which is two trees around one function. */
#include "app.h"

/* A row of either tree has that tree's number as its kind. */
enum { ROW_TITLE = 2, ROW_OUTLIER };

static const struct layout_row *layout_row_of(const struct pane *pane, const struct row *row)
{
    return row && row->kind < ROW_TITLE ? &pane->trees[row->kind].layout.rows.items[row->item]
                                        : NULL;
}

/* The node that names a row: the chain's end that is nearest to where the time is spent. */
static uint32_t named_node(const struct outline *outline, const struct layout_row *row)
{
    return outline_is_upward(outline) ? row->chain.head : row->chain.tail;
}

struct subject subject_of_node(const struct outline *outline, uint32_t id)
{
    const struct outline_node *node = &outline->nodes.items[id];
    struct subject subject = {node->profile, node->function, outline_function(node)->module,
                              node->function_key};
    if (node->is_task && outline->kind == OUTLINE_TOP_DOWN && node->parent)
        subject.scope.pool = node->function_key;
    else if (node->is_task)
        subject.scope.process = node->function_key;
    return subject;
}

static struct row row_of(const struct tree *tree, uint32_t item)
{
    const struct layout_row *source = &tree->layout.rows.items[item];
    struct row row = {source->key,         source->key,
                      source->total,       source->self,
                      source->before,      .depth = source->depth,
                      .item = item,        .has_children = source->has_children,
                      .open = source->open};
    for (uint32_t i = 0; i < source->more; i++)
        row.series +=
            tree->outline.nodes.items[tree->layout.rest.items[source->first_more + i]].key;
    if (!source->more) {
        const struct outline_node *node =
            &tree->outline.nodes.items[named_node(&tree->outline, source)];
        row.name = profile_text(node->profile, outline_function(node)->name);
    }
    if (source->more || !strcmp(row.name, QUERY_IDLE_LABEL))
        row.placing = PLACE_LAST;
    return row;
}

static const struct roster_entry *group_named(const struct roster *roster, uint64_t process)
{
    ARRAY_EACH (group, &roster->groups)
        if (group->scope.process == process)
            return group;
    return NULL;
}

/* The first few outliers, as indexes of members. */
static size_t list_outliers(const struct roster *roster, uint32_t outliers[MOST_OUTLIERS])
{
    size_t count = 0;
    ARRAY_EACH (group, &roster->groups)
        for (uint32_t i = 0; i < group->member_count && count < MOST_OUTLIERS; i++)
            if (roster->members.items[group->first_member + i].is_outlier)
                outliers[count++] = group->first_member + i;
    return count;
}

static void add_outliers(struct pane *pane, uint64_t process)
{
    uint32_t outliers[MOST_OUTLIERS];
    for (size_t i = 0, count = list_outliers(&pane->roster, outliers); i < count; i++) {
        const struct roster_entry *member = &pane->roster.members.items[outliers[i]];
        if (member->scope.process == process)
            ARRAY_PUSH(&pane->rows,
                       {member->key, 0, member->total, 0, member->before, .depth = 1,
                        .item = outliers[i], .kind = ROW_OUTLIER, .placing = PLACE_FIRST});
    }
}

/* The cursor's row stays, however small it gets. */
static void reset_keeping_cursor(struct app *app, struct pane *pane, uint8_t side,
                                 enum outline_kind kind)
{
    struct tree *tree = &pane->trees[side];
    enum pin pin = PIN_HEAD | (pane->cursor_key == pane->found_key ? PIN_TAIL : 0);
    for (size_t i = 0; pane->cursor_key && i < tree->outline.nodes.count; i++)
        if (tree->outline.nodes.items[i].key == pane->cursor_key)
            layout_pin(&tree->layout, &tree->outline, (uint32_t)i, pin);
    outline_reset(&tree->outline, app->query, app->baseline, kind, pane->subject.key);
}

static void add_rows(struct app *app, struct pane *pane, uint8_t side, size_t room, uint32_t depth)
{
    struct tree *tree = &pane->trees[side];
    layout_build(&tree->layout, &tree->outline, room, list_is_held(app));
    for (uint32_t i = 0; i < tree->layout.rows.count; i++) {
        struct row row = row_of(tree, i);
        row.kind = side;
        row.depth += depth;
        ARRAY_PUSH(&pane->rows, row);
        if (tree->outline.kind == OUTLINE_TOP_DOWN && !row.depth && row.open)
            add_outliers(
                pane,
                tree->outline.nodes.items[tree->layout.rows.items[i].chain.head].function_key);
    }
}

static void build_tree(struct app *app, struct pane *pane)
{
    struct tree *tree = &pane->trees[0];
    uint32_t outliers[MOST_OUTLIERS];
    size_t room = list_height(pane);
    pane->rows.count = 0;
    reset_keeping_cursor(app, pane, 0, pane->mode ? OUTLINE_INVERTED : OUTLINE_TOP_DOWN);
    if (!pane->mode) {
        roster_fill(&pane->roster, app->query, app->baseline, ROSTER_PROCESSES);
        room -= MIN(room, list_outliers(&pane->roster, outliers));
    }
    if (!pane->mode && !app->baseline && !list_is_held(app))
        layout_pin_bursts(&tree->layout, &tree->outline);
    add_rows(app, pane, 0, room, 0);
}

static void build_callers(struct app *app, struct pane *pane)
{
    pane->rows.count = 0;
    for (uint8_t side = 0; side < 2; side++) {
        struct outline *outline = &pane->trees[side].outline;
        size_t left = list_height(pane) - MIN(list_height(pane), pane->rows.count + 1);
        reset_keeping_cursor(app, pane, side, side ? OUTLINE_CALLEES : OUTLINE_CALLERS);
        outline_unfold(outline, 0);
        const struct outline_node *root = outline->nodes.items;
        ARRAY_PUSH(&pane->rows,
                   {root->key, 0, root->total, root->self, root->before, .item = side,
                    .kind = ROW_TITLE, .placing = PLACE_FIRST, .open = root->child_count});
        add_rows(app, pane, side, side ? left : left / 2, 1);
    }
}

static void track(struct app *app, const struct row *row)
{
    const struct tree *tree = &app->pane->trees[row->kind];
    const struct layout_row *source = layout_row_of(app->pane, row);
    if (!source->more)
        tracker_add_node(app->tracker, &tree->outline, source->chain.head);
    for (uint32_t i = 0; i < source->more; i++)
        tracker_add_node(app->tracker, &tree->outline,
                         tree->layout.rest.items[source->first_more + i]);
}

static void label_node(struct app *app, const struct row *row, int width, struct label *label)
{
    const struct outline *outline = &app->pane->trees[row->kind].outline;
    const struct layout_row *source = layout_row_of(app->pane, row);
    label->main = layout_row_label(outline, source, width, app->terminal.ascii, &label->text);
    if (source->more)
        return;
    const struct outline_node *node = &outline->nodes.items[named_node(outline, source)];
    const struct roster_entry *group = outline->kind == OUTLINE_TOP_DOWN && !row->depth
                                           ? group_named(&app->pane->roster, node->function_key)
                                           : NULL;
    label->role = node->is_task ? ROLE_TASK : role_of_function(outline_function(node));
    if (group && group->member_count > 1)
        buffer_printf(&label->text, " ×%u", group->member_count);
    if (group && group->member_count > 1 && group->exited)
        buffer_printf(&label->text, " (%u exited)", group->exited);
    if (row->placing == PLACE_LAST)
        label->role = ROLE_DIM;
}

static void label(struct app *app, const struct row *row, int width, struct label *label)
{
    const struct pane *pane = app->pane;
    if (row->kind == ROW_TITLE) {
        const struct profile *profile = pane->subject.profile;
        buffer_printf(&label->text, "%s %s",
                      profile_text(profile, profile->functions.items[pane->subject.function].brief),
                      !row->item  ? "is called by"
                      : row->open ? "calls"
                                  : "calls nothing");
        label->role = ROLE_TITLE;
    } else if (row->kind == ROW_OUTLIER) {
        buffer_add_text(&label->text, "incl. ");
        member_describe(app, &pane->roster, &pane->roster.members.items[row->item],
                        width - (int)label->text.size, &label->text);
        label->role = ROLE_BURST;
    } else {
        label_node(app, row, width, label);
    }
}

static struct subject subject(struct app *app, const struct row *row)
{
    const struct pane *pane = app->pane;
    if (row->kind == ROW_TITLE)
        return pane->subject;
    if (row->kind == ROW_OUTLIER) {
        const struct roster_entry *member = &pane->roster.members.items[row->item];
        return (struct subject){.scope.pid = member->scope.pid,
                                .command = roster_command(&pane->roster, app->profile, member)};
    }
    const struct outline *outline = &pane->trees[row->kind].outline;
    const struct layout_row *source = layout_row_of(pane, row);
    return source->more ? (struct subject){0}
                        : subject_of_node(outline, named_node(outline, source));
}

void tree_reveal(struct app *app, uint32_t node)
{
    struct tree *tree = &app->pane->trees[0];
    layout_reveal(&tree->layout, &tree->outline, node);
    app->pane->cursor_key = app->pane->found_key = tree->outline.nodes.items[node].key;
    app->hold_until = 0;
}

/* Gives each function of a chain its own row. */
static void spell_out(struct tree *tree, struct chain chain)
{
    for (uint32_t id = chain.tail, step = 0; step < chain.length; step++) {
        const struct outline_node *node = &tree->outline.nodes.items[id];
        map_put(&tree->layout.folds, node->key, FOLD_OPEN | (step ? FOLD_SPELLED : 0));
        id = node->parent;
    }
}

static void open_row(struct app *app, struct tree *tree, const struct layout_row *row)
{
    struct map *folds = &tree->layout.folds;
    if (row->has_children && (!row->open || row->partial))
        map_put(folds, row->key, FOLD_OPEN | (map_get(folds, row->key) & FOLD_SPELLED));
    else if (row->chain.length > 1)
        spell_out(tree, row->chain);
    else if (row->open)
        list_select(app, app->pane->cursor + 1);
}

static bool act(struct app *app, enum action action)
{
    struct pane *pane = app->pane;
    const struct layout_row *row = layout_row_of(pane, list_row(pane));
    if (!row)
        return false;
    struct tree *tree = &pane->trees[list_row(pane)->kind];
    if (action == ACTION_FOCUS && !row->more && tree->outline.kind == OUTLINE_TOP_DOWN) {
        narrow_to_node(app, &tree->outline, row->chain.tail);
        return true;
    }
    bool closes = action == ACTION_CLOSE || action == ACTION_LEFT;
    bool opens =
        action == ACTION_OPEN || action == ACTION_RIGHT || (action == ACTION_FOCUS && row->more);
    if (!opens && !closes && action != ACTION_OPEN_ALL)
        return false;
    list_select(app, pane->cursor);
    if (opens)
        open_row(app, tree, row);
    else if (!closes)
        map_put(&tree->layout.folds, row->key, FOLD_OPEN | FOLD_DEEP);
    else if (row->open)
        map_put(&tree->layout.folds, row->key, FOLD_CLOSED);
    else
        list_select_parent(app);
    return true;
}

static const char *const tree_modes[] = {"CALL PATH", "FUNCTION ‹ CALLERS", NULL};
static const char *const callers_modes[] = {"CALLERS AND CALLEES", NULL};

#define TREE_OPERATIONS \
    .has_self = true, .sortable = true, .has_cursor = true, .draw = table_draw, .track = track, \
    .label = label, .subject = subject, .act = act, .click = table_click

const struct view tree_view = {"Tree", ACTION_TREE, tree_modes, .build = build_tree,
                               TREE_OPERATIONS};
const struct view callers_view = {"Callers", ACTION_CALLERS, callers_modes, .build = build_callers,
                                  TREE_OPERATIONS};
