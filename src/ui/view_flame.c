/* The flame graph, with the root at the top. Each block is also a row, whose depth is its line. */
#include "app.h"

#include <math.h>

enum { SHORTEST_FOLDED_CHAIN = 4, ROOM_FOR_TWO_NAMES = 40, MOST_LEVELS = 1000 };

struct child {
    uint64_t order;
    uint32_t node;
};

static int compare_children(const void *left, const void *right)
{
    return COMPARE(((const struct child *)left)->order, ((const struct child *)right)->order);
}

static void add_children(struct pane *pane, uint32_t parent, double left, double scale,
                         uint32_t depth);

static void add_block(struct pane *pane, uint32_t id, double left, double scale, uint32_t depth)
{
    struct tree *tree = &pane->trees[0];
    double right = left + tree->outline.nodes.items[id].size * scale;
    struct block block = {{0}, (int)round(left), (int)round(right)};
    if (block.left == block.right || depth == MOST_LEVELS)
        return;
    block.chain = layout_chain(&tree->layout, &tree->outline, id);
    if (block.chain.length < SHORTEST_FOLDED_CHAIN)
        block.chain = (struct chain){id, id, 1};
    /* With room for one name, the callers of a common leaf would all look alike. */
    if (block.chain.length > 1 && block.right - block.left < ROOM_FOR_TWO_NAMES)
        block.chain = (struct chain){id, tree->outline.nodes.items[block.chain.tail].parent,
                                     block.chain.length - 1};
    const struct outline_node *head = &tree->outline.nodes.items[id];
    const struct outline_node *tail = &tree->outline.nodes.items[block.chain.tail];
    ARRAY_PUSH(&pane->rows, {head->key, 0, head->total, 0, head->before,
                             profile_text(tail->profile, outline_function(tail)->name), depth,
                             (uint32_t)pane->blocks.count});
    ARRAY_PUSH(&pane->blocks, block);
    /* Against a baseline a block has the larger of its two sizes, so children can exceed it. */
    double sum = 0;
    for (uint32_t i = 0; i < tail->child_count; i++)
        sum += tree->outline.nodes.items[tail->first_child + i].size;
    add_children(pane, block.chain.tail, left, scale * MIN(1, head->size / sum), depth + 1);
}

/* In an order that does not depend on their sizes, so that blocks stay where they are. */
static void add_children(struct pane *pane, uint32_t parent, double left, double scale,
                         uint32_t depth)
{
    const struct outline *outline = &pane->trees[0].outline;
    const struct outline_node node = outline->nodes.items[parent];
    ARRAY(struct child) children = {0};
    for (uint32_t id = node.first_child; id < node.first_child + node.child_count; id++)
        if (outline->nodes.items[id].size * scale >= 0.75)
            ARRAY_PUSH(&children, {outline->nodes.items[id].function_key, id});
    ARRAY_SORT(&children, compare_children);
    ARRAY_EACH (child, &children) {
        add_block(pane, child->node, left, scale, depth);
        left += outline->nodes.items[child->node].size * scale;
    }
    free(children.items);
}

static void build(struct app *app, struct pane *pane)
{
    struct outline *outline = &pane->trees[0].outline;
    pane->rows.count = pane->blocks.count = 0;
    outline_reset(outline, app->query, app->baseline,
                  pane->mode ? OUTLINE_INVERTED : OUTLINE_TOP_DOWN, 0);
    outline_unfold(outline, 0);
    double sum = 0;
    for (size_t id = 1; id <= outline->nodes.items[0].child_count; id++)
        sum += outline->nodes.items[id].size;
    if (sum > 0)
        add_children(pane, 0, 0, COLS / sum, 0);
}

static const struct block *block_of(const struct pane *pane, const struct row *row)
{
    return &pane->blocks.items[row->item];
}

static struct subject subject(struct app *app, const struct row *row)
{
    return subject_of_node(&app->pane->trees[0].outline, block_of(app->pane, row)->chain.tail);
}

static uint32_t first_level(const struct pane *pane)
{
    uint32_t below = list_row(pane) ? list_row(pane)->depth + 3 : 0;
    return below - MIN(below, (uint32_t)MAX(list_height(pane), 3));
}

