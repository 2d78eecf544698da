/* Seeded property tests of the map, address spaces, text and the memory ceiling. */
#include "stacktop/base/text.h"
#include "stacktop/profile.h"
#include "stacktop/tasks.h"
#include "unit.h"

#include <unistr.h>

TEST(map_agrees_with_an_array)
{
    enum { KEYS = 300 };
    uint64_t model[KEYS] = {0}, seed = 2;
    struct map map = {0};
    for (uint64_t step = 1; step < 50000; step++) {
        uint32_t key = random_below(&seed, KEYS), other = random_below(&seed, KEYS);
        model[key] = random_below(&seed, 3) ? step : 0;
        if (model[key])
            map_put(&map, key, step);
        else
            map_remove(&map, key);
        assert_int_equal(map_get(&map, other), model[other]);
    }
    map_deinit(&map);
}

TEST(a_stack_has_one_id)
{
    enum { STEPS = 5000, FRAMES = 3 };
    static uint32_t model[STEPS + 1][FRAMES];
    struct profile *profile = profile_create();
    uint64_t seed = 6;
    for (uint32_t step = 0, stack = 0; step < STEPS; step++) {
        uint32_t parent = random_below(&seed, 8) ? stack : 0, frame = random_below(&seed, FRAMES);
        uint32_t *known = &model[parent][frame];
        *known = *known ? *known : (uint32_t)profile->stacks.count;
        stack = profile_stack(profile, parent, frame);
        assert_int_equal(stack, *known);
    }
    profile_destroy(profile);
}

TEST(a_mapping_replaces_just_what_it_covers_and_spares_forks)
{
    enum { SIZE = 64 };
    uint64_t model[2][SIZE] = {0}, seed = 3;
    struct address_space *spaces[2] = {0};
    for (uint64_t step = 1; step < 5000; step++) {
        uint32_t which = random_below(&seed, 2), start = random_below(&seed, SIZE);
        uint32_t end = start + 1 + random_below(&seed, MIN(SIZE - start, 12));
        space_map(&spaces[which], &(struct mapping){start, end, step});
        while (start < end)
            model[which][start++] = step;
        if (!random_below(&seed, 20)) {
            space_release(spaces[!which]);
            spaces[!which] = space_share(spaces[which]);
            memcpy(model[!which], model[which], sizeof model[0]);
        }
        for (size_t i = 0; i < 2 * SIZE; i++) {
            const struct mapping *found = space_find(spaces[i / SIZE], i % SIZE);
            assert_int_equal(found ? found->bias : 0, model[i / SIZE][i % SIZE]);
        }
    }
    space_release(spaces[0]);
    space_release(spaces[1]);
}

TEST(any_bytes_become_text_and_stay_so)
{
    uint64_t seed = 4;
    for (int round = 0; round < 5000; round++) {
        char bytes[24];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (char)random_below(&seed, 256);
        AUTO_FREE char *clean = text_clean(bytes, sizeof bytes);
        AUTO_FREE char *again = text_clean(clean, strlen(clean));
        assert_string_equal(clean, again);
        assert_null(u8_check((const uint8_t *)clean, strlen(clean)));
        assert_null(strpbrk(clean, "\x1b\n\r\t\x7f"));
        assert_null(strstr(clean, "\xc2\x9b"));
    }
}

enum { NAMES = 3, ROOTS = 4 };

struct totals {
    uint64_t weight[NAMES][ROOTS], count;
};

static struct totals add_up(const struct profile *profile)
{
    struct totals totals = {0};
    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct sample *sample = profile_sample(profile, i);
        const struct profile_process *process =
            &profile->processes.items[profile->threads.items[sample->thread].process];
        uint32_t root = sample->stack;
        while (profile->stacks.items[root].parent)
            root = profile->stacks.items[root].parent;
        const struct profile_frame *frame =
            &profile->frames.items[profile->stacks.items[root].frame];
        const char *function =
            profile_text(profile, profile->functions.items[frame->function].name);
        assert_true(i == 0 || profile_sample(profile, i - 1)->time <= sample->time);
        totals.weight[profile_text(profile, process->name)[0] - 'a'][function[1] - '0'] +=
            sample->weight;
        totals.count += sample->count;
    }
    return totals;
}

static uint32_t random_stack(struct profile *profile, uint64_t *seed, uint32_t root)
{
    uint32_t stack = 0;
    for (uint32_t depth = 0, function = root; depth < 8;
         depth++, function = random_below(seed, 1 + depth * 3)) {
        uint32_t frame = profile_frame(profile, 1, function * 16 + random_below(seed, 2), 0);
        AUTO_FREE char *name = mem_printf("f%u", function);
        profile_name_frame(profile, frame, profile_function(profile, name, 1, CODE_NATIVE, false));
        stack = profile_stack(profile, stack, frame);
    }
    return stack;
}

TEST(a_storm_of_processes_levels_off_with_its_totals)
{
    enum { CEILING = 600000, SAMPLES = 60000, PER_PROCESS = 5 };
    struct profile *profile = profile_create();
    ARRAY_PUSH(&profile->events, {.period = MILLISECOND, .is_time = true});
    profile_add_module(profile, &(struct profile_module){.kind = CODE_NATIVE});
    profile_set_sampling(profile, 0, true, false);
    struct totals expected = {.count = SAMPLES};
    uint64_t seed = 5;
    for (int32_t pid = 1; pid <= SAMPLES / PER_PROCESS; pid++) {
        uint32_t name = random_below(&seed, NAMES);
        uint32_t process = profile_add_process(profile, pid, (char[]){(char)('a' + name), 0});
        uint32_t thread = profile_add_thread(profile, process, pid, "thread");
        for (int i = 0; i < PER_PROCESS; i++) {
            uint32_t root = random_below(&seed, ROOTS);
            struct sample sample = {profile->now += MILLISECOND,
                                    MILLISECOND + random_below(&seed, 9),
                                    random_stack(profile, &seed, root), thread, 1};
            profile_append(profile, &sample);
            expected.weight[name][root] += sample.weight;
        }
        profile->threads.items[thread].exited = profile->processes.items[process].exited = true;
        if (profile_size(profile) > CEILING)
            profile_trim(profile, 0, CEILING / 2);
        assert_in_range(profile_size(profile), 0, CEILING);
    }
    struct totals found = add_up(profile);
    assert_memory_equal(&found, &expected, sizeof found);
    assert_true(profile->meta.folded);
    assert_in_range(profile->processes.count, 1, SAMPLES / PER_PROCESS / 10);
    uint32_t members = 0;
    ARRAY_EACH (process, &profile->processes)
        members += process->members;
    assert_int_equal(members, SAMPLES / PER_PROCESS);

    /* Each second has kept its own weight. */
    for (uint64_t time = 0; time < profile->now; time += SECOND) {
        uint64_t count = 0;
        for (size_t i = profile_seek(profile, time); i < profile_seek(profile, time + SECOND); i++)
            count += profile_sample(profile, i)->count;
        assert_int_equal(count, 1000);
    }
    profile_trim(profile, 50 * SECOND, CEILING);
    assert_int_equal(add_up(profile).count, 10000);
    profile_destroy(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array),
        cmocka_unit_test(a_stack_has_one_id),
        cmocka_unit_test(a_mapping_replaces_just_what_it_covers_and_spares_forks),
        cmocka_unit_test(any_bytes_become_text_and_stay_so),
        cmocka_unit_test(a_storm_of_processes_levels_off_with_its_totals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
