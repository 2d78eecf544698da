/* An entry goes into the level whose buckets are just wide enough for it, so it lies in two at
 * most, and neither size nor overlap costs memory. */
#include "jit_table.h"

#include <ctype.h>

enum { LEVELS = 6, MAX_STEPS = 1024, LONGEST_LINE = JIT_PIECE };
enum { DUMP_MAGIC = 0x4a695444, DUMP_HEADER = 40, DUMP_COUNTER_TIMES = 1, RECORD_HEADER = 16 };
enum { RECORD_LOAD = 0, RECORD_MOVE = 1 };

static unsigned level_shift(unsigned level)
{
    return 8 + 4 * level;
}

static uint64_t bucket_of(uint64_t address, unsigned level)
{
    return address >> level_shift(level) << 3 | level;
}

void jit_table_deinit(struct jit_table *table)
{
    ARRAY_FREE(&table->entries);
    buffer_deinit(&table->names);
    map_deinit(&table->buckets);
}

size_t jit_table_size(const struct jit_table *table)
{
    return table->entries.count * sizeof(struct jit_entry) + table->names.size +
           table->buckets.capacity * sizeof(struct map_slot);
}

static uint32_t find(const struct jit_table *table, uint64_t address, uint64_t time, bool first)
{
    uint32_t best = 0;
    for (unsigned level = 0; level < LEVELS; level++) {
        if (!(table->levels_used & 1U << level))
            continue;
        uint64_t bucket = bucket_of(address, level);
        uint32_t generation = (uint32_t)map_get(&table->buckets, bucket);
        for (unsigned steps = 0; generation > (first ? 0 : best) && steps < MAX_STEPS; steps++) {
            const struct jit_entry *entry = &table->entries.items[generation - 1];
            if (address - entry->start < entry->size && entry->time <= time &&
                (!first || !best || generation < best))
                best = generation;
            generation = entry->older[bucket_of(entry->start, level) != bucket];
        }
    }
    return best;
}

uint32_t jit_table_find(const struct jit_table *table, uint64_t address, uint64_t time)
{
    return find(table, address, time, false);
}

uint32_t jit_table_find_first(const struct jit_table *table, uint64_t address)
{
    return find(table, address, UINT64_MAX, true);
}

const char *jit_table_name(const struct jit_table *table, uint32_t generation)
{
    return (const char *)table->names.bytes + table->entries.items[generation - 1].name;
}

/* A map that is written anew repeats most of itself. */
static bool is_current(const struct jit_table *table, uint64_t start, uint64_t size,
                       const char *name)
{
    uint32_t generation = jit_table_find(table, start, UINT64_MAX);
    if (!generation || generation != jit_table_find(table, start + size - 1, UINT64_MAX))
        return false;
    const struct jit_entry *entry = &table->entries.items[generation - 1];
    return entry->start == start && entry->size == size &&
           strcmp(jit_table_name(table, generation), name) == 0;
}

static void add(struct jit_table *table, uint64_t start, uint64_t size, uint64_t time,
                const char *text, size_t length)
{
    char name[JIT_MAX_NAME] = "";
    memcpy(name, text, MIN(length, sizeof name - 1));
    unsigned level = 0;
    while (level < LEVELS && size > UINT64_C(1) << level_shift(level))
        level++;
    table->full = table->entries.count >= JIT_MAX_ENTRIES || table->names.size > JIT_MAX_NAME_BYTES;
    if (table->full || !size || level == LEVELS || start + size < start || !*name ||
        is_current(table, start, size, name))
        return;
    struct jit_entry entry = {start, time, (uint32_t)size, (uint32_t)table->names.size};
    const uint64_t buckets[2] = {bucket_of(start, level), bucket_of(start + size - 1, level)};
    for (size_t i = 0; i < 2; i++)
        entry.older[i] = (uint32_t)map_get(&table->buckets, buckets[i]);
    ARRAY_PUSH(&table->entries, entry);
    for (size_t i = 0; i < 2; i++)
        map_put(&table->buckets, buckets[i], table->entries.count);
    buffer_add(&table->names, name, strlen(name) + 1);
    table->levels_used |= 1U << level;
}

