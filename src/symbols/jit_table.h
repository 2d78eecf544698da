/* Every function that a runtime has announced, in order, and the parsers of the two formats that
 * announce them. No I/O and no locking. A zeroed table is empty. */
#ifndef SYMBOLS_JIT_TABLE_H
#define SYMBOLS_JIT_TABLE_H

#include "stacktop/base/array.h"
#include "stacktop/base/buffer.h"
#include "stacktop/base/cursor.h"
#include "stacktop/base/map.h"

enum {
    JIT_MAX_ENTRIES = 1 << 21,
    JIT_MAX_NAME = 1024,
    JIT_MAX_NAME_BYTES = 128 << 20,
};

struct jit_entry {
    uint64_t start;
    uint64_t time; /* when the code was loaded; 0 if unknown */
    uint32_t size, name;
    uint32_t older[2]; /* the next entries in its first and its last bucket */
};

struct jit_table {
    ARRAY(struct jit_entry) entries; /* generation N is at index N - 1 */
    struct buffer names;
    struct map buckets;
    unsigned levels_used;
    bool full;
};

void jit_table_deinit(struct jit_table *table);
/* In bytes. */
size_t jit_table_size(const struct jit_table *table);
/* The generation that held the address at that time, or 0. */
uint32_t jit_table_find(const struct jit_table *table, uint64_t address, uint64_t time);
/* The first generation that ever held it, or 0. */
uint32_t jit_table_find_first(const struct jit_table *table, uint64_t address);
const char *jit_table_name(const struct jit_table *table, uint32_t generation);

/* How far a file has been parsed. Zeroed for its start. */
struct jit_progress {
    uint64_t offset;
    bool timed; /* a jitdump's times are on our clock */
    bool in_long_line;
    bool broken;
};

/* Each takes the bytes from progress->offset on, of a file of `file_size` bytes, and moves past
 * the entries that are complete. A piece must have JIT_PIECE bytes if the file does. */
enum { JIT_PIECE = 1 << 16 };
typedef void jit_parser(struct jit_table *table, struct jit_progress *progress, struct cursor piece,
                        uint64_t file_size);
jit_parser jit_parse_map, jit_parse_dump;

#endif
