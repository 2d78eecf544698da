/* Perf maps and jitdump files, read as they grow. */
#include "symbols/jit_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void follow(jit_parser *parse, const uint8_t *data, size_t size)
{
    struct jit_table table = {0};
    struct jit_progress progress = {0};
    for (size_t written = size / 2, round = 0; round < 2; written = size, round++) {
        for (uint64_t from = UINT64_MAX;
             from != progress.offset && progress.offset < written && !progress.broken;) {
            from = progress.offset;
            size_t length = MIN(written - from, JIT_PIECE);
            AUTO_FREE char *piece = memcpy(mem_alloc(length + 1, 1), data + from, length);
            parse(&table, &progress, cursor_of(piece, length), written);
        }
    }
    ARRAY_EACH (entry, &table.entries) {
        uint32_t generation = jit_table_find(&table, entry->start, UINT64_MAX);
        if (generation && !*jit_table_name(&table, generation))
            abort();
    }
    jit_table_deinit(&table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    follow(jit_parse_map, data, size);
    follow(jit_parse_dump, data, size);
    return 0;
}
