#include "outline_work.h"

static struct query *side_of(const struct outline *outline, struct member member)
{
    return member.in_baseline ? outline->baseline : outline->query;
}

static uint64_t weight_of(const struct outline *outline, struct member member)
{
    const struct query *query = side_of(outline, member);
    return (outline->kind == OUTLINE_INVERTED ? query->self.items
                                              : query->total.items)[member.origin];
}

static void add_weight(const struct outline *outline, struct outline_node *node,
                       struct member member)
{
    *(member.in_baseline ? &node->before : &node->total) += weight_of(outline, member);
    node->member_count++;
}

double outline_size(const struct outline *outline, uint64_t total, uint64_t before)
{
    if (!outline->baseline)
        return query_value(outline->query, total);
    struct change change = query_change(outline->baseline, before, outline->query, total);
    return MAX(change.before, change.now);
}

static bool has_weight(const struct query *query, uint32_t node)
{
    return node < query->total.count && query->total.items[node];
}

static bool is_call_of(const struct query *query, uint32_t node, uint64_t function)
{
    return query->paths->keys.items[node_function(query, node)] == function &&
           node_is_shown(query, node);
}

/* The outermost calls of a function, so that a recursive one counts once. */
static void add_calls(struct outline *outline, bool in_baseline, uint64_t function)
{
    const struct query *query = in_baseline ? outline->baseline : outline->query;
    for (uint32_t node = 1; node < query->total.count; node++) {
        if (!is_call_of(query, node, function) || !has_weight(query, node))
            continue;
        uint32_t caller = node_shown_parent(query, node);
        while (caller && !is_call_of(query, caller, function))
            caller = node_shown_parent(query, caller);
        if (!caller)
            ARRAY_PUSH(&outline->work->members, {node, node, in_baseline});
    }
}

void outline_reset(struct outline *outline, struct query *query, struct query *baseline,
                   enum outline_kind kind, uint64_t function)
{
    if (!outline->work)
        outline->work = NEW(struct outline_work);
    struct outline_work *work = outline->work;
    outline->query = query;
    outline->baseline = baseline;
    outline->kind = kind;
    outline->nodes.count = work->members.count = 0;
    struct outline_node root = {
        .key = map_hash(function + kind + 1), .function_key = function, .profile = query->profile};
    for (int side = 0; side <= (baseline != NULL); side++) {
        const struct query *source = side ? baseline : query;
        ARRAY_RESIZE(&work->child_of_function[side], source->profile->functions.count);
        if (function)
            add_calls(outline, side, function);
        else
            *(side ? &root.before : &root.total) = source->summary.total;
    }
    ARRAY_EACH (member, &work->members)
        add_weight(outline, &root, *member);
    if (work->members.count) {
        const struct query *source = side_of(outline, work->members.items[0]);
        root.profile = source->profile;
        root.function = node_function(source, work->members.items[0].at);
    }
    root.size = outline_size(outline, root.total, root.before);
    ARRAY_PUSH(&outline->nodes, root);
}

void outline_deinit(struct outline *outline)
{
    struct outline_work *work = outline->work;
    free(outline->nodes.items);
    if (!work)
        return;
    free(work->members.items);
    free(work->found.items);
    free(work->child_of_function[0].items);
    free(work->child_of_function[1].items);
    map_deinit(&work->child_of_key);
    free(work);
}

static uint32_t child_for(struct outline *outline, uint32_t parent, struct member member)
{
    const struct query *query = side_of(outline, member);
    uint32_t function = node_function(query, member.at);
    uint64_t key = query->paths->keys.items[function];
    uint32_t child = (uint32_t)map_get(&outline->work->child_of_key, key);
    if (child)
        return child;
    child = (uint32_t)outline->nodes.count;
    map_put(&outline->work->child_of_key, key, child);
    ARRAY_PUSH(&outline->nodes,
               {
                   .key = map_hash(outline->nodes.items[parent].key * 3 + key),
                   .function_key = key,
                   .profile = query->profile,
                   .function = function,
                   .parent = parent,
                   .is_task = query->marks.items[member.at].flags & (MARK_PROCESS | MARK_POOL),
               });
    return child;
}

