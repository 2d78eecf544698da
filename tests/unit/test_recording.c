#include "random_run.h"
#include "stacktop/formats.h"
#include "unit.h"

/* Feeds the bytes in pieces of random sizes, and trims in between if `ceiling` is not 0. */
static struct profile *load(const struct buffer *bytes, uint64_t seed, size_t ceiling)
{
    struct profile *profile = profile_create();
    struct importer *importer = importer_create(profile);
    struct error error;
    for (size_t at = 0, size; at < bytes->size; at += size) {
        size = 1 + random_below(&seed, (uint32_t)MIN(bytes->size - at, 700));
        assert_true(importer_feed(importer, bytes->bytes + at, size, &error));
        if (ceiling && profile_size(profile) > ceiling)
            profile_trim(profile, 0, ceiling / 2);
    }
    assert_true(importer_finish(importer, &error));
    importer_destroy(importer);
    return profile;
}

static const char *function_of(const struct profile *profile, uint32_t stack)
{
    uint32_t function = profile->frames.items[profile->stacks.items[stack].frame].function;
    return profile_text(profile, profile->functions.items[function].name);
}

static const struct profile_process *process_of(const struct profile *profile,
                                                const struct sample *sample)
{
    return &profile->processes.items[profile->threads.items[sample->thread].process];
}

static void assert_same_samples(const struct profile *a, const struct profile *b)
{
    assert_int_equal(a->sample_count, b->sample_count);
    for (size_t i = 0; i < a->sample_count; i++) {
        const struct sample *x = profile_sample(a, i), *y = profile_sample(b, i);
        assert_true(x->time == y->time && x->weight == y->weight && x->cpu == y->cpu);
        assert_int_equal(process_of(a, x)->pid, process_of(b, y)->pid);
        assert_int_equal(process_of(a, x)->exited, process_of(b, y)->exited);
        for (uint32_t s = x->stack, t = y->stack; s || t;
             s = a->stacks.items[s].parent, t = b->stacks.items[t].parent)
            assert_string_equal(function_of(a, s), function_of(b, t));
    }
}

static uint64_t weight_of(const struct profile *profile, const char *process)
{
    uint64_t weight = 0;
    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct sample *sample = profile_sample(profile, i);
        weight += strcmp(profile_text(profile, process_of(profile, sample)->name), process)
                      ? 0
                      : sample->weight;
    }
    return weight;
}

TEST(resets_and_trims_on_either_side_lose_nothing)
{
    for (uint64_t seed = 1; seed <= 5; seed++) {
        struct random_run run, untouched;
        random_run_init(&run, seed, 50);
        random_run_init(&untouched, seed, 50);
        AUTO_BUFFER struct buffer bytes = {0};
        struct recorder *recorder = recorder_create(run.profile, false, &bytes);
        for (uint64_t round = 0, dice = seed; round < 30; round++) {
            size_t samples = random_below(&dice, 600);
            random_run_extend(&run, samples);
            random_run_extend(&untouched, samples);
            recorder_flush(recorder);
            if (!random_below(&dice, 8))
                run.profile->origin = run.profile->now;
            if (!random_below(&dice, 3)) {
                profile_trim(run.profile, run.profile->origin, 32 << 10);
                recorder_after_trim(recorder);
            }
        }
        recorder_finish(recorder);
        recorder_destroy(recorder);
        struct profile *whole = load(&bytes, seed, 0), *trimmed = load(&bytes, seed, 256 << 10);
        assert_same_samples(whole, untouched.profile);
        assert_true(whole->origin == SECOND && !whole->meta.folded && trimmed->epoch);
        assert_int_equal(weight_of(trimmed, "server"), weight_of(whole, "server"));
        assert_int_equal(weight_of(trimmed, "worker"), weight_of(whole, "worker"));
        profile_destroy(whole);
        profile_destroy(trimmed);
        profile_destroy(run.profile);
        profile_destroy(untouched.profile);
    }
}

