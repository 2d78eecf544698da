/* Rings, records, shedding and event names, with no help from the kernel's rings. */
#include "capture/wire.h"
#include "fake_capture.h"
#include "stacktop/base/file.h"
#include "unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/stat.h>

struct merged {
    uint64_t count, last_time;
};

static const struct layout plain_layout = {
    .attr = {.sample_type = WIRE_SAMPLE_TYPE, .sample_id_all = 1}};

static void check_merged(void *context, struct ring *ring, struct cursor bytes)
{
    struct merged *merged = context;
    struct record record;
    assert_true(record_parse_as(&plain_layout, bytes, &record));
    assert_int_equal(record.time, ++merged->last_time);
    assert_int_equal(record.cpu, ring->cpu);
    assert_int_equal(strlen(record.name.text), record.time % 40);
    merged->count++;
}

TEST(rings_merge_by_time_across_their_ends)
{
    enum { RINGS = 7, SIZE = 1024 };
    struct ring *by_cpu[RINGS], *rings[RINGS];
    for (uint32_t cpu = 0; cpu < RINGS; cpu++)
        rings[cpu] = by_cpu[cpu] = fake_ring_create(SIZE, cpu);
    struct merged merged = {0};
    uint64_t seed = 1;
    for (uint64_t time = 1; time <= 20000; time++) {
        AUTO_BUFFER struct buffer bytes = {0};
        AUTO_FREE char *name = mem_printf("%*s", (int)(time % 40), "");
        uint32_t cpu = random_below(&seed, RINGS);
        record_write(&bytes,
                     &(struct record){RECORD_NAME, .time = time, .cpu = cpu, .name.text = name}, 1);
        while (!fake_ring_write(by_cpu[cpu], &bytes)) {
            uint64_t horizon = time - 1 - random_below(&seed, 8);
            ring_merge(rings, RINGS, horizon, check_merged, &merged);
            assert_true(merged.last_time >= horizon && merged.last_time < time);
        }
    }
    ring_merge(rings, RINGS, UINT64_MAX, check_merged, &merged);
    assert_int_equal(merged.count, 20000);
    for (size_t i = 0; i < RINGS; i++)
        fake_ring_destroy(rings[i]);
}

static struct capture *create(const struct capture_options *options, uint32_t cpus)
{
    struct capture *capture = fake_capture_create(options, cpus);
    if (!capture) {
        print_message("skipped: this user may not use perf events\n");
        skip();
    }
    return capture;
}

TEST(large_machines_lower_the_rate_and_keep_the_stack_copy)
{
    for (uint32_t cpus = 1; cpus <= 256; cpus *= 2) {
        struct capture *capture = create(&(struct capture_options){0}, cpus);
        assert_in_range(capture->plan.rate * cpus, 997, 20000);
        assert_in_range(capture->plan.ring_size * cpus, 1 << 20, 128 << 20);
        assert_int_equal(capture->plan.stack_size, CAPTURE_MAX_STACK);
        fake_capture_destroy(capture);
    }
}

TEST(pressure_shortens_stacks_then_drops_samples_and_counts_each)
{
    enum { SAMPLES = 12000, STACK = 40000 };
    const struct capture_options options = {.raw = true}; /* so that no stack is lent */
    struct capture *capture = create(&options, 1);
    fake_capture_add_process(capture, 7);
    AUTO_FREE uint8_t *stack = mem_alloc(STACK, 1);
    AUTO_BUFFER struct buffer bytes = {0};
    for (uint64_t time = 1; time <= SAMPLES; time++) {
        fake_sample(&bytes, &capture->plan.layouts.all.items[0],
                    &(struct record){
                        .time = time, .pid = 7, .tid = 7, .sample.stack = cursor_of(stack, STACK)});
        assert_true(fake_ring_write(capture->counters.rings.items[0], &bytes));
        stream_drain(capture, time);
    }
    stream_flush(capture, false);

    uint64_t whole = 0, shortened = 0, dropped = 0;
    while (queue_receive(capture->queue, &bytes, false)) {
        struct cursor rest = cursor_of(bytes.bytes, bytes.size);
        for (struct record record; rest.left;) {
            struct cursor one = record_next(&rest);
            assert_true(record_parse(&capture->plan.layouts, one, &record));
            dropped += record.kind == RECORD_TICK ? record.own.tick.dropped : 0;
            if (record.kind != RECORD_SAMPLE)
                continue;
            assert_null(
                memmem(one.at, one.left, (const uint8_t[]){FAKE_STALE, FAKE_STALE, FAKE_STALE}, 3));
            assert_true(record.sample.shortened ? record.sample.stack.left < STACK
                                                : !shortened && record.sample.stack.left == STACK);
            ++*(record.sample.shortened ? &shortened : &whole);
        }
    }
    assert_true(whole && shortened && dropped);
    assert_int_equal(whole + shortened + dropped, SAMPLES);
    fake_capture_destroy(capture);
}

