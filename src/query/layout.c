#include "stacktop/query/layout.h"

#include "stacktop/query/series.h"

#include <math.h>

/* What may branch off a chain, as a share of its head. */
#define CHAIN_SLACK 0.06
/* Shares of the whole, below which a row does not open by itself, and "N more" is left out. */
#define SMALLEST_ROW 0.01
#define SMALLEST_MORE 0.03
/* The share that a row needs to be placed before those that are wished for. */
#define WISH_SHARE 0.2

enum { OPENED_ROWS = 8, MOST_DEEP_ROWS = 5000 };

static const struct outline_node *node_at(const struct outline *outline, uint32_t id)
{
    return &outline->nodes.items[id];
}

static unsigned flags_of(const struct map *map, const struct outline *outline, uint32_t node)
{
    return (unsigned)map_get(map, node_at(outline, node)->key);
}

void layout_pin(struct layout *layout, const struct outline *outline, uint32_t node, enum pin pin)
{
    for (; node; node = node_at(outline, node)->parent, pin = pin == PIN_WISH ? pin : PIN_PATH)
        map_put(&layout->pins, node_at(outline, node)->key,
                flags_of(&layout->pins, outline, node) | pin);
}

void layout_pin_bursts(struct layout *layout, struct outline *outline)
{
    struct burst bursts[2];
    size_t count = query_bursts(outline->query, bursts, COUNT_OF(bursts));
    for (size_t i = 0; i < count; i++)
        layout_pin(layout, outline, outline_locate(outline, bursts[i].place), PIN_WISH);
}

void layout_reveal(struct layout *layout, const struct outline *outline, uint32_t node)
{
    while ((node = node_at(outline, node)->parent))
        if (flags_of(&layout->folds, outline, node) & FOLD_CLOSED)
            map_remove(&layout->folds, node_at(outline, node)->key);
}

static bool chain_must_end(const struct layout *layout, const struct outline *outline, uint32_t id)
{
    const struct outline_node *tail = node_at(outline, id);
    if (!tail->child_count || !id || tail->is_task ||
        (node_at(outline, tail->first_child)->is_task && !outline_is_upward(outline)) ||
        (outline->kind == OUTLINE_INVERTED && !tail->parent) ||
        flags_of(&layout->folds, outline, id) & FOLD_SPELLED)
        return true;
    unsigned pin = flags_of(&layout->pins, outline, id);
    for (uint32_t i = 0; pin && i < tail->child_count; i++)
        if (flags_of(&layout->pins, outline, tail->first_child + i) & (i ? ~0U : PIN_HEAD))
            return true;
    return pin & PIN_TAIL;
}

struct chain layout_chain(const struct layout *layout, struct outline *outline, uint32_t head)
{
    struct chain chain = {head, head, 1};
    uint32_t planned = flags_of(&layout->plan, outline, head);
    for (;; chain.length++) {
        outline_unfold(outline, chain.tail);
        if (chain.length == planned || chain_must_end(layout, outline, chain.tail))
            return chain;
        uint32_t next = node_at(outline, chain.tail)->first_child;
        const struct outline_node *first = node_at(outline, head), *last = node_at(outline, next);
        double lost =
            outline_size(outline, first->total - last->total, first->before - last->before);
        if (lost > first->size * CHAIN_SLACK * (planned ? 3 : 1))
            return chain;
        chain.tail = next;
    }
}

/* Planning: which rows are open by themselves. */

struct candidate {
    uint32_t node, parent;
    double priority;
    double unshown; /* once it is a row: the size of its children that are not */
    bool placed, has_more;
};

struct planner {
    struct layout *layout;
    struct outline *outline;
    ARRAY(struct candidate) candidates;
    double whole;
    size_t room;
};

static double active_size(const struct outline *outline)
{
    double size = node_at(outline, 0)->size;
    uint32_t idle = query_summary(outline->query)->idle_threads;
    return idle ? MIN(size, MAX(size - 100.0 * idle, 100)) : size;
}

