/* Limits that would take too long to reach from outside. */
#include "capture/perfdata_file.h"
#include "saver/stream.h"
#include "stacktop/base/file.h"
#include "unit.h"
#include "unwind/walk.h"

TEST(a_stalled_reader_is_given_up_on_beyond_the_backlog)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    AUTO_CLOSE int reader = ends[0], writer = ends[1];
    AUTO_FREE char *path = mem_printf("/proc/self/fd/%d", writer);
    struct profile *profile = profile_create();
    struct stream stream;
    struct error error;
    assert_true(stream_open(&stream, path, profile, false, &error));
    size_t room = (64 << 20) - stream.backlog.size;
    memset(buffer_extend(&stream.backlog, room), 0, room);
    stream_update(&stream, false);
    assert_false(stream.reader_gone);
    memset(buffer_extend(&stream.backlog, 2 << 20), 0, 2 << 20);
    stream_update(&stream, false);
    assert_true(stream.reader_gone);
    assert_non_null(strstr(stream.failure.text, "stalled"));
    assert_null(stream.backlog.bytes);
    profile_destroy(profile);
}

TEST(the_rule_cache_starts_again_when_it_is_full)
{
    struct modules *modules = modules_create(false);
    struct unwinder *unwinder = unwinder_create(modules);
    struct rules *rules = &unwinder->rules;
    struct site site = {.module =
                            modules_open(modules, &(struct mapping_origin){.path = "/bin/sh"})};
    for (uint64_t key = 1; key < 3 << 20; key++)
        map_put(&rules->sites, key, 1);
    uint32_t tag;
    rules_get(rules, &site, &tag);
    assert_int_equal(rules->sites.count, 3 << 20);
    site.offset++;
    rules_get(rules, &site, &tag);
    assert_int_equal(rules->sites.count, 1);
    unwinder_destroy(unwinder);
    modules_destroy(modules);
}

static bool count_sample(void *count, const struct layouts *layouts, const struct record *record,
                         double progress)
{
    (void)layouts, (void)progress;
    *(int *)count += record->kind == RECORD_SAMPLE;
    return true;
}

TEST(perf_data_without_rounds_is_let_go_when_too_much_is_held)
{
    int samples = 0;
    struct replay replay = {.visit = count_sample, .context = &samples};
    const struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_TIME};
    const struct {
        struct perf_event_header header;
        uint64_t time;
    } sample = {{PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof sample}, 1000};
    struct error error;
    assert_true(
        facts_add_attr(&replay.facts, cursor_of(&attr, sizeof attr), cursor_of("", 0), &error));
    buffer_extend(&replay.held, 513 << 20); /* never touched */
    replay.held.size = (512 << 20) - sizeof sample;
    assert_true(replay_add(&replay, cursor_of(&sample, sizeof sample)));
    assert_int_equal(samples, 0);
    assert_true(replay_add(&replay, cursor_of(&sample, sizeof sample)));
    assert_int_equal(samples, 2);
    assert_int_equal(replay.held.size, 0);
    replay_deinit(&replay);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stalled_reader_is_given_up_on_beyond_the_backlog),
        cmocka_unit_test(the_rule_cache_starts_again_when_it_is_full),
        cmocka_unit_test(perf_data_without_rounds_is_let_go_when_too_much_is_held),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