TEST(a_full_queue_drops_mappings_and_has_them_read_again)
{
    const struct capture_options options = {0};
    struct capture *capture = create(&options, 1);
    fake_capture_add_process(capture, 7);
    const struct family *family = targets_family(&capture->targets, 7);
    size_t layout = plan_layout(&capture->plan, ROLE_TASKS);
    map_put(&capture->counters.ids, 99, layout + 1);
    AUTO_BUFFER struct buffer backlog = {0}, mapping = {0};
    record_write(
        &mapping,
        &(struct record){RECORD_MAPPING, .time = 1, .pid = 7, .tid = 7, .mapping.path = "/lib"},
        99);
    for (size_t mebibytes = 63; mebibytes <= 65; mebibytes += 2) {
        buffer_extend(&backlog, (mebibytes << 20) - queue_backlog(capture->queue));
        queue_send(capture->queue, &backlog, false);
        assert_true(fake_ring_write(capture->counters.rings.items[0], &mapping));
        stream_drain(capture, 2);
        bool passed = queue_backlog(capture->queue) > mebibytes << 20;
        assert_int_equal(passed, mebibytes < 64);
        assert_int_equal(family->described, passed);
    }
    fake_capture_destroy(capture);
}

/* The receiving side, one step at a time. Each stack is filled with the low byte of its time. */
struct borrower {
    struct buffer batch;
    struct cursor rest, stack;
    struct record record;
    bool reading;
    uint64_t taken, lent, read_again;
};

static bool begin_reading(struct borrower *borrower, struct capture *capture)
{
    while (!borrower->reading) {
        if (!borrower->rest.left) {
            if (!queue_receive(capture->queue, &borrower->batch, false))
                return false;
            borrower->rest = cursor_of(borrower->batch.bytes, borrower->batch.size);
        }
        assert_true(
            record_parse(&capture->plan.layouts, record_next(&borrower->rest), &borrower->record));
        borrower->reading = borrower->record.kind == RECORD_SAMPLE;
    }
    const struct record_sample *sample = &borrower->record.sample;
    borrower->stack = sample->lent ? loans_borrow(capture->loans) : sample->stack;
    return true;
}

static void end_reading(struct borrower *borrower, struct capture *capture)
{
    const struct record *record = &borrower->record;
    bool right = borrower->stack.left == 8 + record->time % 500 * 8;
    for (size_t i = 0; i < borrower->stack.left; i++)
        right &= borrower->stack.at[i] == (uint8_t)record->time;
    borrower->reading = record->sample.lent && !loans_return(capture->loans);
    borrower->stack = (struct cursor){0};
    borrower->read_again += borrower->reading;
    if (borrower->reading)
        return;
    assert_true(right && !record->sample.shortened);
    assert_int_equal(record->time, ++borrower->taken);
    borrower->lent += record->sample.lent;
}

TEST(lent_stacks_arrive_right_and_a_stalled_borrower_costs_no_sample)
{
    enum { CPUS = 2, LONGEST_WAIT = 24 };
    const struct capture_options options = {0};
    struct capture *capture = create(&options, CPUS);
    fake_capture_add_process(capture, 7);
    struct borrower borrower = {0};
    AUTO_BUFFER struct buffer bytes = {0};
    uint64_t seed = 5, time = 0;
    for (int round = 0; round < 400; round++) {
        for (uint32_t count = random_below(&seed, LONGEST_WAIT + 1); count; count--) {
            uint8_t stack[4000];
            memset(stack, (uint8_t)++time, sizeof stack);
            struct record record = {.time = time, .pid = 7, .tid = 7};
            record.sample.stack = cursor_of(stack, 8 + time % 500 * 8);
            fake_sample(&bytes, &capture->plan.layouts.all.items[0], &record);
            assert_true(fake_ring_write(capture->counters.rings.items[round / 20 % CPUS], &bytes));
            if (!random_below(&seed, 20))
                stream_gather(capture, time);
        }
        stream_drain(capture, time);
        bool stalled = round % 40 >= 30;
        for (uint32_t steps = stalled ? 0 : random_below(&seed, 200); steps; steps--) {
            if (borrower.stack.left)
                end_reading(&borrower, capture);
            else
                begin_reading(&borrower, capture);
        }
        if (round % 40 == 29 && !borrower.stack.left)
            begin_reading(&borrower, capture);
    }
    stream_flush(capture, false);
    while (borrower.stack.left || begin_reading(&borrower, capture))
        end_reading(&borrower, capture);
    assert_int_equal(borrower.taken, time);
    assert_true(borrower.lent > time / 4 && borrower.lent < time && borrower.read_again);
    buffer_deinit(&borrower.batch);
    fake_capture_destroy(capture);
}

