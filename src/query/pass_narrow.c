/* A pass for a screenful of rows, each of which is one bit. */
#include "pass.h"

/* Samples in a row are mostly alike, and then only counted: row r has byte r / 8 of lane r % 8, so
 * that a sample costs the same however many rows it is in. */
struct lanes {
    struct evidence each;
    uint64_t counts[8], bits;
    uint8_t samples;
};

static uint16_t set_number(struct node_sets *sets, uint64_t bits)
{
    if (!map_get(&sets->numbers, bits)) {
        map_put(&sets->numbers, bits, sets->bits.count);
        ARRAY_PUSH(&sets->bits, bits);
    }
    return (uint16_t)map_get(&sets->numbers, bits);
}

void pass_join_narrow(struct pass *pass, const struct member *members, size_t count)
{
    struct node_sets *sets = &pass->nodes;
    uint64_t bit = 0;
    pass_join(pass, &bit);
    if (!sets->bits.count) {
        ARRAY_PUSH(&sets->bits, 0);
        ARRAY_RESIZE(&sets->of_node, pass->query->marks.count);
    }
    uint16_t old = 0, new = set_number(sets, bit);
    for (const struct member *member = members; member < members + count; member++) {
        if (member->in_baseline)
            continue;
        uint16_t *number = &sets->of_node.items[member->origin];
        if (*number != old) {
            old = *number;
            new = set_number(sets, sets->bits.items[old] | bit);
        }
        *number = new;
        ARRAY_PUSH(&sets->joined, (uint32_t)member->origin);
    }
}

static void clear_node_sets(struct node_sets *sets, bool all)
{
    if (all)
        memset(sets->of_node.items, 0, sets->of_node.count * sizeof *sets->of_node.items);
    for (size_t i = 0; !all && i < sets->joined.count; i++)
        sets->of_node.items[sets->joined.items[i]] = 0;
    sets->joined.count = sets->bits.count = 0;
    map_clear(&sets->numbers);
}

static uint64_t node_bits(const struct pass *pass, uint32_t node)
{
    return pass->nodes.bits.items[pass->nodes.of_node.items[node]];
}

/* Hands bits down from the nearest resolved ancestor, so each node is visited once in a pass. A
 * node is touched in the scratch once it is resolved. */
static uint64_t path_bits(struct pass *pass, uint32_t leaf)
{
    const struct query *query = pass->query;
    struct paths *paths = query->paths;
    struct scratch *scratch = &paths->scratch;
    if (!pass->inherit)
        return pass->of_group.count ? scratch->values.items[leaf] : node_bits(pass, leaf);
    uint32_t node = leaf;
    paths->pending.count = 0;
    for (; node && !scratch->touched.items[node]; node = paths->nodes.items[node].parent)
        ARRAY_PUSH(&paths->pending, node);
    uint64_t bits = scratch->values.items[node];
    while (paths->pending.count) {
        node = paths->pending.items[--paths->pending.count];
        if (!pass->of_group.count)
            bits |= node_bits(pass, node);
        else if (node_is_shown(query, node))
            bits |= SET_AT(&pass->of_group, ledger_group(query, node));
        scratch->values.items[node] = bits;
        scratch->touched.items[node] = true;
        ARRAY_PUSH(&scratch->order, node);
    }
    return bits;
}

/* These two do the same for all nodes at once. In the order of memory a node costs a tenth as much.
 */
static void resolve_nodes(struct pass *pass)
{
    struct node_sets *sets = &pass->nodes;
    const struct path *nodes = pass->query->paths->nodes.items;
    uint16_t *numbers = sets->of_node.items;
    for (uint32_t node = 1, end = (uint32_t)sets->of_node.count; node < end; node++) {
        uint16_t own = numbers[node], above = numbers[nodes[node].parent];
        numbers[node] =
            own ? set_number(sets, sets->bits.items[own] | sets->bits.items[above]) : above;
    }
}

static void resolve_groups(struct pass *pass)
{
    const struct query *query = pass->query;
    const struct path *nodes = query->paths->nodes.items;
    uint64_t *bits = query->paths->scratch.values.items;
    AUTO_FREE uint64_t *of_function = mem_alloc(query->ledger.groups.count, sizeof *of_function);
    for (size_t id = 0; id < query->ledger.groups.count; id++)
        of_function[id] = SET_AT(&pass->of_group, query->ledger.groups.items[id]);
    for (uint32_t node = 1, end = (uint32_t)query->marks.count; node < end; node++) {
        __builtin_prefetch(&bits[nodes[MIN(node + NODES_AHEAD, end - 1)].parent]);
        uint64_t own = of_function[nodes[node].function];
        if (own && (!node_is_shown(query, node) || !ledger_group(query, node)))
            own = 0;
        bits[node] = bits[nodes[node].parent] | own;
    }
}

