#include "symbols/jit_table.h"
#include "unit.h"

#include <inttypes.h>

/* Parses the first `size` bytes of a file, going on from where `progress` is. */
static void parse(jit_parser *parser, struct jit_table *table, struct jit_progress *progress,
                  const struct buffer *file, size_t size)
{
    for (uint64_t from = UINT64_MAX; from != progress->offset && progress->offset < size;) {
        from = progress->offset;
        parser(table, progress, cursor_of(file->bytes + from, MIN(size - from, JIT_PIECE)), size);
    }
}

static const char *name_at(const struct jit_table *table, uint64_t address, uint64_t time)
{
    uint32_t generation = jit_table_find(table, address, time);
    return generation ? jit_table_name(table, generation) : "";
}

TEST(maps_as_they_are_written)
{
    AUTO_BUFFER struct buffer file = {0};
    buffer_add_text(&file, "\xef\xbb\xbf"
                           "1000 10 first one\r\n\n  0X10A0\t0x10   second  \nnonsense\n3000 10\n"
                           "ffffffffffffffff 10 wraps\n4000 0 empty\n5000 10 ");
    memset(buffer_extend(&file, 3 * JIT_PIECE), 'x', 3 * JIT_PIECE);
    buffer_add_text(&file, "\n6000 10 after\n7000 10 unfinis");
    struct jit_table table = {0};
    parse(jit_parse_map, &table, &(struct jit_progress){0}, &file, file.size);
    assert_string_equal(name_at(&table, 0x100f, 0), "first one");
    assert_string_equal(name_at(&table, 0x1010, 0), "");
    assert_string_equal(name_at(&table, 0x10a0, 0), "second");
    assert_string_equal(name_at(&table, 0x6000, 0), "after");
    assert_int_equal(table.entries.count, 3);
    jit_table_deinit(&table);
}

TEST(a_growing_map_agrees_with_a_plain_search)
{
    enum { COUNT = 500, SPACE = 1 << 20 };
    uint64_t seed = 7, starts[COUNT], sizes[COUNT];
    AUTO_BUFFER struct buffer file = {0};
    struct jit_table table = {0};
    struct jit_progress progress = {0};
    for (int i = 0; i < COUNT; i++) {
        starts[i] = random_below(&seed, SPACE);
        sizes[i] = 1 + random_below(&seed, 1U << random_below(&seed, 18));
        buffer_printf(&file, "%" PRIx64 " %" PRIx64 " f%d\n", starts[i], sizes[i], i);
        parse(jit_parse_map, &table, &progress, &file, file.size - random_below(&seed, 8));
    }
    parse(jit_parse_map, &table, &progress, &file, file.size);
    for (int round = 0; round < 5000; round++) {
        uint64_t address = random_below(&seed, SPACE);
        uint32_t first = 0, last = 0;
        for (uint32_t i = 0; i < COUNT; i++) {
            last = address - starts[i] < sizes[i] ? i + 1 : last;
            first = first ? first : last;
        }
        assert_int_equal(jit_table_find(&table, address, 0), last);
        assert_int_equal(jit_table_find_first(&table, address), first);
    }
    jit_table_deinit(&table);
}

static void start_record(struct buffer *file, uint32_t type, size_t body, uint64_t time)
{
    buffer_add_uint(file, type, 4);
    buffer_add_uint(file, 16 + body, 4);
    buffer_add_uint(file, time, 8);
    memset(buffer_extend(file, 16), 0, 16); /* pid, tid and mapping */
}

static void add_load(struct buffer *file, uint64_t time, uint64_t start, size_t size,
                     const char *name)
{
    start_record(file, 0, 40 + strlen(name) + 1 + size, time);
    buffer_add(file, (uint64_t[]){start, size, 0}, 24);
    buffer_add(file, name, strlen(name) + 1);
    memset(buffer_extend(file, size), 0x90, size);
}

TEST(a_jitdump_knows_when_code_came_and_moved)
{
    AUTO_BUFFER struct buffer file = {0};
    buffer_add(&file, (uint32_t[10]){0x4a695444, 1, 40}, 40);
    add_load(&file, 100, 0x1000, 0x21, "old");
    add_load(&file, 150, 0x100000, 2 * JIT_PIECE, "large");
    add_load(&file, 200, 0x1000, 0x21, "new");
    start_record(&file, 1, 48, 300);
    buffer_add(&file, (uint64_t[]){0x1000, 0x2000, 0x21, 0}, 32);
    struct jit_table table = {0};
    struct jit_progress progress = {0};
    for (size_t size = 0; size < file.size; size += 37)
        parse(jit_parse_dump, &table, &progress, &file, size);
    parse(jit_parse_dump, &table, &progress, &file, file.size);
    assert_string_equal(name_at(&table, 0x1000, 199), "old");
    assert_string_equal(name_at(&table, 0x1000, 200), "new");
    assert_string_equal(name_at(&table, 0x110000, 200), "large");
    assert_string_equal(name_at(&table, 0x2020, 300), "new");
    assert_false(progress.broken);

    memset(buffer_extend(&file, 64), 0, 64); /* a record of no size would never end */
    parse(jit_parse_dump, &table, &progress, &file, file.size);
    assert_true(progress.broken);
    jit_table_deinit(&table);
}

TEST(names_beyond_the_limit_are_refused)
{
    struct jit_table table = {0};
    for (size_t i = 0; i < 2 * JIT_MAX_NAME_BYTES / JIT_MAX_NAME && !table.full; i++) {
        AUTO_FREE char *line = mem_printf("%zx 100 %2000d\n", i << 8, 0);
        memset(strstr(line, " 100 ") + 5, 'x', 2000);
        jit_parse_map(&table, &(struct jit_progress){0}, cursor_of(line, strlen(line)), 0);
    }
    assert_true(table.full);
    assert_int_equal(strlen(name_at(&table, 0, 0)), JIT_MAX_NAME - 1);
    assert_true(table.names.size <= JIT_MAX_NAME_BYTES + JIT_MAX_NAME);
    jit_table_deinit(&table);
}

TEST(functions_beyond_the_limit_are_refused)
{
    struct jit_table table = {0};
    ARRAY_RESIZE(&table.entries, JIT_MAX_ENTRIES - 1);
    static const char lines[] = "100 10 last\n200 10 beyond\n";
    jit_parse_map(&table, &(struct jit_progress){0}, cursor_of(lines, strlen(lines)), 0);
    assert_true(table.full);
    assert_string_equal(name_at(&table, 0x100, 0), "last");
    assert_string_equal(name_at(&table, 0x200, 0), "");
    jit_table_deinit(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(maps_as_they_are_written),
        cmocka_unit_test(a_growing_map_agrees_with_a_plain_search),
        cmocka_unit_test(a_jitdump_knows_when_code_came_and_moved),
        cmocka_unit_test(names_beyond_the_limit_are_refused),
        cmocka_unit_test(functions_beyond_the_limit_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
