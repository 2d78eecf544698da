/* The writer of recordings. A recording numbers its entries itself, as it first needs them, so it
 * holds only what its samples use and outlives the profile's renumbering. */
#ifndef FORMATS_RECORDER_H
#define FORMATS_RECORDER_H

#include "recording.h"
#include "stacktop/base/map.h"
#include "stacktop/formats.h"

/* The recording's numbers for one of the profile's tables. */
struct numbering {
    ARRAY(uint32_t) numbers; /* by the profile's id; 0 if not recorded */
    uint32_t last;
};

struct recorded_module {
    struct profile_module as_recorded;
    uint32_t number;
    uint64_t shift; /* added to the module's offsets */
    bool is_moved;  /* the shift is settled; it is 0 for what has been recorded before */
};

struct recorded_process {
    bool recorded, exited;
    uint32_t name, cgroup, members, command_hash;
};

struct recorded_thread {
    bool recorded, exited;
    uint32_t name;
};

struct recorder {
    struct profile *profile;
    bool with_args;
    struct block_writer *blocks;
    struct buffer columns[COLUMN_COUNT];
    unsigned flags; /* of the block being filled */
    struct steps steps;

    struct numbering strings, functions, frames;
    ARRAY(struct recorded_module) modules;
    uint32_t last_module;
    ARRAY(uint64_t) last_offsets; /* by the function's number */
    uint32_t revision;
    ARRAY(struct recorded_process) processes;
    ARRAY(struct recorded_thread) threads;

    const struct profile *stack_source; /* whose stacks the samples name */
    struct numbering stacks;
    ARRAY(uint32_t) new_stacks;
    struct map callee_ranks;       /* by the numbers of the calling and the called frame */
    ARRAY(uint32_t) callee_counts; /* by the number of the calling frame */
    struct sample previous;
    size_t next_sample;

    /* What is said about the run: the profile's own account, unless an excerpt has set another. */
    const struct run_facts *excerpt;
    struct profile_meta meta_at_start;
    bool started;
    uint64_t origin;
    size_t closed_periods;
    struct buffer last_run;
};

/* recorder.c */
void recorder_add(struct recorder *recorder, const struct sample *sample,
                  const struct profile_detail *detail);
/* Ends the block if it has grown large. Call only between records. */
void recorder_make_room(struct recorder *recorder);

/* recorder_tables.c. These return the recording's number, after recording the entry if it is new.
 */
uint32_t recorder_frame(struct recorder *recorder, uint32_t id);
void recorder_thread(struct recorder *recorder, uint32_t id);
/* Records the entries that have changed since they were recorded. */
void recorder_revise(struct recorder *recorder);
/* Fills the run's column. False if it says nothing new. */
bool recorder_describe_run(struct recorder *recorder, uint64_t now);

/* The place of an id's number. It moves when another id is looked up. */
static inline uint32_t *numbering_slot(struct numbering *numbering, uint32_t id)
{
    if (id >= numbering->numbers.count)
        ARRAY_RESIZE(&numbering->numbers, id + 1);
    return &numbering->numbers.items[id];
}

#endif
