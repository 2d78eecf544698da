/* The whole call tree, and each sample's way through it, as exports read them. */
#include "state.h"

static uint32_t merged_child(struct flat_tree *flat, struct map *children, uint32_t parent,
                             uint32_t function)
{
    uint32_t node = (uint32_t)map_get(children, map_pair(parent, function));
    if (node)
        return node;
    node = (uint32_t)flat->nodes.count;
    map_put(children, map_pair(parent, function), node);
    ARRAY_PUSH(&flat->nodes, {parent, 0, flat->nodes.items[parent].first_child, function});
    flat->nodes.items[parent].first_child = node;
    return node;
}

static const struct flat_tree *flatten(const struct query *query)
{
    struct flat_tree *flat = query->flat;
    if (flat->valid)
        return flat;
    struct map children = {0};
    flat->nodes.count = flat->of_path.count = 0;
    ARRAY_PUSH(&flat->nodes, {.total = query->summary.total, .self = query->summary.total});
    ARRAY_RESIZE(&flat->of_path, query->marks.count);
    for (uint32_t path = 1; path < query->marks.count; path++) {
        if (!query->total.items[path])
            continue;
        uint32_t node = flat->of_path.items[query->paths->nodes.items[path].parent];
        if (node_is_shown(query, path)) {
            flat->nodes.items[node].self -= query->total.items[path];
            node = merged_child(flat, &children, node, node_function(query, path));
            flat->nodes.items[node].total += query->total.items[path];
            flat->nodes.items[node].self += query->total.items[path];
        }
        flat->of_path.items[path] = node;
    }
    map_deinit(&children);
    flat->valid = true;
    return flat;
}

const struct call_node *query_tree(const struct query *query, size_t *count)
{
    const struct flat_tree *flat = flatten(query);
    *count = flat->nodes.count;
    return flat->nodes.items;
}

uint32_t query_node(struct query *query, const struct sample *sample)
{
    return flatten(query)->of_path.items[sample_node(query, sample)];
}

uint32_t query_node_at(const struct query *query, size_t index)
{
    if (index < query->first || index >= query->last)
        return 0;
    const uint32_t *of_path = flatten(query)->of_path.items;
    __builtin_prefetch(&of_path[leaf_ahead(query, index, query->last)]);
    return of_path[indexed_node(query, index)];
}

/* With recursion collapsed, a repeated function takes the place of its first call and all between.
 */
static void add_step(struct query *query, struct call_step step)
{
    struct flat_tree *flat = query->flat;
    for (size_t i = 0; query->selection.collapse_recursion && i < flat->steps.count; i++)
        if (flat->steps.items[i].function == step.function)
            flat->steps.count = i;
    ARRAY_PUSH(&flat->steps, step);
}

/* One step for each node on the stack's path. */
static void add_stack(struct query *query, uint32_t stack)
{
    const struct profile *profile = query->profile;
    struct paths *paths = query->paths;
    for (paths->pending.count = 0; stack; stack = profile->stacks.items[stack].parent)
        ARRAY_PUSH(&paths->pending, profile->stacks.items[stack].frame);
    while (paths->pending.count) {
        uint32_t id = paths->pending.items[--paths->pending.count];
        const struct profile_frame *frame = &profile->frames.items[id];
        add_step(query, (struct call_step){id, frame->function,
                                           frame->spot_count ? frame->first_spot : 0});
        for (uint32_t i = 1; query->selection.inlined && i < frame->spot_count; i++) {
            uint32_t spot = frame->first_spot + i;
            add_step(query, (struct call_step){id, profile->spots.items[spot].function, spot});
        }
    }
}

const struct call_step *query_steps(struct query *query, const struct sample *sample, size_t *count)
{
    struct flat_tree *flat = query->flat;
    uint32_t node = sample_node(query, sample);
    flat->steps.count = flat->shown_steps.count = 0;
    if (node && !query->threads.items[sample->thread].idle_node)
        add_stack(query, sample->stack);
    for (; node && !(query->marks.items[node].flags & MARK_PROCESS);
         node = query->paths->nodes.items[node].parent) {
        struct call_step step = {.function = node_function(query, node)};
        if (flat->steps.count)
            step = flat->steps.items[--flat->steps.count];
        if (!node_is_shown(query, node))
            continue;
        step.frame = step.frame ? step.frame : profile_named_frame(query->profile, step.function);
        ARRAY_PUSH(&flat->shown_steps, step);
    }
    ARRAY_REVERSE(&flat->shown_steps, 0);
    *count = flat->shown_steps.count;
    return flat->shown_steps.items;
}