static void place(struct planner *planner, uint32_t index)
{
    struct outline *outline = planner->outline;
    struct candidate *placed = &planner->candidates.items[index];
    struct chain chain = layout_chain(planner->layout, outline, placed->node);
    const struct outline_node *tail = node_at(outline, chain.tail);
    map_put(&planner->layout->plan, node_at(outline, chain.head)->key, chain.length);
    placed->placed = true;
    for (uint32_t i = 0; i < tail->child_count; i++) {
        uint32_t child = tail->first_child + i;
        double size = node_at(outline, child)->size;
        unsigned pin = flags_of(&planner->layout->pins, outline, child);
        double priority = pin == PIN_WISH ? size + planner->whole * WISH_SHARE
                          : pin           ? INFINITY
                                          : size;
        planner->candidates.items[index].unshown += size;
        if (pin || (i < planner->room && size >= planner->whole * SMALLEST_ROW))
            ARRAY_PUSH(&planner->candidates, {child, index, priority});
    }
}

static bool would_have_more(const struct planner *planner, const struct candidate *candidate)
{
    double left = planner->candidates.items[candidate->parent].unshown -
                  node_at(planner->outline, candidate->node)->size;
    return left > planner->whole * (candidate->parent ? SMALLEST_MORE : 1e-9);
}

/* A row may bring an "N more" row with it, or make one needless. */
static size_t rows_needed(const struct planner *planner, const struct candidate *candidate)
{
    return 1U + would_have_more(planner, candidate) -
           planner->candidates.items[candidate->parent].has_more;
}

static struct candidate *best_candidate(const struct planner *planner, size_t used)
{
    struct candidate *best = NULL;
    ARRAY_EACH (candidate, &planner->candidates)
        if (!candidate->placed && (!best || candidate->priority > best->priority) &&
            (isinf(candidate->priority) || used + rows_needed(planner, candidate) <= planner->room))
            best = candidate;
    return best;
}

static void plan(struct layout *layout, struct outline *outline, size_t room)
{
    struct planner planner = {layout, outline, .whole = active_size(outline), .room = room};
    map_clear(&layout->plan);
    ARRAY_PUSH(&planner.candidates, {0});
    place(&planner, 0);
    size_t used = 0;
    for (struct candidate *best; (best = best_candidate(&planner, used));) {
        struct candidate *parent = &planner.candidates.items[best->parent];
        used += rows_needed(&planner, best);
        parent->has_more = would_have_more(&planner, best);
        parent->unshown -= node_at(outline, best->node)->size;
        place(&planner, (uint32_t)(best - planner.candidates.items));
    }
    free(planner.candidates.items);
}

/* Emitting: the plan, as the reader has changed it. */

struct level {
    struct chain chain;
    uint32_t depth; /* of its children */
    unsigned fold;
};

static void emit_row(struct layout *layout, struct outline *outline, const struct level *above,
                     uint32_t head);

static bool is_shown(const struct layout *layout, const struct outline *outline,
                     const struct level *level, uint32_t child)
{
    const struct outline_node *node = node_at(outline, child);
    if (map_get(&layout->plan, node->key) || map_get(&layout->pins, node->key) & ~PIN_WISH)
        return true;
    if (level->fold & FOLD_DEEP)
        return layout->rows.count < MOST_DEEP_ROWS &&
               node->size >= node_at(outline, 0)->size * SMALLEST_ROW / 10;
    return level->fold & FOLD_OPEN &&
           child - node_at(outline, node->parent)->first_child < OPENED_ROWS;
}

