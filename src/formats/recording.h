/* What the writer and the reader of a recording share. docs/recording.md defines the format. */
#ifndef FORMATS_RECORDING_H
#define FORMATS_RECORDING_H

#include "stacktop/base/buffer.h"
#include "stacktop/base/cursor.h"
#include "stacktop/base/error.h"
#include "stacktop/profile.h"

/* The line ends after the signature show up a transfer in text mode. */
#define RECORDING_MAGIC "\x89stacktop\r\n\n"

enum {
    RECORDING_SIGNATURE_SIZE = 9,
    RECORDING_VERSION = 1,
    RECORDING_MAX_BLOCK = 8 << 20,
    RECORDING_MAX_EXPANSION = 32,    /* of a block's stored size */
    RECORDING_MAX_ENTRIES = 1 << 24, /* strings, modules, functions, frames: of each */
    RECORDING_MAX_STACKS = 1 << 22,  /* between two blocks that forget */
    RECORDING_MAX_TASKS = 1 << 22,
    RECORDING_MAX_SPOTS = 256, /* of a frame */
    RECORDING_MAX_BRANCHES = 1024,
    RECORDING_MAX_ARGUMENTS = 1 << 16,
    RECORDING_MAX_NOTES = 1024,
    RECORDING_MAX_PERIODS = 1 << 16,
    RECORDING_MAX_CPUS = 1 << 16,
    RECORDING_CPU_CLOCKS = 256,
};

/* Bounds times, and the sum of an event's weights. */
#define RECORDING_MAX_NUMBER (UINT64_C(1) << 62)

enum block_flag { BLOCK_FORGETS = 1, BLOCK_IS_LAST = 2 };

/* Like values stand together, which is what lets them compress. Each column refers only to those
 * before it. */
enum column {
    COLUMN_STRINGS,
    COLUMN_MODULES,
    COLUMN_FUNCTIONS,
    COLUMN_FRAMES,
    COLUMN_RENAMES,
    COLUMN_PROCESSES,
    COLUMN_THREADS,
    COLUMN_RUN,
    COLUMN_SAMPLES,
    COLUMN_TIMES,
    COLUMN_STACKS,
    COLUMN_CALLS,
    COLUMN_CALLEES,
    COLUMN_DETAILS,
    COLUMN_COUNT
};

/* What a sample has that the one before it does not. */
enum sample_flag {
    SAMPLE_THREAD = 1,
    SAMPLE_CPU = 2,
    SAMPLE_KIND = 4,
    SAMPLE_WEIGHT = 8,
    SAMPLE_COUNT = 16,
    SAMPLE_NEW_STACK = 32,
    SAMPLE_DETAIL = 64,
};

enum task_flag { TASK_IS_NEW = 1, TASK_EXITED = 2 };

/* A step is a number written as its difference from the last of its kind. Differences wrap around,
 * and small ones of either sign take few bytes. */
static inline void add_step(struct buffer *column, uint64_t value, uint64_t *last)
{
    uint64_t difference = value - *last;
    buffer_add_uleb(column, difference << 1 ^ -(difference >> 63));
    *last = value;
}

static inline uint64_t read_step(struct cursor *column, uint64_t *last)
{
    uint64_t number = cursor_uleb(column);
    return *last += number >> 1 ^ -(number & 1);
}

/* The last value of each kind of step, but for offsets. */
struct steps {
    uint64_t name;        /* of a function */
    uint64_t function[2]; /* of a new frame, and of a renamed one */
    uint64_t renamed, callee;
    uint64_t clocks[RECORDING_CPU_CLOCKS];
};

/* The value that a sample's time is a step from: a timer fires one weight after it last did. */
static inline uint64_t *steps_expected_time(struct steps *steps, const struct profile *profile,
                                            const struct sample *sample)
{
    uint64_t *clock = &steps->clocks[sample->cpu % RECORDING_CPU_CLOCKS];
    if (sample->state == STATE_RUNNING && sample->count && sample->event < profile->events.count &&
        profile->events.items[sample->event].is_time)
        *clock += sample->weight;
    return clock;
}

/* Blocks: framing, checksums and compression. */

struct block_writer;

/* Starts `out` with the file's header. */
struct block_writer *block_writer_create(struct buffer *out);
/* Empties the columns. */
void block_write(struct block_writer *writer, unsigned flags, struct buffer columns[COLUMN_COUNT]);
void block_writer_destroy(struct block_writer *writer);

struct block {
    unsigned flags;
    struct cursor columns[COLUMN_COUNT]; /* valid until the next block is read */
};

enum block_result { BLOCK_READ, BLOCK_INCOMPLETE, BLOCK_REFUSED };

struct block_reader;

struct block_reader *block_reader_create(void);
/* Moves `input` past what it has used. */
enum block_result block_read(struct block_reader *reader, struct cursor *input, struct block *block,
                             struct error *error);
void block_reader_destroy(struct block_reader *reader);

/* The run's single values, as one list for both directions. */

struct run_facts {
    uint64_t origin, now;
    struct profile_meta meta;
    struct profile_health health; /* without its `cpus` */
};

enum field_type { FIELD_BOOL, FIELD_U32, FIELD_U64, FIELD_TIME, FIELD_STRING, FIELD_PERCENT };

struct field {
    enum field_type type;
    size_t offset;
};

struct field_list {
    const struct field *fields;
    size_t count;
};

/* Of struct run_facts, struct profile_event, struct profile_cpu and struct profile_module. */
extern const struct field_list run_fields, event_fields, cpu_fields, module_fields;

uint64_t field_get(const struct field *field, const void *record);
void field_set(const struct field *field, void *record, uint64_t value);

#endif
