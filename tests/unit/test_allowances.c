/* What a target can make without end has to level off. */
#include "stacktop/namer.h"
#include "symbols/registry.h"
#include "unit.h"

#include <stdio.h>

struct world {
    struct modules *modules;
    struct profile *profile;
    struct namer *namer;
    char map_path[32];
};

static int set_up(void **state)
{
    struct world *world = *state = NEW(struct world);
    *world = (struct world){modules_create(false), profile_create()};
    world->namer = namer_create(world->modules, world->profile);
    world->profile->ceiling = 1 << 20;
    snprintf(world->map_path, sizeof world->map_path, "/tmp/perf-%d.map", getpid());
    unlink(world->map_path);
    return 0;
}

static int tear_down(void **state)
{
    struct world *world = *state;
    unlink(world->map_path);
    namer_destroy(world->namer);
    profile_destroy(world->profile);
    modules_destroy(world->modules);
    free(world);
    return 0;
}

/* Function N lies at 16 N. */
static void write_map(const struct world *world, unsigned functions, int name_length)
{
    FILE *map = fopen(world->map_path, "w");
    assert_non_null(map);
    for (unsigned i = 1; i <= functions; i++)
        fprintf(map, "%x 10 %0*u\n", 16 * i, name_length, i);
    assert_int_equal(fclose(map), 0);
}

static uint32_t frame_at(const struct world *world, struct module *module, uint64_t offset)
{
    struct jit_code code = {0};
    module_find_jit(module, offset, SECOND, &code);
    return namer_frame(world->namer, &(struct code_address){offset, module->id, code.generation});
}

static const char *name_of(const struct world *world, uint32_t frame)
{
    const struct profile *profile = world->profile;
    return profile_text(profile,
                        profile->functions.items[profile->frames.items[frame].function].name);
}

static size_t entries(const struct profile *profile)
{
    return profile->frames.count + profile->functions.count + profile->strings.count;
}

TEST(new_jit_functions_fold_and_known_ones_keep_their_names)
{
    enum { FUNCTIONS = 80000 };
    const struct world *world = *state;
    write_map(world, FUNCTIONS, 5);
    struct module *module = modules_add_jit(world->modules, getpid(), "node");
    size_t halfway = 0;
    for (uint64_t i = 1; i <= FUNCTIONS; i++) {
        assert_int_equal(frame_at(world, module, 16 * i), frame_at(world, module, 16 * i + 9));
        halfway = i == FUNCTIONS / 2 ? entries(world->profile) : halfway;
    }
    assert_int_equal(entries(world->profile), halfway);
    assert_string_equal(name_of(world, frame_at(world, module, 16)), "00001");
    assert_string_equal(name_of(world, frame_at(world, module, 16UL * FUNCTIONS)), "[folded]");
    assert_int_equal(world->profile->notes.count, 1);
}

TEST(unnamed_jit_code_levels_off_and_leaves_room_for_names)
{
    enum { ADDRESSES = 120000 };
    const struct world *world = *state;
    struct module *module = modules_add_jit(world->modules, getpid(), "java");
    uint32_t first = frame_at(world, module, 16), last = 0;
    size_t halfway = 0;
    for (uint64_t i = 1; i <= ADDRESSES; i++) {
        last = frame_at(world, module, 16 + i);
        halfway = i == ADDRESSES / 2 ? entries(world->profile) : halfway;
    }
    assert_int_equal(entries(world->profile), halfway);
    write_map(world, ADDRESSES / 16, 5);
    namer_finish(world->namer);
    assert_string_equal(name_of(world, first), "00001");
    assert_string_equal(name_of(world, last), "[java JIT]");
    assert_int_equal(world->profile->frames.items[last].tag, FRAME_NO_ADDRESS);
    assert_string_equal(name_of(world, frame_at(world, module, ADDRESSES)), "07500");
}

TEST(a_file_that_comes_after_too_much_code_is_one_frame)
{
    const struct world *world = *state;
    struct module *early = modules_open(world->modules, &(struct mapping_origin){.path = "/no/a"});
    struct module *late = modules_open(world->modules, &(struct mapping_origin){.path = "/no/b"});
    for (uint64_t offset = 0; offset <= (64 << 20) / PROFILE_FRAME_COST; offset++)
        frame_at(world, early, offset);
    assert_int_equal(frame_at(world, late, 1), frame_at(world, late, 2));
    assert_int_not_equal(frame_at(world, early, 1 << 30), frame_at(world, early, 1 << 29));
    assert_int_equal(world->profile->notes.count, 1);
}

TEST(the_maps_of_processes_that_have_gone_make_way)
{
    enum { PROCESSES = 80 };
    const struct world *world = *state;
    write_map(world, 1000, 1000);
    struct module *module = NULL;
    for (int i = 0; i < PROCESSES; i++)
        module_retire_jit(module = modules_add_jit(world->modules, getpid(), "node"));
    assert_in_range(world->modules->memory_used, 1 << 20, 36 << 20);
    assert_int_equal(strlen(name_of(world, frame_at(world, module, 16))), 1000);
}

TEST(all_maps_together_stop_at_their_limit)
{
    const struct world *world = *state;
    write_map(world, 1, 5);
    world->modules->memory_used = MAX_MODULE_MEMORY + 1;
    uint32_t frame = frame_at(world, modules_add_jit(world->modules, getpid(), "node"), 16);
    assert_string_equal(name_of(world, frame), "[node JIT]");
    assert_non_null(strstr(profile_text(world->profile, world->profile->modules.items[1].problem),
                           "beyond the limits"));
}

TEST(files_and_processes_beyond_the_limit_share_a_module)
{
    const struct world *world = *state;
    for (int i = 0; i < MAX_MODULES + 100; i++) {
        AUTO_FREE char *path = mem_printf("/no/%d", i);
        modules_open(world->modules, &(struct mapping_origin){.path = path});
    }
    struct module *file = modules_open(world->modules, &(struct mapping_origin){.path = "/bin/sh"});
    struct module *jit = modules_add_jit(world->modules, 1, "node");
    assert_ptr_equal(jit, modules_add_jit(world->modules, 2, "java"));
    assert_string_equal(name_of(world, frame_at(world, file, 16)), "[other files]");
    assert_string_equal(name_of(world, frame_at(world, jit, 16)), "[other JIT]");
    assert_int_equal(world->modules->entries.count, MAX_MODULES + 2);
}

#define IN_WORLD(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_WORLD(new_jit_functions_fold_and_known_ones_keep_their_names),
        IN_WORLD(unnamed_jit_code_levels_off_and_leaves_room_for_names),
        IN_WORLD(a_file_that_comes_after_too_much_code_is_one_frame),
        IN_WORLD(the_maps_of_processes_that_have_gone_make_way),
        IN_WORLD(all_maps_together_stop_at_their_limit),
        IN_WORLD(files_and_processes_beyond_the_limit_share_a_module),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
