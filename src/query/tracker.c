/* Each row of a pass has one bit. A sample's rows are the bits on its thread, on its CPU, and on
 * its path node and that node's ancestors. The nodes' bits are the scratch's values, and a node is
 * touched once it has its ancestors' too. */
#include "outline_work.h"
#include "series.h"

enum { PASS_ROWS = 64, KEPT_SERIES = 256 };

struct tracker {
    struct query *query;
    uint32_t version, round;
    uint64_t from;
    size_t last;
    ARRAY(struct series) series;
    struct map index; /* key to position + 1 */

    /* The pass being set up. */
    uint32_t rows[PASS_ROWS];
    unsigned row_count;
    bool by_path, inherit;
    ARRAY(uint64_t) group_bits, thread_bits, cpu_bits;
};

/* What a pass gathers for the slot that it is in. */
struct slot_sums {
    uint64_t slot, bits;
    /* Samples in a row are mostly alike, and then only counted: row r has byte r / 8 of lane r % 8,
     * so that a sample costs the same however many rows it is in. */
    struct evidence each;
    uint64_t lanes[8], lane_bits;
    uint8_t lane_count;
    uint64_t weights[PASS_ROWS]; /* of what is not evidence */
    struct evidence evidence[PASS_ROWS];
};

struct tracker *tracker_create(void)
{
    return NEW(struct tracker);
}

void tracker_destroy(struct tracker *tracker)
{
    free(tracker->series.items);
    map_deinit(&tracker->index);
    free(tracker->group_bits.items);
    free(tracker->thread_bits.items);
    free(tracker->cpu_bits.items);
    free(tracker);
}

static void keep_recent_series(struct tracker *tracker, bool any)
{
    size_t kept = 0;
    map_clear(&tracker->index);
    ARRAY_EACH (series, &tracker->series) {
        if (any && series->last_wanted == tracker->round) {
            tracker->series.items[kept++] = *series;
            map_put(&tracker->index, series->key, kept);
        }
    }
    tracker->series.count = kept;
}

void tracker_begin(struct tracker *tracker, struct query *query)
{
    bool continues = tracker->query == query && tracker->version == query->version &&
                     tracker->from == query->selection.from && tracker->last <= query->last;
    if (!continues || tracker->series.count > KEPT_SERIES)
        keep_recent_series(tracker, continues);
    tracker->query = query;
    tracker->version = query->version;
    tracker->from = query->selection.from;
    tracker->last = query->last;
    tracker->round++;
}

const struct series *tracker_series(const struct tracker *tracker, uint64_t key)
{
    uint64_t position = map_get(&tracker->index, key);
    const struct series *series = position ? &tracker->series.items[position - 1] : NULL;
    return series && series->next_sample == tracker->last ? series : NULL;
}

bool tracker_row(struct tracker *tracker, uint64_t key, uint64_t total)
{
    const struct query *query = tracker->query;
    if (tracker->row_count == PASS_ROWS)
        tracker_finish(tracker);
    if (!map_get(&tracker->index, key)) {
        ARRAY_PUSH(&tracker->series, {.key = key, .next_sample = query->first});
        map_put(&tracker->index, key, tracker->series.count);
    }
    uint32_t position = (uint32_t)map_get(&tracker->index, key) - 1;
    struct series *series = &tracker->series.items[position];
    bool is_named = series->last_wanted == tracker->round;
    series->last_wanted = tracker->round;
    series->mean = (double)total * PEAK_SPAN / (double)MAX(query->summary.duration, 1);
    if (is_named || series->next_sample == query->last)
        return false;
    tracker->rows[tracker->row_count++] = position;
    return true;
}

static uint64_t row_bit(const struct tracker *tracker)
{
    return UINT64_C(1) << (tracker->row_count - 1);
}

