/* Keeps the series of rows from one refresh to the next, and sets up passes for those that lag. */
#include "pass.h"

enum { KEPT_SERIES = 256 };

struct tracker {
    uint32_t version, round;
    uint64_t from;
    size_t last;
    ARRAY(struct series) series;
    struct map index; /* key to position + 1 */
    struct pass pass;
};

struct tracker *tracker_create(void)
{
    return NEW(struct tracker);
}

void tracker_destroy(struct tracker *tracker)
{
    free(tracker->series.items);
    map_deinit(&tracker->index);
    free(tracker->pass.rows.items);
    free(tracker->pass.of_group.items);
    free(tracker->pass.of_thread.items);
    free(tracker->pass.of_cpu.items);
    free(tracker->pass.nodes.of_node.items);
    free(tracker->pass.nodes.bits.items);
    map_deinit(&tracker->pass.nodes.numbers);
    free(tracker->pass.nodes.joined.items);
    free(tracker->pass.links.items);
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
    bool continues = tracker->pass.query == query && tracker->version == query->version &&
                     tracker->from == query->selection.from && tracker->last <= query->last;
    if (!continues || tracker->series.count > KEPT_SERIES)
        keep_recent_series(tracker, continues);
    tracker->pass.query = query;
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
    const struct query *query = tracker->pass.query;
    if (!tracker->pass.wide && tracker->pass.rows.count == NARROW_PASS_ROWS)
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
    ARRAY_PUSH(&tracker->pass.rows, {position, series->next_sample});
    return true;
}

void tracker_expect(struct tracker *tracker, size_t rows)
{
    enum { MOST_NARROW_PASSES = 3 };
    tracker->pass.wide = rows > (size_t)MOST_NARROW_PASSES * NARROW_PASS_ROWS;
}

void tracker_add_node(struct tracker *tracker, const struct outline *outline, uint32_t id)
{
    struct pass *pass = &tracker->pass;
    const struct outline_node *node = &outline->nodes.items[id];
    pass->by_path = true;
    pass->inherit = outline->kind != OUTLINE_INVERTED;
    const struct member *members = outline->work->members.items + node->first_member;
    (pass->wide ? pass_join_wide : pass_join_narrow)(pass, members, node->member_count);
}

#define JOIN_AT(pass, sets, index) \
    do { \
        ARRAY_RESIZE(&(pass)->sets, MAX((pass)->sets.count, (index) + 1U)); \
        pass_join(pass, &(pass)->sets.items[index]); \
    } while (0)

void tracker_add_group(struct tracker *tracker, enum grouping grouping, uint32_t id)
{
    ledger_prepare(tracker->pass.query, grouping);
    tracker->pass.by_path = tracker->pass.inherit = true;
    JOIN_AT(&tracker->pass, of_group, id);
}

void tracker_add_thread(struct tracker *tracker, uint32_t thread)
{
    JOIN_AT(&tracker->pass, of_thread, thread);
}

void tracker_add_cpu(struct tracker *tracker, uint32_t cpu)
{
    JOIN_AT(&tracker->pass, of_cpu, cpu);
}

bool tracker_finish(struct tracker *tracker)
{
    struct pass *pass = &tracker->pass;
    size_t first = tracker->last, reached = tracker->last;
    ARRAY_EACH (row, &pass->rows)
        first = MIN(first, row->next_sample);
    pass->series = tracker->series.items;
    if (pass->wide)
        reached = pass_run_wide(pass, first);
    else
        pass_run_narrow(pass, first);
    ARRAY_EACH (row, &pass->rows)
        pass->series[row->position].next_sample = MAX(row->next_sample, reached);
    pass->wide = pass->by_path = false;
    pass->rows.count = pass->links.count = 0;
    pass->of_group.count = pass->of_thread.count = pass->of_cpu.count = 0;
    return reached == tracker->last;
}
