/* Applies a selection's focus, filter and hiding to the paths. A node's mark follows from its
 * parent's and its own function, so narrowing is one pass in id order, without any hashing. */
#include "state.h"

enum verdict { VERDICT_HIDE = 1, VERDICT_DROP = 2, VERDICT_MATCH = 4, VERDICT_INLINED = 8 };

void marks_reset(struct query *query)
{
    const struct selection *selection = &query->selection;
    query->verdicts.count = query->marks.count = 0;
    pattern_destroy(query->filter);
    query->filter = pattern_create(selection->filter);
    query->focus.count = 0;
    for (uint32_t i = 0; i < selection->focus.count; i++)
        if (selection->inlined || !selection->focus.steps[i].inlined)
            query->focus.steps[query->focus.count++] = selection->focus.steps[i];
}

static bool is_hidden(const struct query *query, uint32_t function)
{
    const struct selection *selection = &query->selection;
    const struct profile_function *entry = &query->profile->functions.items[function];
    uint64_t module = selection->hidden_count && entry->module
                          ? query_module_key(query->profile, entry->module)
                          : 0;
    for (uint32_t i = 0; i < selection->hidden_count; i++)
        if (selection->hidden[i] == query->paths->keys.items[function] ||
            selection->hidden[i] == module)
            return true;
    return selection->hide_kernel && entry->kind == CODE_KERNEL;
}

static uint8_t judge(const struct query *query, uint32_t function)
{
    const struct profile_function *entry = &query->profile->functions.items[function];
    uint8_t verdict = entry->unnamed ? MARK_UNNAMED : 0;
    if (entry->kind == CODE_INLINED)
        verdict |= VERDICT_INLINED;
    if (is_hidden(query, function))
        verdict |= entry->kind == CODE_LABEL ? VERDICT_DROP : VERDICT_HIDE;
    if (!query->filter || pattern_matches(query->filter, profile_text(query->profile, entry->name)))
        verdict |= VERDICT_MATCH;
    return verdict;
}

/* Moves a frame's mark along the focus. True once the frame is the focused one, or below it. */
static bool follow_focus(const struct query *query, const struct path *path, uint8_t verdict,
                         struct mark *mark)
{
    if (mark->focused == query->focus.count)
        return true;
    const struct focus_step *step = &query->focus.steps[mark->focused];
    if (step->function == query->paths->keys.items[path->function])
        return ++mark->focused == query->focus.count;
    bool collapsed =
        query->selection.collapse_recursion && path->function == node_function(query, path->parent);
    bool passable = verdict & VERDICT_HIDE || (verdict & VERDICT_INLINED && !step->inlined);
    if (step->direct && !passable && !collapsed)
        mark->flags |= MARK_EXCLUDED;
    return false;
}

static struct mark mark_node(const struct query *query, uint32_t node)
{
    const struct path *path = &query->paths->nodes.items[node];
    struct mark mark = query->marks.items[path->parent];
    uint8_t verdict = query->verdicts.items[path->function];
    bool is_pool = mark.flags & MARK_PROCESS, shown;
    mark.flags = (mark.flags & (MARK_MATCHED | MARK_EXCLUDED)) | (verdict & MARK_UNNAMED);
    if (!path->parent) {
        mark.flags |= MARK_PROCESS;
        shown = true;
    } else if (is_pool) {
        mark.flags |= MARK_POOL;
        shown = query->selection.threads;
    } else {
        shown = follow_focus(query, path, verdict, &mark) && !(verdict & VERDICT_HIDE) &&
                !(query->selection.collapse_recursion &&
                  path->function == node_function(query, mark.shown));
    }
    if (verdict & VERDICT_MATCH && (shown || !is_pool))
        mark.flags |= MARK_MATCHED;
    if (verdict & VERDICT_DROP)
        mark.flags |= MARK_EXCLUDED;
    if ((mark.flags & (MARK_MATCHED | MARK_EXCLUDED)) == MARK_MATCHED &&
        mark.focused == query->focus.count)
        mark.flags |= MARK_KEPT;
    if (shown)
        mark.shown = node;
    return mark;
}

/* Nearly every node is an ordinary frame below another that is kept, or lies below one that is
 * excluded, and those cases need no thought. The parent's mark has often just been written: reading
 * it whole, not by field, would stall the processor. */
static void mark_nodes(struct query *query, uint32_t first, uint32_t end)
{
    enum { PLAIN = MARK_MATCHED | MARK_KEPT };
    const struct path *nodes = query->paths->nodes.items;
    const uint8_t *verdicts = query->verdicts.items;
    struct mark *marks = query->marks.items;
    bool collapse = query->selection.collapse_recursion;
    uint8_t focused = (uint8_t)query->focus.count;
    for (uint32_t node = first; node < end; node++) {
        const struct mark *above = &marks[nodes[node].parent];
        uint32_t function = nodes[node].function;
        uint8_t verdict = verdicts[function];
        if ((above->flags & ~MARK_UNNAMED) == PLAIN && !(verdict & VERDICT_DROP)) {
            bool hidden =
                verdict & VERDICT_HIDE || (collapse && function == nodes[above->shown].function);
            marks[node] = (struct mark){hidden ? above->shown : node,
                                        PLAIN | (verdict & MARK_UNNAMED), focused};
        } else if ((above->flags & (MARK_EXCLUDED | MARK_PROCESS)) == MARK_EXCLUDED) {
            marks[node] = (struct mark){above->shown, MARK_EXCLUDED};
        } else {
            marks[node] = mark_node(query, node);
        }
    }
}

void marks_extend(struct query *query)
{
    paths_extend(query->paths);
    while (query->verdicts.count < query->profile->functions.count)
        ARRAY_PUSH(&query->verdicts, judge(query, (uint32_t)query->verdicts.count));
    size_t count = query->paths->nodes.count;
    if (!query->marks.count)
        ARRAY_RESIZE(&query->marks, 1);
    ARRAY_RESERVE(&query->marks, count);
    mark_nodes(query, (uint32_t)query->marks.count, (uint32_t)count);
    query->marks.count = count;
    ARRAY_RESIZE(&query->self, count);
    ARRAY_RESIZE(&query->total, count);
}
