#include "outline_work.h"

static struct query *side_of(const struct outline *outline, struct member member)
{
    return member.in_baseline ? outline->baseline : outline->query;
}

static void add_weight(struct outline_node *node, struct member member)
{
    *(member.in_baseline ? &node->before : &node->total) += member.weight;
    node->member_count++;
}

static struct member whole_member(const struct query *query, uint32_t node, bool in_baseline)
{
    return (struct member){query->total.items[node], node, node, in_baseline};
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
            ARRAY_PUSH(&outline->work->members, whole_member(query, node, in_baseline));
    }
}

void outline_reset(struct outline *outline, struct query *query, struct query *baseline,
                   enum outline_kind kind, uint64_t function)
{
    if (!outline->work)
        outline->work = NEW(struct outline_work);
    struct outline_work *work = outline->work;
    bool is_current = outline->nodes.count && outline->query == query &&
                      outline->baseline == baseline && outline->kind == kind &&
                      outline->nodes.items[0].function_key == function;
    for (int side = 0; side <= (baseline != NULL); side++) {
        const struct query *source = side ? baseline : query;
        ARRAY_RESIZE(&work->child_of_function[side], source->profile->functions.count);
        is_current &= work->changed_at[side] == source->changed_at;
        work->changed_at[side] = source->changed_at;
    }
    if (is_current)
        return;
    outline->query = query;
    outline->baseline = baseline;
    outline->kind = kind;
    outline->nodes.count = work->members.count = 0;
    struct outline_node root = {
        .key = map_hash(function + kind + 1), .function_key = function, .profile = query->profile};
    for (int side = 0; side <= (baseline != NULL); side++) {
        const struct query *source = side ? baseline : query;
        if (function)
            add_calls(outline, side, function);
        else
            *(side ? &root.before : &root.total) = source->summary.total;
    }
    ARRAY_EACH (member, &work->members)
        add_weight(&root, *member);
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
    free(work->assigned.items);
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
    if (!*child) {
        *child = child_for(outline, parent, member);
        ARRAY_PUSH(&work->assigned, child);
    }
    add_weight(&outline->nodes.items[*child], member);
    ARRAY_PUSH(&work->found, {member, *child});
}

/* The nearest shown descendants. */
static void take_callees(struct outline *outline, uint32_t parent, struct member member)
{
    const struct query *query = side_of(outline, member);
    const struct paths *paths = query->paths;
    for (uint32_t node = paths->links.items[member.at].first_child; node;) {
        uint32_t child = 0;
        if (has_weight(query, node) && node_is_shown(query, node))
            take_member(outline, parent, whole_member(query, node, member.in_baseline));
        else if (has_weight(query, node))
            child = paths->links.items[node].first_child;
        node = child ? child : node_after(paths, node, member.at);
    }
}

static void take_leaf(struct outline *outline, uint32_t node, uint64_t weight, bool in_baseline)
{
    struct member member = {weight, node, node, in_baseline};
    member.at = node_shown(side_of(outline, member), node);
    if (node && weight)
        take_member(outline, 0, member);
}

/* Goes through the samples or the nodes, whichever is less work. */
static void take_leaves(struct outline *outline, bool in_baseline)
{
    const struct query *query = in_baseline ? outline->baseline : outline->query;
    if (query->last - query->first > query->total.count / 4) {
        for (uint32_t node = 1; node < query->total.count; node++)
            if (query->total.items[node])
                take_leaf(outline, node, node_self(query, node), in_baseline);
        return;
    }
    ARRAY_RESERVE(&outline->work->found, outline->work->found.count + query->last - query->first);
    for (size_t i = query->first; i < query->last; i++) {
        __builtin_prefetch(&query->paths->nodes.items[leaf_ahead(query, i, query->last)]);
        take_leaf(outline, indexed_node(query, i), profile_sample(query->profile, i)->weight,
                  in_baseline);
    }
}

static void take_first_level(struct outline *outline, bool in_baseline)
{
    if (outline->kind == OUTLINE_TOP_DOWN)
        take_callees(outline, 0, (struct member){.in_baseline = in_baseline});
    else
        take_leaves(outline, in_baseline);
}

/* Members are far apart among the paths, so a pass fetches those of later ones. */
static inline void prefetch_path(const struct query *query, uint32_t node)
{
    __builtin_prefetch(&query->paths->nodes.items[node]);
    __builtin_prefetch(&query->marks.items[node]);
}

/* Going up, each member moves on to at most one child, so the children can share their parent's
 * run, after the members that end here. Returns where they start. */
static size_t take_callers(struct outline *outline, uint32_t id)
{
    enum { BATCH = 128 };
    const struct outline_node node = outline->nodes.items[id];
    struct member *members = outline->work->members.items + node.first_member;
    uint32_t ended = 0;
    for (uint32_t i = 0, stepped = 0; i < node.member_count; i++) {
        /* In batches, so that the cache misses overlap in short runs too. */
        for (; i % BATCH == 0 && stepped < MIN(i + BATCH, node.member_count); stepped++) {
            const struct query *query = side_of(outline, members[stepped]);
            members[stepped].at = query->paths->nodes.items[members[stepped].at].parent;
            prefetch_path(query, members[stepped].at);
        }
        struct member member = members[i];
        member.at = node_shown(side_of(outline, member), member.at);
        if (member.at)
            take_member(outline, id, member);
        else
            members[ended++] = member;
    }
    return node.first_member + ended;
}

/* Returns where their runs of members start. */
static size_t find_children(struct outline *outline, uint32_t id)
{
    struct outline_work *work = outline->work;
    const struct outline_node node = outline->nodes.items[id];
    if (node.member_count && outline_is_upward(outline))
        return take_callers(outline, id);
    if (!id && !node.function_key) {
        take_first_level(outline, false);
        if (outline->baseline)
            take_first_level(outline, true);
    }
    for (uint32_t i = 0; i < node.member_count; i++) {
        const struct member *members = work->members.items + node.first_member;
        struct member soon = members[MIN(i + SAMPLES_AHEAD, node.member_count - 1)];
        prefetch_path(side_of(outline, soon), soon.at);
        take_callees(outline, id, members[i]);
    }
    ARRAY_RESERVE(&work->members, work->members.count + work->found.count);
    work->members.count += work->found.count;
    return work->members.count - work->found.count;
}

/* Gives each new child its run of members, from `position` on. */
static void settle_members(struct outline *outline, uint32_t first_child, size_t position)
{
    struct outline_work *work = outline->work;
    for (size_t i = first_child; i < outline->nodes.count; i++) {
        struct outline_node *child = &outline->nodes.items[i];
        child->size = outline_size(outline, child->total, child->before);
        position += child->member_count;
        child->first_member = (uint32_t)position;
        map_remove(&work->child_of_key, child->function_key);
    }
    ARRAY_EACH (found, &work->found)
        work->members.items[--outline->nodes.items[found->child].first_member] = found->member;
    ARRAY_EACH (entry, &work->assigned)
        **entry = 0;
    work->found.count = work->assigned.count = 0;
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
    settle_members(outline, first, find_children(outline, id));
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