TEST(late_names_lines_and_facts_arrive_but_kernel_addresses_do_not)
{
    struct random_run run;
    random_run_init(&run, 1, 0);
    struct profile *profile = run.profile;
    const uint64_t address = 0xffffffff9a234567;
    uint32_t kernel = profile_add_module(profile, &(struct profile_module){.kind = CODE_KERNEL});
    uint32_t frame = profile_frame(profile, kernel, address, 0);
    profile_append(profile, &(struct sample){++profile->now, 1, profile_stack(profile, 0, frame),
                                             run.threads[0], 1});
    AUTO_BUFFER struct buffer bytes = {0};
    struct recorder *recorder = recorder_create(profile, false, &bytes);
    recorder_flush(recorder);
    size_t size = bytes.size;
    recorder_flush(recorder);
    assert_int_equal(bytes.size, size);

    uint32_t function = profile_function(profile, "late", kernel, CODE_KERNEL, false);
    profile_name_frame(profile, frame, function);
    profile_place_frame(profile, frame,
                        &(struct profile_spot){function, profile_string(profile, "late.c"), 12}, 1);
    profile->modules.items[kernel].problem = profile_string(profile, "stripped");
    profile->meta.clocks_at_stop.boottime = 77;
    ARRAY_PUSH(&profile->health.cpus, {.cpu = 3, .count_at_stop = 99});
    profile_add_note(profile, "a note", "its remedy");
    recorder_finish(recorder);
    recorder_destroy(recorder);

    struct profile *copy = load(&bytes, 1, 0);
    assert_string_equal(function_of(copy, 1), "late");
    assert_int_not_equal(copy->frames.items[1].offset, address);
    assert_int_equal(copy->spots.items[copy->frames.items[1].first_spot].line, 12);
    assert_string_equal(profile_text(copy, copy->modules.items[1].problem), "stripped");
    assert_int_equal(copy->meta.clocks_at_stop.boottime, 77);
    assert_int_equal(copy->health.cpus.items[0].count_at_stop, 99);
    assert_int_equal(copy->notes.count, 1);
    assert_string_equal(profile_text(copy, copy->notes.items[0].remedy), "its remedy");
    profile_destroy(copy);
    profile_destroy(profile);
}

static char *export_text(struct profile *profile, const struct selection *selection,
                         const char *format, size_t *size)
{
    struct export_job job = {query_create(profile)};
    query_update(job.query, selection);
    char *text;
    FILE *out = open_memstream(&text, size);
    struct error error;
    assert_true(format_named(format, &error)->write(&job, out, &error));
    fclose(out);
    query_destroy(job.query);
    return text;
}

TEST(a_report_gives_no_pid_for_merged_processes)
{
    struct random_run run;
    random_run_init(&run, 8, 20);
    random_run_extend(&run, 40000);
    profile_trim(run.profile, 0, 256 << 10);
    size_t size;
    AUTO_FREE char *report = export_text(
        run.profile, &(struct selection){run.profile->origin, run.profile->now}, "text", &size);
    assert_non_null(strstr(report, " ended  server "));
    profile_destroy(run.profile);
}

TEST(an_excerpt_holds_what_is_selected)
{
    struct random_run run;
    random_run_init(&run, 7, 0);
    random_run_extend(&run, 4000);
    struct selection selection = {SECOND + 200 * MILLISECOND, SECOND + 700 * MILLISECOND,
                                  .scope.pid = 2, .filter = "step_101", .hidden_count = 1};
    struct query *query = query_create(run.profile);
    query_update(query, &selection);
    selection.hidden[0] =
        query_function_key(query, run.profile->frames.items[run.frames[3]].function);
    query_destroy(query);
    size_t size;
    AUTO_BUFFER struct buffer bytes = {0};
    bytes.bytes = (uint8_t *)export_text(run.profile, &selection, "stacktop", &bytes.size);
    struct profile *copy = load(&bytes, 1, 0);
    AUTO_FREE char *expected = export_text(run.profile, &selection, "folded", &size);
    AUTO_FREE char *found =
        export_text(copy, &(struct selection){copy->origin, copy->now}, "folded", &size);
    assert_true(size > 0 && !strstr(found, "step_3(") && !strstr(found, "\nserver;"));
    assert_string_equal(found, expected);
    assert_int_equal(profile_sampled_time(copy, copy->origin, copy->now, false), 500 * MILLISECOND);
    assert_int_equal(copy->health.samples, copy->sample_count);
    profile_destroy(copy);
    profile_destroy(run.profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(resets_and_trims_on_either_side_lose_nothing),
        cmocka_unit_test(late_names_lines_and_facts_arrive_but_kernel_addresses_do_not),
        cmocka_unit_test(a_report_gives_no_pid_for_merged_processes),
        cmocka_unit_test(an_excerpt_holds_what_is_selected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
