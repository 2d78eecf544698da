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
    ARRAY_PUSH(&flat->nodes, {.total = query->summary.total});
    ARRAY_RESIZE(&flat->of_path, query->marks.count);
    for (uint32_t path = 1; path < query->marks.count; path++) {
        if (!query->total.items[path])
            continue;
        uint32_t node = flat->of_path.items[query->paths->nodes.items[path].parent];
        if (node_is_shown(query, path)) {
            node = merged_child(flat, &children, node, node_function(query, path));
            flat->nodes.items[node].total += query->total.items[path];
        }
        flat->nodes.items[node].self += query->self.items[path];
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

/* Adds a step if `node` is shown, and returns the node above. */
static uint32_t take_step(struct query *query, uint32_t node, uint32_t frame, uint32_t spot)
{
    uint32_t function = node_function(query, node);
    if (node_is_shown(query, node))
        ARRAY_PUSH(&query->flat->steps,
                   {frame ? frame : profile_named_frame(query->profile, function), function, spot});
    return query->paths->nodes.items[node].parent;
}

const struct call_step *query_steps(struct query *query, const struct sample *sample, size_t *count)
{
    const struct profile *profile = query->profile;
    struct flat_tree *flat = query->flat;
    uint32_t node = sample_node(query, sample);
    bool has_frames = node && !query->threads.items[sample->thread].idle_node;
    flat->steps.count = 0;
    for (uint32_t stack = has_frames ? sample->stack : 0; stack;
         stack = profile->stacks.items[stack].parent) {
        uint32_t id = profile->stacks.items[stack].frame;
        const struct profile_frame *frame = &profile->frames.items[id];
        for (uint32_t i = query->selection.inlined ? frame->spot_count : 0; i-- > 1;)
            node = take_step(query, node, id, frame->first_spot + i);
        node = take_step(query, node, id, frame->spot_count ? frame->first_spot : 0);
    }
    while (node && !(query->marks.items[node].flags & MARK_PROCESS))
        node = take_step(query, node, 0, 0);
    ARRAY_REVERSE(&flat->steps, 0);
    *count = flat->steps.count;
    return flat->steps.items;
}
