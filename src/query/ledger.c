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

static void enter(struct query *query, uint32_t node, uint64_t weight)
{
    struct ledger *ledger = &query->ledger;
    uint32_t group = ledger_group(query, node), caller = node_shown_parent(query, node);
    if (!ledger->depths.items[group]++)
        ledger->totals.items[group].total += weight;
    ledger->totals.items[group].self += weight;
    if (caller)
        ledger->totals.items[ledger_group(query, caller)].self -= weight;
}

/* Walks the nodes that are touched or, without `touched`, those that have weight. */
static void add_weights(struct query *query, const uint64_t *weights, const uint8_t *touched)
{
    const struct path *nodes = query->paths->nodes.items;
    uint32_t parent = 0, node = nodes[0].first_child;
    while (node || parent) {
        if (!node) {
            if (node_is_shown(query, parent))
                query->ledger.depths.items[ledger_group(query, parent)]--;
            node = nodes[parent].next_sibling;
            parent = nodes[parent].parent;
        } else if (node < query->marks.count && (touched ? touched[node] : weights[node])) {
            if (node_is_shown(query, node))
                enter(query, node, weights[node]);
            parent = node;
            node = nodes[node].first_child;
        } else {
            node = nodes[node].next_sibling;
        }
    }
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
