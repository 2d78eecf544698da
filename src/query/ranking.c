#include "stacktop/query/ranking.h"

#include "stacktop/base/map.h"

const char *ranked_name(const struct ranked *entry, enum grouping grouping)
{
    const struct profile *profile = entry->profile;
    if (!entry->id)
        return grouping == BY_FILE ? "[no line information]" : "[no code]";
    return profile_text(profile, grouping == BY_FUNCTION ? profile->functions.items[entry->id].brief
                                 : grouping == BY_FILE   ? entry->id
                                                         : profile->modules.items[entry->id].name);
}

/* Within one profile ids say what is the same; between two, only names do. */
static uint64_t key_of(const struct query *query, const struct ranked *entry,
                       enum grouping grouping, bool by_name)
{
    if (!by_name)
        return map_hash(map_pair(grouping + 1, entry->id));
    if (grouping == BY_FUNCTION && entry->id)
        return query_function_key(query, entry->id);
    return query_text_key(ranked_name(entry, grouping));
}

/* `positions` is NULL where nothing can merge. */
static struct ranked *entry_for(struct ranking *ranking, struct map *positions,
                                const struct ranked *fresh)
{
    uint64_t position = positions ? map_get(positions, fresh->key) : 0;
    if (position)
        return &ranking->list.items[position - 1];
    ARRAY_PUSH(&ranking->list, *fresh);
    if (positions)
        map_put(positions, fresh->key, ranking->list.count);
    return &ranking->list.items[ranking->list.count - 1];
}

void ranking_fill(struct ranking *ranking, struct query *query, struct query *baseline,
                  enum grouping grouping)
{
    bool by_name = baseline && query_profile(baseline) != query_profile(query);
    struct map positions = {0};
    ranking->list.count = 0;
    for (int side = 0; side <= (baseline != NULL); side++) {
        struct query *source = side ? baseline : query;
        size_t count;
        const struct group_total *totals = query_groups(source, grouping, &count);
        for (uint32_t id = 0; id < count; id++) {
            /* Every stack starts in entry 0, with its process, so only its own time means much. */
            struct group_total found = {id ? totals[id].total : totals[0].self, totals[id].self};
            if (!found.total)
                continue;
            struct ranked fresh = {.profile = query_profile(source), .id = id};
            fresh.key = key_of(source, &fresh, grouping, by_name);
            struct ranked *entry = entry_for(ranking, baseline ? &positions : NULL, &fresh);
            struct group_total *sum = side ? &entry->before : &entry->now;
            sum->total = MIN(sum->total + found.total, query_summary(source)->total);
            sum->self += found.self;
        }
    }
    map_deinit(&positions);
}
