/* One pass over the samples, which adds each to the series of the rows that it is in.
 *
 * A sample's rows are those of its thread, of its CPU, or of its path node and that node's
 * ancestors. Each of these has a set of rows in one number: a bit for each row, or in a wide pass
 * the head of a list. */
#ifndef QUERY_PASS_H
#define QUERY_PASS_H

#include "outline_work.h"
#include "series.h"

enum { NARROW_PASS_ROWS = 64 };

struct pass_row {
    uint32_t position; /* among the series */
    size_t next_sample;
    /* Within the slot that the pass is in: */
    struct evidence evidence;
    uint64_t other; /* weight */
};

struct row_link {
    uint32_t row, next; /* `next` counts from 1, like a head */
};

/* In a narrow pass millions of nodes share a few sets, so each has only its set's number, and a
 * quarter of the memory is read. The rows of one tree nest or are apart, so the rows of two make
 * at most a few thousand sets. */
struct node_sets {
    ARRAY(uint16_t) of_node;
    ARRAY(uint64_t) bits;
    struct map numbers;     /* by bits */
    ARRAY(uint32_t) joined; /* the nodes to clear */
};

struct pass {
    struct query *query;
    struct series *series;
    ARRAY(struct pass_row) rows;
    bool wide, by_path, inherit;
    ARRAY(uint64_t) of_group, of_thread, of_cpu;
    struct node_sets nodes; /* in a wide pass, the scratch's values are used instead */
    ARRAY(struct row_link) links;
};

#define SET_AT(array, index) ((index) < (array)->count ? (array)->items[index] : 0)

/* Adds the last row to a set. */
static inline void pass_join(struct pass *pass, uint64_t *set)
{
    if (!pass->wide) {
        *set |= UINT64_C(1) << (pass->rows.count - 1);
        return;
    }
    ARRAY_PUSH(&pass->links, {(uint32_t)pass->rows.count - 1, (uint32_t)*set});
    *set = pass->links.count;
}

/* Both add the last row to the sets of the members' origins. */
void pass_join_narrow(struct pass *pass, const struct member *members, size_t count);
void pass_join_wide(struct pass *pass, const struct member *members, size_t count);

/* Both take every row on from its `next_sample`, and clear the scratch. A narrow pass goes to the
 * query's last; a wide one returns where it has stopped. */
void pass_run_narrow(struct pass *pass, size_t first);
size_t pass_run_wide(struct pass *pass, size_t first);

static inline uint64_t pass_slot(const struct pass *pass, const struct sample *sample)
{
    return (sample->time - pass->query->selection.from - 1) / SLOT;
}

static inline void pass_add(struct pass *pass, struct pass_row *row, const struct sample *sample)
{
    if (sample_is_evidence(pass->query->profile, sample)) {
        row->evidence.weight += sample->weight;
        row->evidence.count += sample->count;
    } else if (sample->state != STATE_RUNNING && sample->weight > SLOT) {
        series_add_wait(&pass->series[row->position], sample->time - pass->query->selection.from,
                        sample->weight);
    } else {
        row->other += sample->weight;
    }
}

static inline void pass_end_slot(struct pass *pass, struct pass_row *row, uint64_t slot)
{
    series_add(&pass->series[row->position], slot, row->other + row->evidence.weight,
               row->evidence);
    row->other = 0;
    row->evidence = (struct evidence){0};
}

static inline uint64_t pass_set_of_cpu(const struct pass *pass, const struct sample *sample)
{
    return sample_is_on_cpu(sample) ? SET_AT(&pass->of_cpu, sample->cpu) : 0;
}

#endif
