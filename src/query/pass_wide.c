/* A pass for any number of rows. It costs each sample's whole path. */
#include "pass.h"

enum { MOST_STEPS = 100000 }; /* some ten milliseconds, after which a key may be waiting */

struct walk {
    struct pass *pass;
    uint64_t slot;
    size_t sample, steps;
    ARRAY(uint32_t) in_slot; /* the rows that have something to add to their series */
};

void pass_join_wide(struct pass *pass, const struct member *members, size_t count)
{
    struct scratch *scratch = &pass->query->paths->scratch;
    for (const struct member *member = members; member < members + count; member++) {
        if (!member->in_baseline) {
            ARRAY_PUSH(&scratch->order, (uint32_t)member->origin);
            pass_join(pass, &scratch->values.items[member->origin]);
        }
    }
}

static bool has_sums(const struct pass_row *row)
{
    return row->other || row->evidence.weight;
}

/* A row's `next_sample` moves on with it, so that a recursive function counts once. */
static void add_to_set(struct walk *walk, uint64_t set)
{
    struct pass *pass = walk->pass;
    walk->steps++;
    for (; set; set = pass->links.items[set - 1].next) {
        uint32_t id = pass->links.items[set - 1].row;
        struct pass_row *row = &pass->rows.items[id];
        if (row->next_sample > walk->sample)
            continue;
        bool was_in_slot = has_sums(row);
        row->next_sample = walk->sample + 1;
        pass_add(pass, row, profile_sample(pass->query->profile, walk->sample));
        if (!was_in_slot && has_sums(row))
            ARRAY_PUSH(&walk->in_slot, id);
    }
}

static void add_to_path(struct walk *walk, uint32_t node)
{
    const struct pass *pass = walk->pass;
    const struct query *query = pass->query;
    for (; node; node = pass->inherit ? query->paths->nodes.items[node].parent : 0) {
        if (!pass->of_group.count)
            add_to_set(walk, query->paths->scratch.values.items[node]);
        else if (node_is_shown(query, node))
            add_to_set(walk, SET_AT(&pass->of_group, ledger_group(query, node)));
    }
}

static void end_slot(struct walk *walk)
{
    ARRAY_EACH (id, &walk->in_slot)
        pass_end_slot(walk->pass, &walk->pass->rows.items[*id], walk->slot);
    walk->in_slot.count = 0;
}

size_t pass_run_wide(struct pass *pass, size_t first)
{
    const struct query *query = pass->query;
    struct walk walk = {pass};
    for (walk.sample = first; walk.sample < query->last && walk.steps < MOST_STEPS; walk.sample++) {
        const struct sample *sample = profile_sample(query->profile, walk.sample);
        uint32_t node = indexed_node(query, walk.sample);
        if (!node)
            continue;
        if (pass_slot(pass, sample) != walk.slot)
            end_slot(&walk);
        walk.slot = pass_slot(pass, sample);
        if (pass->by_path)
            add_to_path(&walk, node);
        add_to_set(&walk, SET_AT(&pass->of_thread, sample->thread));
        add_to_set(&walk, pass_set_of_cpu(pass, sample));
    }
    end_slot(&walk);
    free(walk.in_slot.items);
    scratch_clear(query->paths, false);
    return walk.sample;
}