static void flush_lanes(struct pass *pass, struct lanes *lanes)
{
    for (; lanes->bits; lanes->bits &= lanes->bits - 1) {
        int row = __builtin_ctzll(lanes->bits);
        uint64_t count = lanes->counts[row % 8] >> (row / 8 * 8) & UINT8_MAX;
        pass->rows.items[row].evidence.weight += count * lanes->each.weight;
        pass->rows.items[row].evidence.count += count * lanes->each.count;
    }
    memset(lanes->counts, 0, sizeof lanes->counts);
    lanes->samples = 0;
}

static void add_sample(struct pass *pass, struct lanes *lanes, const struct sample *sample,
                       uint64_t bits)
{
    if (!sample_is_evidence(pass->query->profile, sample)) {
        for (; bits; bits &= bits - 1)
            pass_add(pass, &pass->rows.items[__builtin_ctzll(bits)], sample);
        return;
    }
    if (sample->weight != lanes->each.weight || sample->count != lanes->each.count ||
        lanes->samples == UINT8_MAX) {
        flush_lanes(pass, lanes);
        lanes->each = (struct evidence){sample->weight, sample->count};
    }
    lanes->samples++;
    lanes->bits |= bits;
#pragma GCC unroll 8
    for (int lane = 0; lane < 8; lane++)
        lanes->counts[lane] += bits >> lane & 0x0101010101010101U;
}

static void end_slot(struct pass *pass, struct lanes *lanes, uint64_t slot, uint64_t bits)
{
    flush_lanes(pass, lanes);
    for (; bits; bits &= bits - 1)
        pass_end_slot(pass, &pass->rows.items[__builtin_ctzll(bits)], slot);
}

static void follow(struct pass *pass, size_t first, size_t last, uint64_t rows)
{
    const struct query *query = pass->query;
    struct lanes lanes = {0};
    uint64_t slot = 0, in_slot = 0;
    for (size_t i = first; i < last; i++) {
        uint32_t ahead = leaf_ahead(query, i, last), node = indexed_node(query, i);
        if (pass->of_group.count)
            __builtin_prefetch(&query->paths->scratch.values.items[ahead]);
        else if (pass->by_path)
            __builtin_prefetch(&pass->nodes.of_node.items[ahead]);
        if (!node)
            continue;
        const struct sample *sample = profile_sample(query->profile, i);
        if (pass_slot(pass, sample) != slot) {
            end_slot(pass, &lanes, slot, in_slot);
            slot = pass_slot(pass, sample);
            in_slot = 0;
        }
        uint64_t bits = pass->by_path ? path_bits(pass, node)
                                      : SET_AT(&pass->of_thread, sample->thread) |
                                            pass_set_of_cpu(pass, sample);
        in_slot |= bits & rows;
        add_sample(pass, &lanes, sample, bits & rows);
    }
    end_slot(pass, &lanes, slot, in_slot);
}

/* Rows may have been followed up to different samples; each joins the pass where it left off. */
void pass_run_narrow(struct pass *pass, size_t first)
{
    enum { NODES_PER_SAMPLE = 64 };
    const struct query *query = pass->query;
    bool at_once = pass->by_path && pass->inherit &&
                   (query->last - first) * NODES_PER_SAMPLE > query->marks.count;
    bool by_group = pass->of_group.count;
    if (at_once) {
        (by_group ? resolve_groups : resolve_nodes)(pass);
        pass->inherit = false;
    }
    for (size_t until; first < query->last; first = until) {
        uint64_t rows = 0;
        until = query->last;
        for (size_t row = 0; row < pass->rows.count; row++) {
            size_t next = pass->rows.items[row].next_sample;
            if (next <= first)
                rows |= UINT64_C(1) << row;
            else
                until = MIN(until, next);
        }
        follow(pass, first, until, rows);
    }
    scratch_clear(query->paths, at_once && by_group);
    clear_node_sets(&pass->nodes, at_once && !by_group);
}