void tracker_add_node(struct tracker *tracker, const struct outline *outline, uint32_t id)
{
    struct scratch *scratch = &tracker->query->paths->scratch;
    const struct outline_node *node = &outline->nodes.items[id];
    uint64_t bit = row_bit(tracker);
    tracker->by_path = true;
    tracker->inherit = outline->kind != OUTLINE_INVERTED;
    ARRAY_RESERVE(&scratch->order, scratch->order.count + node->member_count);
    uint32_t *order = scratch->order.items + scratch->order.count;
    const struct member *member = outline->work->members.items + node->first_member;
    for (const struct member *end = member + node->member_count; member < end; member++) {
        if (!member->in_baseline) {
            *order++ = member->origin;
            scratch->values.items[member->origin] |= bit;
        }
    }
    scratch->order.count = (size_t)(order - scratch->order.items);
}

#define SET_BIT(array, index, bit) \
    do { \
        ARRAY_RESIZE(array, MAX((array)->count, (index) + 1U)); \
        (array)->items[index] |= (bit); \
    } while (0)

#define BITS_AT(array, index) ((index) < (array)->count ? (array)->items[index] : 0)

void tracker_add_group(struct tracker *tracker, enum grouping grouping, uint32_t id)
{
    ledger_prepare(tracker->query, grouping);
    tracker->by_path = tracker->inherit = true;
    SET_BIT(&tracker->group_bits, id, row_bit(tracker));
}

void tracker_add_thread(struct tracker *tracker, uint32_t thread)
{
    SET_BIT(&tracker->thread_bits, thread, row_bit(tracker));
}

void tracker_add_cpu(struct tracker *tracker, uint32_t cpu)
{
    SET_BIT(&tracker->cpu_bits, cpu, row_bit(tracker));
}

/* Hands bits down from the nearest resolved ancestor, so each node is visited once in a pass. */
static uint64_t path_bits(struct tracker *tracker, uint32_t leaf)
{
    const struct query *query = tracker->query;
    struct paths *paths = query->paths;
    struct scratch *scratch = &paths->scratch;
    if (!tracker->inherit)
        return scratch->values.items[leaf];
    uint32_t node = leaf;
    paths->pending.count = 0;
    for (; node && !scratch->touched.items[node]; node = paths->nodes.items[node].parent)
        ARRAY_PUSH(&paths->pending, node);
    uint64_t bits = scratch->values.items[node];
    while (paths->pending.count) {
        node = paths->pending.items[--paths->pending.count];
        if (tracker->group_bits.count && node_is_shown(query, node))
            bits |= BITS_AT(&tracker->group_bits, ledger_group(query, node));
        bits = scratch->values.items[node] |= bits;
        scratch->touched.items[node] = true;
        ARRAY_PUSH(&scratch->order, node);
    }
    return bits;
}

/* The same for all nodes at once. In the order of memory a node costs a tenth as much. */
static void resolve_all(struct tracker *tracker)
{
    const struct query *query = tracker->query;
    const struct path *nodes = query->paths->nodes.items;
    uint64_t *bits = query->paths->scratch.values.items;
    size_t functions = tracker->group_bits.count ? query->ledger.groups.count : 0;
    AUTO_FREE uint64_t *of_function = mem_alloc(functions + 1, sizeof *of_function);
    for (size_t id = 0; id < functions; id++)
        of_function[id] = BITS_AT(&tracker->group_bits, query->ledger.groups.items[id]);
    for (uint32_t node = 1, end = (uint32_t)query->marks.count; node < end; node++) {
        __builtin_prefetch(&bits[nodes[MIN(node + NODES_AHEAD, end - 1)].parent]);
        uint64_t own = functions ? of_function[nodes[node].function] : 0;
        if (own && (!node_is_shown(query, node) || !ledger_group(query, node)))
            own = 0;
        bits[node] |= bits[nodes[node].parent] | own;
    }
    tracker->inherit = false;
}

static void flush_lanes(struct slot_sums *sums)
{
    for (; sums->lane_bits; sums->lane_bits &= sums->lane_bits - 1) {
        int row = __builtin_ctzll(sums->lane_bits);
        uint64_t count = sums->lanes[row % 8] >> (row / 8 * 8) & UINT8_MAX;
        sums->evidence[row].weight += count * sums->each.weight;
        sums->evidence[row].count += count * sums->each.count;
    }
    memset(sums->lanes, 0, sizeof sums->lanes);
    sums->lane_count = 0;
}

