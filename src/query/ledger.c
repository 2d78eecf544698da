/* Totals by function, module or file. */
#include "state.h"

static void assign_files(struct ledger *ledger, const struct profile *profile)
{
    ARRAY_EACH (spot, &profile->spots)
        if (!ledger->groups.items[spot->function])
            ledger->groups.items[spot->function] = spot->file;
}

static void assign_groups(struct ledger *ledger, const struct profile *profile)
{
    size_t known = ledger->groups.count;
    ARRAY_RESIZE(&ledger->groups, profile->functions.count);
    for (size_t id = known; id < profile->functions.count; id++) {
        const struct profile_function *function = &profile->functions.items[id];
        if (ledger->grouping == BY_FUNCTION)
            ledger->groups.items[id] = (uint32_t)id;
        else if (ledger->grouping == BY_MODULE ||
                 (ledger->grouping == BY_UNNAMED_MODULE && function->unnamed))
            ledger->groups.items[id] = function->module;
    }
    if (ledger->grouping == BY_FILE && !known)
        assign_files(ledger, profile);
    size_t count = ledger->grouping == BY_FUNCTION ? profile->functions.count
                   : ledger->grouping == BY_FILE   ? profile->strings.count
                                                   : profile->modules.count;
    ARRAY_RESIZE(&ledger->totals, count);
    ARRAY_RESIZE(&ledger->depths, count);
}

/* Walks the nodes that are touched or, without `touched`, those that have weight. */
static void add_weights(struct query *query, const uint64_t *weights, const uint8_t *touched)
{
    /* A node on the way down: its group, and where the walk goes on after it. */
    struct visit {
        uint32_t group, next;
    };
    ARRAY(struct visit) way = {0};
    const struct path_links *links = query->paths->links.items;
    struct group_total *totals = query->ledger.totals.items;
    uint32_t *depths = query->ledger.depths.items;
    for (uint32_t node = links[0].first_child; node || way.count;) {
        if (!node) {
            struct visit left = way.items[--way.count];
            depths[left.group]--;
            node = left.next;
        } else if (node < query->marks.count && (touched ? touched[node] : weights[node])) {
            /* A hidden node passes for its caller; one at the top is a process, and so is shown. */
            uint32_t caller = way.count ? way.items[way.count - 1].group : 0;
            uint32_t group = node_is_shown(query, node) ? ledger_group(query, node) : caller;
            totals[group].total += depths[group]++ ? 0 : weights[node];
            totals[group].self += weights[node];
            totals[caller].self -= way.count ? weights[node] : 0;
            __builtin_prefetch(&query->paths->nodes.items[links[node].next_sibling]);
            __builtin_prefetch(&links[links[node].next_sibling]);
            __builtin_prefetch(&weights[links[node].next_sibling]);
            ARRAY_PUSH(&way, {group, links[node].next_sibling});
            node = links[node].first_child;
        } else {
            node = links[node].next_sibling;
        }
    }
    free(way.items);
}

void ledger_follow(struct query *query)
{
    struct ledger *ledger = &query->ledger;
    const struct scratch *scratch = &query->paths->scratch;
    if (ledger->grouping == BY_FILE && ledger->revision != query->profile->revision)
        ledger->valid = false;
    if (!ledger->valid || !scratch->order.count)
        return;
    ledger->valid = ledger->wanted;
    ledger->wanted = false;
    assign_groups(ledger, query->profile);
    if (ledger->valid)
        add_weights(query, scratch->values.items, scratch->touched.items);
}

void ledger_prepare(struct query *query, enum grouping grouping)
{
    struct ledger *ledger = &query->ledger;
    bool afresh = !ledger->valid || ledger->grouping != grouping;
    if (afresh)
        ledger->groups.count = ledger->totals.count = 0;
    ledger->grouping = grouping;
    ledger->revision = query->profile->revision;
    ledger->valid = ledger->wanted = true;
    assign_groups(ledger, query->profile);
    if (afresh)
        add_weights(query, query->total.items, NULL);
}

const struct group_total *query_groups(struct query *query, enum grouping grouping, size_t *count)
{
    ledger_prepare(query, grouping);
    *count = query->ledger.totals.count;
    return query->ledger.totals.items;
}

void ledger_deinit(struct ledger *ledger)
{
    free(ledger->totals.items);
    free(ledger->groups.items);
    free(ledger->depths.items);
}