/* The tail's children that have no row, and whatever branches off the middle of the chain. */
static struct layout_row gather_rest(struct layout *layout, const struct outline *outline,
                                     const struct level *level, uint32_t shown_until)
{
    struct layout_row row = {.key = node_at(outline, level->chain.head)->key + 1,
                             .depth = level->depth,
                             .first_more = (uint32_t)layout->rest.count,
                             .has_children = true};
    uint32_t id = level->chain.tail;
    for (uint32_t step = 0; step < level->chain.length; step++) {
        const struct outline_node *node = node_at(outline, id);
        for (uint32_t i = step > 0; i < node->child_count; i++) {
            const struct outline_node *child = node_at(outline, node->first_child + i);
            if (!step && i < shown_until && map_get(&layout->plan, child->key))
                continue;
            ARRAY_PUSH(&layout->rest, node->first_child + i);
            row.total += child->total;
            row.before += child->before;
            row.more++;
        }
        id = node->parent;
    }
    return row;
}

/* False if some children stay out of sight altogether. */
static bool emit_rest(struct layout *layout, struct outline *outline, const struct level *level,
                      uint32_t shown_until)
{
    struct layout_row row = gather_rest(layout, outline, level, shown_until);
    bool asked = !level->depth || level->fold & (FOLD_OPEN | FOLD_DEEP);
    if (!asked &&
        outline_size(outline, row.total, row.before) <= active_size(outline) * SMALLEST_MORE)
        return !row.more;
    bool spread = row.more == 1 || map_get(&layout->folds, row.key) & FOLD_OPEN;
    struct level unopened = {level->chain, level->depth};
    for (uint32_t i = 0; spread && i < row.more; i++)
        emit_row(layout, outline, &unopened, layout->rest.items[row.first_more + i]);
    if (!spread && row.more)
        ARRAY_PUSH(&layout->rows, row);
    return true;
}

static bool emit_children(struct layout *layout, struct outline *outline, const struct level *level)
{
    const struct outline_node tail = *node_at(outline, level->chain.tail);
    uint32_t shown_until = 0;
    for (uint32_t i = 0; i < tail.child_count; i++) {
        if (is_shown(layout, outline, level, tail.first_child + i)) {
            emit_row(layout, outline, level, tail.first_child + i);
            shown_until = i + 1;
        }
    }
    if (!shown_until && level->depth && !(level->fold & (FOLD_OPEN | FOLD_DEEP)))
        return true;
    return emit_rest(layout, outline, level, shown_until);
}

static void emit_row(struct layout *layout, struct outline *outline, const struct level *above,
                     uint32_t head)
{
    struct chain chain = layout_chain(layout, outline, head);
    const struct outline_node *node = node_at(outline, head);
    struct layout_row row = {node->key, node->total, 0, node->before, chain, above->depth};
    row.aside = node->parent != above->chain.tail;
    for (uint32_t step = 0, id = chain.tail; step < chain.length; step++) {
        row.self += node_at(outline, id)->self;
        row.has_children |= node_at(outline, id)->child_count > (step > 0);
        id = node_at(outline, id)->parent;
    }
    map_put(&layout->plan, row.key, chain.length);
    size_t index = layout->rows.count;
    ARRAY_PUSH(&layout->rows, row);
    unsigned fold = (unsigned)map_get(&layout->folds, row.key) | (above->fold & FOLD_DEEP);
    if (fold & FOLD_CLOSED)
        return;
    bool complete = emit_children(layout, outline, &(struct level){chain, row.depth + 1, fold});
    layout->rows.items[index].open = layout->rows.count > index + 1;
    layout->rows.items[index].partial = !complete;
}

void layout_build(struct layout *layout, struct outline *outline, size_t room, bool hold)
{
    outline_unfold(outline, 0);
    if (!hold || !layout->rows.count || !flags_of(&layout->plan, outline, 0))
        plan(layout, outline, room);
    layout->rows.count = layout->rest.count = 0;
    emit_children(layout, outline, &(struct level){.chain.length = 1});
    map_clear(&layout->pins);
}

void layout_deinit(struct layout *layout)
{
    free(layout->rows.items);
    free(layout->rest.items);
    map_deinit(&layout->folds);
    map_deinit(&layout->pins);
    map_deinit(&layout->plan);
}