TEST(loans_never_hold_more_than_half_of_a_ring)
{
    const struct capture_options options = {0};
    struct capture *capture = create(&options, 1);
    struct ring *ring = capture->counters.rings.items[0];
    fake_capture_add_process(capture, 7);
    AUTO_BUFFER struct buffer bytes = {0};
    fake_sample(&bytes, &capture->plan.layouts.all.items[0],
                &(struct record){.pid = 7, .tid = 7, .sample.stack = cursor_of("12345678", 8)});
    while (fake_ring_write(ring, &bytes))
        continue;
    stream_drain(capture, 1);
    assert_in_range(ring->control->data_head - ring->control->data_tail, 1, ring->size / 2);
    fake_capture_destroy(capture);
}

TEST(a_thread_with_two_sources_counts_once)
{
    const struct capture_options options = {0};
    struct capture *capture = create(&options, 1);
    fake_capture_add_process(capture, 7);
    AUTO_BUFFER struct buffer bytes = {0};
    for (uint64_t time = 1; time <= 100; time++) {
        uint64_t id = 50 + time % 2;
        map_put(&capture->counters.ids, id, map_pair((uint32_t)id, 1));
        fake_sample(&bytes, &capture->plan.layouts.all.items[0],
                    &(struct record){.time = time, .pid = 7, .tid = 7});
        memcpy(bytes.bytes + 8, &id, sizeof id);
        fake_ring_write(capture->counters.rings.items[0], &bytes);
        stream_drain(capture, time);
    }
    assert_int_equal(capture->samples, 50);
    map_deinit(&capture->counters.ids);
    fake_capture_destroy(capture);
}

static void put_file(const char *folder, const char *name, const char *text)
{
    AUTO_FREE char *path = mem_printf("%s/%s", folder, name);
    for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    AUTO_CLOSE int fd = creat(path, 0600);
    assert_true(file_write(fd, text, strlen(text)));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

TEST(hybrid_cpus_get_an_event_for_each_type_of_core)
{
    static const char *const files[][2] = {
        {"cpu_atom/type", "10\n"},
        {"cpu_atom/cpus", "4-7\n"},
        {"cpu_core/type", "4\n"},
        {"cpu_core/cpus", "0-3\n"},
        {"cpu_core/format/event", "config:0-7,32-35\n"},
        {"cpu_core/format/umask", "config:8-15\n"},
        {"cpu_core/format/ldlat", "config1:0-15\n"},
        {"cpu_core/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3\n"}};
    char folder[] = "/tmp/stacktop-pmu-XXXXXX";
    assert_non_null(mkdtemp(folder));
    for (size_t i = 0; i < COUNT_OF(files); i++)
        put_file(folder, files[i][0], files[i][1]);
    const struct event_sources sources = {folder};
    event_list events = {0};
    struct error error;
    assert_true(events_add(
        &events, &sources,
        &(struct event_request){"instructions,r1c2,cpu_core/event=0x1c2,umask=3/,mem-loads"},
        &error));
    assert_int_equal(events.count, 4);

    const struct event_code *generic = events.items[0].codes.items,
                            *raw = events.items[1].codes.items;
    assert_int_equal(events.items[0].codes.count, 2);
    assert_int_equal(generic[0].type, PERF_TYPE_HARDWARE);
    assert_int_equal(generic[0].config[0], map_pair(10, PERF_COUNT_HW_INSTRUCTIONS));
    assert_true(CPU_ISSET(4, &generic[0].cpus) && !CPU_ISSET(4, &generic[1].cpus));
    assert_true(raw[0].type == 10 && raw[1].type == 4 && raw[1].config[0] == 0x1c2);
    assert_int_equal(events.items[2].codes.items[0].config[0], 0x1000003c2);
    assert_int_equal(events.items[3].codes.items[0].config[0], 0x1cd);
    assert_int_equal(events.items[3].codes.items[0].config[1], 3);

    assert_false(
        events_add(&events, &sources, &(struct event_request){"cpu_core/umask=256/"}, &error));
    assert_false(events_add(&events, &sources, &(struct event_request){"mem-laods"}, &error));
    assert_non_null(strstr(error.text, "nearest are cpu_core/mem-loads/"));
    events_free(&events);
    nftw(folder, remove_entry, 8, FTW_DEPTH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rings_merge_by_time_across_their_ends),
        cmocka_unit_test(large_machines_lower_the_rate_and_keep_the_stack_copy),
        cmocka_unit_test(pressure_shortens_stacks_then_drops_samples_and_counts_each),
        cmocka_unit_test(a_full_queue_drops_mappings_and_has_them_read_again),
        cmocka_unit_test(lent_stacks_arrive_right_and_a_stalled_borrower_costs_no_sample),
        cmocka_unit_test(loans_never_hold_more_than_half_of_a_ring),
        cmocka_unit_test(a_thread_with_two_sources_counts_once),
        cmocka_unit_test(hybrid_cpus_get_an_event_for_each_type_of_core),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
