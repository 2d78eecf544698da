/* Limits that would take too long to reach from outside. */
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stalled_reader_is_given_up_on_beyond_the_backlog),
        cmocka_unit_test(the_rule_cache_starts_again_when_it_is_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