/* Moves past a hexadecimal number and the blanks around it. The line's newline stops it. */
static bool take_number(const char **at, uint64_t *number)
{
    char *end;
    *at += strspn(*at, " \t");
    if (!isxdigit((unsigned char)**at))
        return false;
    *number = strtoull(*at, &end, 16);
    for (*at = end; isblank((unsigned char)**at);)
        (*at)++;
    return *at != end;
}

/* "START SIZE NAME" */
static void parse_line(struct jit_table *table, const char *at, const char *end)
{
    static const char byte_order_mark[3] = {'\xef', '\xbb', '\xbf'};
    uint64_t start, size;
    if (end - at > 3 && memcmp(at, byte_order_mark, 3) == 0)
        at += 3;
    if (!take_number(&at, &start) || !take_number(&at, &size))
        return;
    while (end > at && isspace((unsigned char)end[-1]))
        end--;
    add(table, start, size, 0, at, (size_t)(end - at));
}

void jit_parse_map(struct jit_table *table, struct jit_progress *progress, struct cursor piece,
                   __attribute__((unused)) uint64_t file_size)
{
    for (const uint8_t *end; piece.left && (end = memchr(piece.at, '\n', piece.left));) {
        size_t length = (size_t)(end - piece.at) + 1;
        const char *line = (const char *)cursor_take(&piece, length);
        if (!progress->in_long_line)
            parse_line(table, line, (const char *)end);
        progress->in_long_line = false;
        progress->offset += length;
    }
    if (piece.left >= LONGEST_LINE) {
        progress->in_long_line = true;
        progress->offset += piece.left;
    }
}

static void parse_dump_header(struct jit_progress *progress, struct cursor in)
{
    uint32_t magic = cursor_u32(&in);
    cursor_take(&in, 4); /* version */
    uint32_t size = cursor_u32(&in);
    cursor_take(&in, 20); /* machine, padding, pid and time */
    progress->timed = !(cursor_u64(&in) & DUMP_COUNTER_TIMES);
    if (in.failed)
        return;
    progress->broken = magic != DUMP_MAGIC || size < DUMP_HEADER;
    progress->offset = size;
}

static void parse_record(struct jit_table *table, uint32_t type, uint64_t time, struct cursor in)
{
    cursor_take(&in, 16); /* pid, tid and mapping */
    uint64_t start = cursor_u64(&in);
    if (type == RECORD_LOAD) {
        uint64_t size = cursor_u64(&in);
        cursor_take(&in, 8); /* serial number */
        if (!in.failed)
            add(table, start, size, time, (const char *)in.at, in.left);
    } else if (type == RECORD_MOVE) {
        uint64_t destination = cursor_u64(&in), size = cursor_u64(&in);
        uint32_t moved = jit_table_find(table, start, UINT64_MAX);
        const char *name = moved ? jit_table_name(table, moved) : "";
        if (!in.failed)
            add(table, destination, size, time, name, strlen(name));
    }
}

void jit_parse_dump(struct jit_table *table, struct jit_progress *progress, struct cursor piece,
                    uint64_t file_size)
{
    enum { NEEDED = RECORD_HEADER + 40 + JIT_MAX_NAME }; /* the code itself is skipped */
    if (!progress->offset) {
        parse_dump_header(progress, piece);
        return;
    }
    while (piece.left >= RECORD_HEADER) {
        struct cursor in = piece;
        uint32_t type = cursor_u32(&in), size = cursor_u32(&in);
        uint64_t time = cursor_u64(&in);
        progress->broken = size < RECORD_HEADER;
        if (progress->broken || progress->offset + size > file_size ||
            piece.left < MIN(size, NEEDED))
            return;
        parse_record(table, type, progress->timed ? time : 0,
                     cursor_split(&in, MIN(size, NEEDED) - RECORD_HEADER));
        progress->offset += size;
        cursor_take(&piece, size);
    }
}