static void take_member(struct outline *outline, uint32_t parent, struct member member)
{
    struct outline_work *work = outline->work;
    uint32_t function = node_function(side_of(outline, member), member.at);
    uint32_t *child = &work->child_of_function[member.in_baseline].items[function];
    if (!*child)
        *child = child_for(outline, parent, member);
    add_weight(outline, &outline->nodes.items[*child], member);
    ARRAY_PUSH(&work->found, {member, *child});
}

/* The nearest shown descendants. */
static void take_callees(struct outline *outline, uint32_t parent, struct member member)
{
    const struct query *query = side_of(outline, member);
    const struct paths *paths = query->paths;
    for (uint32_t node = paths->nodes.items[member.at].first_child; node;) {
        uint32_t child = 0;
        if (has_weight(query, node) && node_is_shown(query, node))
            take_member(outline, parent, (struct member){node, node, member.in_baseline});
        else if (has_weight(query, node))
            child = paths->nodes.items[node].first_child;
        node = child ? child : node_after(paths, node, member.at);
    }
}

static void take_caller(struct outline *outline, uint32_t parent, struct member member)
{
    member.at = node_shown_parent(side_of(outline, member), member.at);
    if (member.at)
        take_member(outline, parent, member);
}

static void take_first_level(struct outline *outline, bool in_baseline)
{
    const struct query *query = in_baseline ? outline->baseline : outline->query;
    if (outline->kind == OUTLINE_TOP_DOWN) {
        take_callees(outline, 0, (struct member){.in_baseline = in_baseline});
        return;
    }
    for (uint32_t node = 1; node < query->self.count; node++)
        if (query->self.items[node])
            take_member(outline, 0,
                        (struct member){query->marks.items[node].shown, node, in_baseline});
}

static void find_children(struct outline *outline, uint32_t id)
{
    const struct outline_node node = outline->nodes.items[id];
    if (!id && !node.function_key) {
        take_first_level(outline, false);
        if (outline->baseline)
            take_first_level(outline, true);
    }
    for (uint32_t i = 0; i < node.member_count; i++) {
        struct member member = outline->work->members.items[node.first_member + i];
        if (outline_is_upward(outline))
            take_caller(outline, id, member);
        else
            take_callees(outline, id, member);
    }
}

/* Gives each new child its run of members. */
static void settle_members(struct outline *outline, uint32_t first_child)
{
    struct outline_work *work = outline->work;
    ARRAY_RESERVE(&work->members, work->members.count + work->found.count);
    for (size_t i = first_child; i < outline->nodes.count; i++) {
        struct outline_node *child = &outline->nodes.items[i];
        child->size = outline_size(outline, child->total, child->before);
        work->members.count += child->member_count;
        child->first_member = (uint32_t)work->members.count;
        map_remove(&work->child_of_key, child->function_key);
    }
    ARRAY_EACH (found, &work->found) {
        struct member member = found->member;
        work->members.items[--outline->nodes.items[found->child].first_member] = member;
        work->child_of_function[member.in_baseline]
            .items[node_function(side_of(outline, member), member.at)] = 0;
    }
    work->found.count = 0;
}

static int compare_sizes(const void *left, const void *right)
{
    const struct outline_node *a = left, *b = right;
    return a->size != b->size ? COMPARE(b->size, a->size)
                              : COMPARE(a->function_key, b->function_key);
}

void outline_unfold(struct outline *outline, uint32_t id)
{
    if (outline->nodes.items[id].unfolded)
        return;
    uint32_t first = (uint32_t)outline->nodes.count;
    find_children(outline, id);
    settle_members(outline, first);
    struct outline_node *node = &outline->nodes.items[id], *children = outline->nodes.items + first;
    node->unfolded = true;
    node->first_child = first;
    node->child_count = (uint32_t)outline->nodes.count - first;
    array_sort(children, node->child_count, sizeof *children, compare_sizes);
    if (outline_is_upward(outline)) {
        node->self = outline->kind == OUTLINE_INVERTED && id && !node->parent ? node->total : 0;
        return;
    }
    node->self = node->total;
    for (uint32_t i = 0; i < node->child_count; i++)
        node->self -= children[i].total;
}
