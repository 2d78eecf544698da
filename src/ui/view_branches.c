/* The branches taken most often, from last-branch records. */
#include "app.h"

#include <inttypes.h>

enum { MOST_ROWS = 200 };

struct edge {
    uint32_t from, to;
    uint64_t count, mispredicted, cycles;
};

struct edges {
    ARRAY(struct edge) list;
    struct map positions;
    uint64_t count;
};

static void count_branch(struct edges *edges, const struct profile_branch *branch)
{
    uint64_t key = map_pair(branch->from, branch->to);
    if (!map_get(&edges->positions, key)) {
        ARRAY_PUSH(&edges->list, {branch->from, branch->to});
        map_put(&edges->positions, key, edges->list.count);
    }
    struct edge *edge = &edges->list.items[map_get(&edges->positions, key) - 1];
    edge->count++;
    edge->mispredicted += branch->mispredicted;
    edge->cycles += branch->cycles;
    edges->count++;
}

static int compare_edges(const void *left, const void *right)
{
    const struct edge *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count)
                                : COMPARE(map_pair(a->from, a->to), map_pair(b->from, b->to));
}

static char *place_of(const struct profile *profile, uint32_t id)
{
    const struct profile_frame *frame = &profile->frames.items[id];
    return mem_printf("%s@%" PRIx64,
                      profile_text(profile, profile->functions.items[frame->function].brief),
                      frame->offset);
}

static void build(struct app *app, struct pane *pane)
{
    const struct profile *profile = app->profile;
    size_t first = profile_seek(profile, app->selection.from);
    size_t end = profile_seek(profile, app->selection.to);
    struct edges edges = {0};
    ARRAY_EACH (detail, &profile->details)
        if (detail->sample >= first && detail->sample < end &&
            query_leaf_at(app->query, detail->sample))
            for (uint32_t i = 0; i < detail->branch_count; i++)
                count_branch(&edges, &detail->branches[i]);
    ARRAY_SORT(&edges.list, compare_edges);
    page_clear(pane);
    for (size_t i = 0; i < MIN(edges.list.count, MOST_ROWS); i++) {
        const struct edge *edge = &edges.list.items[i];
        AUTO_FREE char *from = place_of(profile, edge->from);
        AUTO_FREE char *to = place_of(profile, edge->to);
        page_add(pane, ROLE_TEXT, "%7s %7s %7s  %s → %s",
                 words_share(edge->count, edges.count).text,
                 words_share(edge->mispredicted, edge->count).text,
                 words_count((double)edge->cycles / (double)edge->count).text, from, to);
    }
    if (!edges.count)
        page_add(pane, ROLE_DIM, "  There are no last-branch records in this window.");
    window_note_scan(app);
    free(edges.list.items);
    map_deinit(&edges.positions);
}

static const char *const modes[] = {"  SHARE  MISSED  CYCLES  FROM → TO", NULL};

const struct view branches_view = {"Branches", ACTION_BRANCHES, modes, .build = build,
                                   .draw = page_draw};
