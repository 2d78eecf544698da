/* Finds things among the paths, where nothing is folded, and unfolds an outline's way to them. */
#include "outline_work.h"

static uint32_t child_named(struct outline *outline, uint32_t parent, uint32_t path)
{
    uint64_t key = query_function_key(outline->query, node_function(outline->query, path));
    outline_unfold(outline, parent);
    const struct outline_node *node = &outline->nodes.items[parent];
    for (uint32_t i = node->first_child; i < node->first_child + node->child_count; i++)
        if (outline->nodes.items[i].function_key == key)
            return i;
    return 0;
}

/* Where the hottest way down from a node ends. */
static uint32_t hottest_end(const struct query *query, uint32_t node)
{
    const struct path_links *links = query->paths->links.items;
    for (;;) {
        uint32_t best = node;
        uint64_t most = node_self(query, node);
        for (uint32_t child = links[node].first_child; child; child = links[child].next_sibling) {
            if (child < query->total.count && query->total.items[child] > most) {
                most = query->total.items[child];
                best = child;
            }
        }
        if (best == node)
            return node;
        node = best;
    }
}

uint32_t outline_locate(struct outline *outline, uint32_t place)
{
    const struct query *query = outline->query;
    bool upward = outline_is_upward(outline);
    uint32_t inner = node_shown(query, upward ? hottest_end(query, place) : place);
    uint32_t beyond = upward ? node_shown_parent(query, node_shown(query, place)) : 0;
    ARRAY(uint32_t) trail = {0};
    for (uint32_t path = inner; path != beyond; path = node_shown_parent(query, path))
        ARRAY_PUSH(&trail, path);
    if (!upward)
        ARRAY_REVERSE(&trail, 0);
    uint32_t node = 0;
    ARRAY_EACH (path, &trail)
        if (!(node = child_named(outline, node, *path)))
            break;
    free(trail.items);
    return node;
}

/* Keeps the `limit` heaviest, in order. Returns the new count. */
static size_t keep_heaviest(const uint64_t *total, uint32_t *kept, size_t count, size_t limit,
                            uint32_t node)
{
    size_t at = count;
    for (; at && total[kept[at - 1]] < total[node]; at--)
        if (at < limit)
            kept[at] = kept[at - 1];
    if (at < limit)
        kept[at] = node;
    return MIN(count + 1, limit);
}

static size_t find_places(const struct query *query, const struct pattern *pattern,
                          uint32_t *places, size_t limit)
{
    enum { UNTRIED, MATCHES, DIFFERS };
    const struct profile *profile = query->profile;
    AUTO_FREE uint8_t *verdicts = mem_alloc(profile->functions.count, 1);
    size_t count = 0;
    for (uint32_t node = 1; node < query->total.count; node++) {
        uint64_t least = count == limit ? query->total.items[places[limit - 1]] : 0;
        if (query->total.items[node] <= least || !node_is_shown(query, node))
            continue;
        uint32_t function = node_function(query, node);
        if (verdicts[function] == UNTRIED) {
            const char *name = profile_text(profile, profile->functions.items[function].name);
            verdicts[function] = pattern_matches(pattern, name) ? MATCHES : DIFFERS;
        }
        if (verdicts[function] == MATCHES)
            count = keep_heaviest(query->total.items, places, count, limit, node);
    }
    return count;
}

size_t outline_search(struct outline *outline, const struct pattern *pattern, uint32_t *nodes,
                      size_t limit)
{
    size_t places = find_places(outline->query, pattern, nodes, limit), count = 0;
    for (size_t i = 0; i < places; i++) {
        uint32_t node = outline_locate(outline, nodes[i]);
        size_t known = 0;
        while (known < count && nodes[known] != node)
            known++;
        if (node && known == count)
            nodes[count++] = node;
    }
    return count;
}