static enum role role_of(struct app *app, const struct row *row)
{
    if (search_matches(app, row->name))
        return ROLE_MATCH;
    if (app->baseline) {
        struct change change = query_change(app->baseline, row->before, app->query, row->total);
        return !change.significant          ? ROLE_FLAME_SAME
               : change.now > change.before ? ROLE_FLAME_WORSE
                                            : ROLE_FLAME_BETTER;
    }
    struct subject about = subject(app, row);
    enum code_kind kind = about.profile->functions.items[about.function].kind;
    if (kind == CODE_LABEL || (app->search && !search_matches(app, row->name)))
        return ROLE_FLAME_SAME;
    return kind == CODE_KERNEL ? ROLE_FLAME_KERNEL
           : about.key & 4     ? ROLE_FLAME
                               : ROLE_FLAME_ALTERNATE;
}

static void draw_block(struct app *app, const struct pane *pane, const struct row *row, int line)
{
    const struct block *block = block_of(pane, row);
    enum role role = role_of(app, row);
    struct pen pen = pen_at(&app->terminal, line);
    AUTO_BUFFER struct buffer text = {0};
    pen.column = block->left;
    pen.end = MIN(pen.end, block->right);
    pen.selected = row == list_row(pane);
    pen_text(&pen, role, "▏");
    pen_text(&pen, role, role == ROLE_FLAME_WORSE ? "+" : role == ROLE_FLAME_BETTER ? "-" : "");
    layout_label(&pane->trees[0].outline, block->chain, pen.end - pen.column, app->terminal.ascii,
                 &text);
    pen_text(&pen, role, buffer_text(&text));
    pen_fill(&pen, role, pen.end);
}

static void draw(struct app *app, struct pane *pane)
{
    struct pen pen = pen_at(&app->terminal, HEADING_LINE);
    pen_printf(&pen, ROLE_HEADING, " %s%s", pane->view->modes[pane->mode],
               app->baseline ? "   + grew, - shrank since the baseline" : "");
    pen_fill(&pen, ROLE_HEADING, pen.end);
    if (!pane->rows.count)
        table_draw_empty(app);
    uint32_t first = first_level(pane);
    ARRAY_EACH (row, &pane->rows)
        if (row->depth >= first && row->depth - first < list_height(pane))
            draw_block(app, pane, row, list_first_line(pane) + (int)(row->depth - first));
}

static void select_widest_child(struct app *app)
{
    const struct pane *pane = app->pane;
    const struct row *rows = pane->rows.items;
    size_t widest = 0;
    uint32_t depth = list_row(pane)->depth;
    for (size_t i = pane->cursor + 1; i < pane->rows.count && rows[i].depth > depth; i++)
        if (rows[i].depth == depth + 1 && (!widest || rows[i].total > rows[widest].total))
            widest = i;
    if (widest)
        list_select(app, widest);
}

static void select_neighbour(struct app *app, int step)
{
    const struct pane *pane = app->pane;
    for (size_t i = pane->cursor + (size_t)step; i < pane->rows.count; i += (size_t)step) {
        if (pane->rows.items[i].depth == list_row(pane)->depth) {
            list_select(app, i);
            return;
        }
    }
}

static bool act(struct app *app, enum action action)
{
    const struct pane *pane = app->pane;
    if (!list_row(pane))
        return false;
    if (action == ACTION_UP)
        list_select_parent(app);
    else if (action == ACTION_DOWN)
        select_widest_child(app);
    else if (action == ACTION_LEFT || action == ACTION_RIGHT)
        select_neighbour(app, action == ACTION_LEFT ? -1 : 1);
    else if (action == ACTION_FOCUS && !pane->mode)
        narrow_to_node(app, &pane->trees[0].outline, block_of(pane, list_row(pane))->chain.tail);
    else
        return false;
    return true;
}

static bool click(struct app *app, int line, int column)
{
    const struct pane *pane = app->pane;
    int depth = (int)first_level(pane) + line - list_first_line(pane);
    for (size_t i = 0; i < pane->rows.count; i++) {
        const struct block *block = &pane->blocks.items[i];
        if ((int)pane->rows.items[i].depth != depth || column < block->left ||
            column >= block->right)
            continue;
        if (i == pane->cursor && pane->cursor_key)
            action_run(app, ACTION_FOCUS);
        else
            list_select(app, i);
        break;
    }
    return true;
}

static const char *const modes[] = {"CALLERS ABOVE, CALLEES BELOW",
                                    "INVERTED: RUNNING FUNCTIONS ABOVE, CALLERS BELOW", NULL};

const struct view flame_view = {
    "Flame",      ACTION_FLAME,       modes,      .has_cursor = true, .build = build,
    .draw = draw, .subject = subject, .act = act, .click = click};
