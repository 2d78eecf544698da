/* Applies a selection's focus, filter and hiding to the paths. A node's mark follows from its
 * parent's and its own function, so narrowing is one pass in id order, without any hashing. */
#include "state.h"

/* Steps that follow each other directly are a path, which has to lose its recursion like any. */
static void add_step(struct query *query, struct focus_step step)
{
    struct focus *focus = &query->focus;
    bool may_recur = query->selection.collapse_recursion && step.direct;
    for (uint32_t i = focus->count; may_recur && i-- > 0; may_recur = focus->steps[i].direct) {
        if (focus->steps[i].function == step.function) {
            focus->count = i + 1;
            return;
        }
    }
    focus->steps[focus->count++] = step;
}

void marks_take_selection(struct query *query)
{
    const struct selection *selection = &query->selection;
    query->verdicts.count = 0;
    pattern_destroy(query->filter);
    query->filter = pattern_create(selection->filter);
    query->focus.count = 0;
    for (uint32_t i = 0; i < selection->focus.count; i++)
        if (selection->inlined || !selection->focus.steps[i].inlined)
            add_step(query, selection->focus.steps[i]);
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
    uint8_t verdict = entry->unnamed ? VERDICT_UNNAMED : 0;
    if (entry->kind == CODE_INLINED)
        verdict |= VERDICT_INLINED;
    if (query->selection.measure != MEASURE_CPU &&
        name_means_stuck(profile_text(query->profile, entry->name)))
        verdict |= VERDICT_STUCK;
    if (is_hidden(query, function))
        verdict |= entry->kind == CODE_LABEL ? VERDICT_DROP : VERDICT_HIDE;
    if (!query->filter || pattern_matches(query->filter, profile_text(query->profile, entry->name)))
        verdict |= VERDICT_MATCH;
    return verdict;
}

/* Moves a frame's mark along the focus. */
static void follow_focus(const struct query *query, uint32_t node, struct mark *mark)
{
    const struct focus_step *step = &query->focus.steps[mark->focused];
    uint8_t verdict = node_verdict(query, node);
    bool passable = verdict & VERDICT_HIDE || (verdict & VERDICT_INLINED && !step->inlined);
    if (step->function == query->paths->keys.items[node_function(query, node)])
        mark->focused++;
    else if (step->direct && !passable)
        mark->flags |= MARK_EXCLUDED;
}

static struct mark mark_node(const struct query *query, uint32_t node)
{
    uint32_t parent = query->paths->nodes.items[node].parent;
    struct mark mark = query->marks.items[parent];
    uint8_t verdict = node_verdict(query, node);
    bool is_pool = mark.flags & MARK_PROCESS;
    mark.flags &= MARK_MATCHED | MARK_EXCLUDED;
    if (!parent)
        mark.flags |= MARK_PROCESS;
    else if (is_pool)
        mark.flags |= MARK_POOL;
    else if (mark.focused < query->focus.count)
        follow_focus(query, node, &mark);
    if (verdict & VERDICT_MATCH && (!is_pool || query->selection.threads))
        mark.flags |= MARK_MATCHED;
    if (verdict & VERDICT_DROP)
        mark.flags |= MARK_EXCLUDED;
    if ((mark.flags & (MARK_MATCHED | MARK_EXCLUDED)) == MARK_MATCHED &&
        mark.focused == query->focus.count)
        mark.flags |= MARK_KEPT;
    return mark;
}

/* Nearly every node lies below a frame that is kept or excluded, and has the same mark. */
static void mark_nodes(struct query *query, uint32_t first, uint32_t end)
{
    const struct path *nodes = query->paths->nodes.items;
    const uint8_t *verdicts = query->verdicts.items;
    struct mark *marks = query->marks.items;
    for (uint32_t node = first; node < end; node++) {
        struct mark above = marks[nodes[node].parent];
        if (above.flags & (MARK_KEPT | MARK_EXCLUDED) &&
            !(above.flags & (MARK_PROCESS | MARK_POOL)) &&
            !(verdicts[nodes[node].function] & VERDICT_DROP))
            marks[node] = above;
        else
            marks[node] = mark_node(query, node);
    }
}

void marks_extend(struct query *query)
{
    if (query->selection.collapse_recursion)
        paths_collapse(query->paths);
    paths_extend(query->paths);
    while (query->verdicts.count < query->profile->functions.count)
        ARRAY_PUSH(&query->verdicts, judge(query, (uint32_t)query->verdicts.count));
    size_t count = query->paths->nodes.count;
    if (!query->marks.count)
        ARRAY_RESIZE(&query->marks, 1);
    ARRAY_RESERVE(&query->marks, count);
    mark_nodes(query, (uint32_t)query->marks.count, (uint32_t)count);
    query->marks.count = count;
    ARRAY_RESIZE(&query->total, count);
}