static void add_evidence(struct slot_sums *sums, const struct sample *sample, uint64_t bits)
{
    if (sample->weight != sums->each.weight || sample->count != sums->each.count ||
        sums->lane_count == UINT8_MAX) {
        flush_lanes(sums);
        sums->each = (struct evidence){sample->weight, sample->count};
    }
    sums->lane_count++;
    sums->lane_bits |= bits;
#pragma GCC unroll 8
    for (int lane = 0; lane < 8; lane++)
        sums->lanes[lane] += bits >> lane & 0x0101010101010101U;
}

static void add_other(struct tracker *tracker, struct slot_sums *sums, const struct sample *sample,
                      uint64_t bits)
{
    for (; bits; bits &= bits - 1) {
        int row = __builtin_ctzll(bits);
        if (sample->state != STATE_RUNNING && sample->weight > SLOT)
            series_add_wait(&tracker->series.items[tracker->rows[row]],
                            sample->time - tracker->from, sample->weight);
        else
            sums->weights[row] += sample->weight;
    }
}

static void flush_slot(struct tracker *tracker, struct slot_sums *sums)
{
    flush_lanes(sums);
    for (; sums->bits; sums->bits &= sums->bits - 1) {
        int row = __builtin_ctzll(sums->bits);
        series_add(&tracker->series.items[tracker->rows[row]], sums->slot,
                   sums->weights[row] + sums->evidence[row].weight, sums->evidence[row]);
        sums->weights[row] = 0;
        sums->evidence[row] = (struct evidence){0};
    }
}

static void follow(struct tracker *tracker, size_t first, size_t last, uint64_t rows)
{
    const struct query *query = tracker->query;
    struct slot_sums sums = {0};
    for (size_t i = first; i < last; i++) {
        if (tracker->by_path)
            __builtin_prefetch(&query->paths->scratch.values.items[leaf_ahead(query, i, last)]);
        uint32_t node = indexed_node(query, i);
        if (!node)
            continue;
        const struct sample *sample = profile_sample(query->profile, i);
        uint64_t slot = (sample->time - tracker->from - 1) / SLOT;
        if (slot != sums.slot)
            flush_slot(tracker, &sums);
        uint64_t bits = tracker->by_path ? path_bits(tracker, node)
                                         : BITS_AT(&tracker->thread_bits, sample->thread) |
                                               BITS_AT(&tracker->cpu_bits, sample->cpu);
        sums.slot = slot;
        sums.bits |= bits &= rows;
        if (sample_is_evidence(query->profile, sample))
            add_evidence(&sums, sample, bits);
        else
            add_other(tracker, &sums, sample, bits);
    }
    flush_slot(tracker, &sums);
}

/* Rows may have been followed up to different samples; each joins the pass where it left off. */
void tracker_finish(struct tracker *tracker)
{
    enum { NODES_PER_SAMPLE = 64 };
    const struct query *query = tracker->query;
    size_t last = tracker->last, oldest = last;
    for (unsigned row = 0; row < tracker->row_count; row++)
        oldest = MIN(oldest, tracker->series.items[tracker->rows[row]].next_sample);
    bool at_once = tracker->by_path && tracker->inherit &&
                   (last - oldest) * NODES_PER_SAMPLE > query->marks.count;
    if (at_once)
        resolve_all(tracker);
    for (size_t first = oldest; first < last;) {
        uint64_t rows = 0;
        size_t until = last;
        for (unsigned row = 0; row < tracker->row_count; row++) {
            size_t next = tracker->series.items[tracker->rows[row]].next_sample;
            if (next <= first)
                rows |= UINT64_C(1) << row;
            else
                until = MIN(until, next);
        }
        if (rows)
            follow(tracker, first, until, rows);
        first = until;
    }
    for (unsigned row = 0; row < tracker->row_count; row++)
        tracker->series.items[tracker->rows[row]].next_sample = last;
    scratch_clear(query->paths, at_once);
    tracker->row_count = 0;
    tracker->by_path = false;
    tracker->group_bits.count = tracker->thread_bits.count = tracker->cpu_bits.count = 0;
}
