/* The reader of recordings. It trusts nothing in them. */
#ifndef FORMATS_REPLAY_H
#define FORMATS_REPLAY_H

#include "recording.h"
#include "stacktop/base/map.h"
#include "stacktop/tally.h"

/* The profile's ids for one of the recording's tables, by number. */
typedef ARRAY(uint32_t) id_list;

/* Tasks and stacks are kept here as well, because profile_trim() may drop from the profile what the
 * recording goes on to use. Their `id` is 0 while they are not in the profile. */

struct replay_process {
    struct profile_process process;
    uint32_t id;
};

struct replay_thread {
    struct profile_thread thread; /* its `process` is an index of replay.processes */
    uint32_t id;
};

struct replay_stack {
    uint32_t parent, frame; /* the recording's numbers */
    uint32_t depth, id;
};

struct replay {
    struct profile *profile;
    struct block_reader *blocks;
    const char *fault; /* the first thing found wrong with the block */
    uint64_t position; /* bytes used */
    bool has_block, ended;
    uint32_t epoch;
    struct steps steps;

    id_list strings, modules, functions, frames;
    ARRAY(uint64_t) last_offsets; /* by the function's number */
    ARRAY(struct replay_process) processes;
    ARRAY(struct replay_thread) threads;
    struct map process_slots, thread_slots; /* to the index, plus one */

    ARRAY(struct replay_stack) stacks;
    id_list unresolved;
    struct map callees;     /* by the number of the calling frame and the rank */
    id_list callee_counts;  /* by the number of the calling frame */
    struct sample previous; /* its `thread` is a slot */
    uint64_t weights[PROFILE_MAX_EVENTS];

    bool sums_only;
    uint64_t sums_from;
    struct tally sums;
};

/* For `sums_only`, see importer_keep_sums(). */
struct replay *replay_create(struct profile *profile, bool sums_only, uint64_t sums_from);
/* Takes the whole blocks out of `input`. */
bool replay_read(struct replay *replay, struct buffer *input, bool at_end, struct error *error);
void replay_destroy(struct replay *replay);

/* replay_tables.c */
void replay_tables(struct replay *replay, struct block *block);
/* The profile's thread for a slot. */
uint32_t replay_thread(struct replay *replay, uint32_t slot);
void replay_drop_exited(struct replay *replay);

/* A value that must lie below `bound`. Otherwise the block is at fault, and the result is 0, which
 * every table has an entry for; so a record is read to its end and checked once. */
static inline uint64_t replay_check(struct replay *replay, uint64_t value, uint64_t bound,
                                    const char *fault)
{
    if (value < bound)
        return value;
    if (!replay->fault)
        replay->fault = fault;
    return 0;
}

/* The same for a condition. */
static inline bool replay_require(struct replay *replay, bool holds, const char *fault)
{
    replay_check(replay, !holds, 1, fault);
    return !replay->fault;
}

static inline uint32_t replay_id(struct replay *replay, const id_list *table, uint64_t number)
{
    return table->items[replay_check(replay, number, table->count,
                                     "it refers to an entry that does not exist")];
}

static inline uint32_t replay_u32(struct replay *replay, struct cursor *column)
{
    return (uint32_t)replay_check(replay, cursor_uleb(column), UINT64_C(1) << 32,
                                  "a number is out of range");
}

/* Whether to read another record from a column. */
static inline bool replay_more(struct replay *replay, const struct cursor *column)
{
    return replay_require(replay, !column->failed, "a record is cut short") && column->left;
}

#endif
