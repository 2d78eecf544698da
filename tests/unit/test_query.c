/* Queries against a plain recount of random profiles, as windows move and narrowing changes. */
#include "stacktop/query/layout.h"
#include "stacktop/query/series.h"
#include "stacktop/query/usage.h"
#include "unit.h"

#include <math.h>
#include <stdio.h>

enum { FUNCTIONS = 9, KERNEL_FUNCTIONS = 2, DEEPEST = 7, THREADS = 4, SAMPLES = 600 };

struct world {
    struct profile *profile;
    uint32_t functions[FUNCTIONS], threads[THREADS];
    uint64_t seed;
};

static struct world world_create(uint64_t seed)
{
    struct world world = {profile_create(), .seed = seed};
    struct profile *profile = world.profile;
    ARRAY_PUSH(&profile->events, {.period = MILLISECOND, .is_time = true});
    profile_set_sampling(profile, 0, true, true);
    for (size_t i = 0; i < FUNCTIONS; i++) {
        AUTO_FREE char *name = mem_printf("f%zu", i);
        world.functions[i] = profile_function(
            profile, name, 0, i < KERNEL_FUNCTIONS ? CODE_KERNEL : CODE_NATIVE, false);
    }
    for (int i = 0; i < THREADS; i++)
        world.threads[i] = profile_add_thread(
            profile, profile_add_process(profile, 10 + i, i ? "server" : "client"), 10 + i, "t-1");
    return world;
}

static uint32_t push(const struct world *world, uint32_t stack, size_t function)
{
    return profile_stack(world->profile, stack,
                         profile_named_frame(world->profile, world->functions[function]));
}

static void add_sample(struct world *world, struct sample sample)
{
    sample.time = world->profile->now += MILLISECOND;
    profile_append(world->profile, &sample);
}

static void add_random_samples(struct world *world, size_t count)
{
    while (count--) {
        uint32_t stack = 0;
        for (uint32_t depth = random_below(&world->seed, DEEPEST); depth--;)
            stack = push(world, stack, random_below(&world->seed, FUNCTIONS));
        add_sample(world, (struct sample){
                              .weight = 1 + random_below(&world->seed, 1000),
                              .stack = stack,
                              .thread = world->threads[random_below(&world->seed, THREADS)],
                              .count = 1,
                          });
    }
}

/* A selection, with the functions that its keys and its pattern stand for; 0 for none. */
struct wish {
    struct selection selection;
    uint32_t focus, hidden, filter;
};

static uint32_t maybe_function(struct world *world)
{
    uint32_t index = random_below(&world->seed, 3 * FUNCTIONS);
    return index < FUNCTIONS ? world->functions[index] : 0;
}

static void narrow_at_random(struct world *world, const struct query *query, struct wish *wish)
{
    const struct profile *profile = world->profile;
    struct selection *selection = &wish->selection;
    wish->focus = maybe_function(world);
    wish->hidden = maybe_function(world);
    wish->filter = maybe_function(world);
    selection->hide_kernel = random_below(&world->seed, 2);
    selection->collapse_recursion = random_below(&world->seed, 2);
    selection->scope.pid = random_below(&world->seed, 4) ? 0 : 11;
    selection->focus.count = wish->focus != 0;
    selection->focus.steps[0].function = query_function_key(query, wish->focus);
    selection->hidden_count = wish->hidden != 0;
    selection->hidden[0] = query_function_key(query, wish->hidden);
    snprintf(selection->filter, sizeof selection->filter, "%s",
             profile_text(profile, profile->functions.items[wish->filter].name));
}

static bool contains(const uint32_t *path, int length, uint32_t function)
{
    while (length-- > 0)
        if (path[length] == function)
            return true;
    return false;
}

/* A stack's functions, without its recursion if that is wished for. */
static int functions_of(const struct profile *profile, const struct wish *wish, uint32_t stack,
                        uint32_t functions[DEEPEST])
{
    static uint32_t frames[PROFILE_MAX_DEPTH];
    int length = 0, count = 0;
    for (; stack; stack = profile->stacks.items[stack].parent)
        frames[count++] = profile->stacks.items[stack].frame;
    while (count--) {
        uint32_t function = profile->frames.items[frames[count]].function;
        while (wish->selection.collapse_recursion && contains(functions, length, function))
            length--;
        functions[length++] = function;
    }
    return length;
}

/* The functions that a sample should show; -1 if it should be left out. */
static int expected_path(const struct profile *profile, const struct wish *wish,
                         const struct sample *sample, uint32_t path[DEEPEST])
{
    const struct selection *selection = &wish->selection;
    bool focused = !wish->focus, matched = !wish->filter;
    int length = 0;
    for (int i = 0, count = functions_of(profile, wish, sample->stack, path); i < count; i++) {
        uint32_t function = path[i];
        bool in_kernel = profile->functions.items[function].kind == CODE_KERNEL;
        focused |= function == wish->focus;
        matched |= function == wish->filter;
        if (focused && function != wish->hidden && !(in_kernel && selection->hide_kernel))
            path[length++] = function;
    }
    int32_t tid = profile->threads.items[sample->thread].tid;
    return focused && matched && (!selection->scope.pid || selection->scope.pid == tid) ? length
                                                                                        : -1;
}

static void check_path(struct query *query, const struct sample *sample, const uint32_t *path,
                       int length)
{
    size_t count;
    uint32_t node = query_node(query, sample);
    assert_int_equal(node != 0, length >= 0);
    if (length < 0)
        return;
    const struct call_node *tree = query_tree(query, &count);
    const struct call_step *steps = query_steps(query, sample, &count);
    assert_int_equal(count, length);
    for (int i = length; i-- > 0; node = tree[node].parent) {
        assert_int_equal(steps[i].function, path[i]);
        assert_int_equal(tree[node].function, path[i]);
    }
    assert_int_equal(tree[node].parent, 0);
}

static uint64_t recount(const struct world *world, struct query *query, const struct wish *wish,
                        struct group_total expected[FUNCTIONS])
{
    const struct profile *profile = world->profile;
    uint64_t total = 0;
    for (size_t i = 0; i < profile->sample_count; i++) {
        const struct sample *sample = profile_sample(profile, i);
        if (sample->time <= wish->selection.from || sample->time > wish->selection.to)
            continue;
        uint32_t path[DEEPEST];
        int length = expected_path(profile, wish, sample, path);
        check_path(query, sample, path, length);
        total += length >= 0 ? sample->weight : 0;
        for (size_t f = 0; f < FUNCTIONS && length > 0; f++) {
            expected[f].total += contains(path, length, world->functions[f]) ? sample->weight : 0;
            expected[f].self += path[length - 1] == world->functions[f] ? sample->weight : 0;
        }
    }
    return total;
}

/* Unfolds all of an outline, whose own times must add up to its root. */
static void check_outline(struct query *query, enum outline_kind kind, uint64_t key, uint64_t total)
{
    struct outline outline = {0};
    uint64_t selves = 0;
    outline_reset(&outline, query, NULL, kind, key);
    for (uint32_t id = 0; id < outline.nodes.count; id++) {
        outline_unfold(&outline, id);
        const struct outline_node *node = &outline.nodes.items[id];
        assert_true(node->total <= outline.nodes.items[node->parent].total);
        selves += node->self;
    }
    assert_int_equal(outline.nodes.items[0].total, total);
    assert_int_equal(selves, kind == OUTLINE_CALLERS ? 0 : total);
    outline_deinit(&outline);
}

static void check_query(const struct world *world, struct query *query, const struct wish *wish)
{
    struct group_total expected[FUNCTIONS] = {0};
    uint64_t total = recount(world, query, wish, expected);
    size_t count;
    const struct group_total *groups = query_groups(query, BY_FUNCTION, &count);
    assert_int_equal(query_summary(query)->total, total);
    for (size_t f = 0; f < FUNCTIONS; f++) {
        assert_int_equal(groups[world->functions[f]].total, expected[f].total);
        assert_int_equal(groups[world->functions[f]].self, expected[f].self);
    }
    uint64_t key = query_function_key(query, world->functions[FUNCTIONS - 1]);
    check_outline(query, OUTLINE_TOP_DOWN, 0, total);
    check_outline(query, OUTLINE_INVERTED, 0, total);
    check_outline(query, OUTLINE_CALLEES, key, expected[FUNCTIONS - 1].total);
    check_outline(query, OUTLINE_CALLERS, key, expected[FUNCTIONS - 1].total);
    double activity = query_activity(query, wish->selection.from, wish->selection.to);
    assert_float_equal(activity, query_value(query, total), 1e-6);
}

TEST(a_query_equals_a_recount_whatever_came_before)
{
    for (uint64_t seed = 1; seed <= 8; seed++) {
        struct world world = world_create(seed);
        struct query *query = query_create(world.profile);
        struct wish wish = {0};
        add_random_samples(&world, SAMPLES);
        for (int round = 0; round < 40; round++) {
            add_random_samples(&world, random_below(&world.seed, 20));
            if (round % 4 == 3)
                narrow_at_random(&world, query, &wish);
            uint64_t end = world.profile->now - random_below(&world.seed, 30) * MILLISECOND;
            wish.selection.to = end;
            uint64_t length = (round < 30 ? 400 : 40) + random_below(&world.seed, 30);
            wish.selection.from = end - length * MILLISECOND;
            query_update(query, &wish.selection);
            if (round % 7 == 1)
                query_warm_up(query);
            check_query(&world, query, &wish);
        }
        query_destroy(query);
        profile_destroy(world.profile);
    }
}

static struct query *query_all(struct profile *profile, enum measure measure)
{
    struct query *query = query_create(profile);
    query_update(query, &(struct selection){.to = profile->now, .measure = measure});
    return query;
}

TEST(an_outline_is_kept_only_while_it_equals_a_fresh_one)
{
    struct world world = world_create(9);
    struct query *query = query_create(world.profile);
    struct wish wish = {0};
    struct outline kept = {0};
    size_t reused = 0;
    add_random_samples(&world, SAMPLES);
    for (int round = 0; round < 300; round++) {
        uint32_t change = random_below(&world.seed, 4);
        add_random_samples(&world, change == 0);
        if (change == 1 && round)
            narrow_at_random(&world, query, &wish);
        wish.selection.to = world.profile->now;
        wish.selection.from += change == 2 ? MILLISECOND : 0;
        query_update(query, &wish.selection);
        struct outline fresh = {0};
        outline_reset(&fresh, query, NULL, OUTLINE_INVERTED, 0);
        outline_reset(&kept, query, NULL, OUTLINE_INVERTED, 0);
        reused += kept.nodes.count > 1;
        outline_unfold(&fresh, 0);
        outline_unfold(&kept, 0);
        assert_int_equal(kept.nodes.count, fresh.nodes.count);
        for (size_t id = 0; id < fresh.nodes.count; id++)
            assert_true(kept.nodes.items[id].key == fresh.nodes.items[id].key &&
                        kept.nodes.items[id].size == fresh.nodes.items[id].size);
        outline_deinit(&fresh);
    }
    assert_true(reused > 10);
    outline_deinit(&kept);
    query_destroy(query);
    profile_destroy(world.profile);
}

TEST(a_late_name_reaches_samples_already_counted)
{
    struct world world = world_create(1);
    struct profile *profile = world.profile;
    uint32_t module = profile_add_module(profile, &(struct profile_module){.kind = CODE_NATIVE});
    uint32_t frame = profile_frame(profile, module, 0x1000, 0);
    add_sample(&world,
               (struct sample){0, 7, profile_stack(profile, 0, frame), world.threads[0], 1});
    struct query *query = query_all(profile, MEASURE_CPU);
    assert_int_equal(query_summary(query)->unnamed, 1);
    profile->frames_shown = (uint32_t)profile->frames.count;
    profile_name_frame(profile, frame, world.functions[3]);
    query_update(query, &(struct selection){.to = profile->now});
    size_t count;
    assert_int_equal(query_groups(query, BY_FUNCTION, &count)[world.functions[3]].self, 7);
    assert_int_equal(query_summary(query)->unnamed, 0);
    query_destroy(query);
    profile_destroy(profile);
}

TEST(hiding_a_process_drops_its_samples_and_hiding_a_function_does_not)
{
    struct world world = world_create(1);
    for (size_t i = 0; i < THREADS; i++)
        add_sample(&world, (struct sample){0, 1, push(&world, 0, 4), world.threads[i], 1});
    struct query *query = query_all(world.profile, MEASURE_CPU);
    uint32_t server = profile_function(world.profile, "server", 0, CODE_LABEL, false);
    struct selection selection = {
        .to = world.profile->now,
        .hidden = {query_function_key(query, world.functions[4]),
                   query_function_key(query, server)},
    };
    static const uint32_t hidden_counts[] = {1, 2, 1, 0};
    for (size_t i = 0; i < COUNT_OF(hidden_counts); i++) {
        selection.hidden_count = hidden_counts[i];
        query_update(query, &selection);
        check_outline(query, OUTLINE_TOP_DOWN, 0, selection.hidden_count == 2 ? 1 : THREADS);
    }
    query_destroy(query);
    profile_destroy(world.profile);
}

TEST(a_focused_path_loses_its_recursion_with_the_stacks)
{
    struct world world = world_create(1);
    static const size_t calls[] = {2, 3, 2, 3, 4};
    uint32_t stack = 0;
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        stack = push(&world, stack, calls[i]);
    add_sample(&world, (struct sample){0, 7, stack, world.threads[0], 1});
    struct query *query = query_all(world.profile, MEASURE_CPU);
    struct selection selection = {.to = world.profile->now, .focus.count = 4};
    for (size_t i = 0; i < selection.focus.count; i++)
        selection.focus.steps[i] =
            (struct focus_step){query_function_key(query, world.functions[calls[i]]), true};
    for (int round = 0; round < 3; round++) {
        selection.collapse_recursion = round % 2;
        query_update(query, &selection);
        size_t count;
        const struct call_step *steps =
            query_steps(query, profile_sample(world.profile, 0), &count);
        assert_int_equal(query_summary(query)->total, 7);
        assert_int_equal(count, 2);
        assert_int_equal(steps[0].function, world.functions[3]);
    }
    query_destroy(query);
    profile_destroy(world.profile);
}

TEST(a_trim_keeps_the_totals)
{
    struct world world = world_create(2);
    add_random_samples(&world, 20000);
    struct query *query = query_all(world.profile, MEASURE_CPU);
    uint64_t total = query_summary(query)->total;
    profile_trim(world.profile, 0, profile_size(world.profile) / 3);
    assert_true(world.profile->sample_count < 20000);
    query_update(query, &(struct selection){.to = world.profile->now});
    check_outline(query, OUTLINE_TOP_DOWN, 0, total);
    query_destroy(query);
    profile_destroy(world.profile);
}

/* Threads that wait all the time, with cuts that are a little late by turns. */
TEST(any_range_of_waiting_has_each_thread_once)
{
    struct world world = world_create(1);
    struct profile *profile = world.profile;
    uint64_t seed = 5;
    for (int cut = 0; cut < 40; cut++) {
        uint64_t length = 249 * MILLISECOND + random_below(&seed, 2 * MILLISECOND);
        profile->now += length;
        for (size_t i = 0; i < THREADS; i++)
            profile_append(profile,
                           &(struct sample){profile->now, length, push(&world, 0, 4),
                                            world.threads[i], !cut, .state = STATE_BLOCKED});
    }
    struct query *query = query_create(profile);
    for (int round = 0; round < 200; round++) {
        uint64_t from = (uint64_t)random_below(&seed, 9000) * MILLISECOND;
        uint64_t to =
            MIN(from + (100 + (uint64_t)random_below(&seed, 3000)) * MILLISECOND, profile->now);
        struct selection selection = {from, MAX(to, 200 * MILLISECOND), .measure = MEASURE_WALL};
        query_align(profile, &selection);
        query_update(query, &selection);
        const struct query_summary *summary = query_summary(query);
        assert_true(summary->duration > 0 && summary->duration < to - from + 300 * MILLISECOND);
        assert_int_equal(summary->total, THREADS * summary->duration);
        size_t count;
        assert_int_equal(query_cpus(query, &count)[0], 0);
    }
    query_destroy(query);
    profile_destroy(profile);
}

TEST(idle_threads_fold_only_beside_an_active_one)
{
    struct world world = world_create(1);
    for (size_t i = 0; i < (size_t)1000 * THREADS; i++) {
        bool wakes = i % THREADS == 1 || i < THREADS;
        add_sample(&world,
                   (struct sample){0, THREADS * MILLISECOND, push(&world, 0, 4),
                                   world.threads[i % THREADS], wakes, .state = STATE_BLOCKED});
    }
    struct query *query = query_all(world.profile, MEASURE_WAITING);
    size_t count;
    assert_int_equal(query_summary(query)->idle_threads, THREADS - 1);
    assert_int_equal(query_summary(query)->total, THREADS * world.profile->now);
    assert_int_equal(query_groups(query, BY_FUNCTION, &count)[world.functions[4]].total,
                     world.profile->now);
    query_update(query, &(struct selection){
                            .to = world.profile->now, .measure = MEASURE_WAITING, .scope.pid = 12});
    assert_int_equal(query_summary(query)->idle_threads, 0);
    query_destroy(query);
    profile_destroy(world.profile);
}

/* One busy core: 5% in f3, 30% in f4 and the rest in f5, all called by f2. */
static void add_steady(struct world *world, size_t milliseconds)
{
    while (milliseconds--) {
        uint32_t draw = random_below(&world->seed, 100);
        uint32_t stack = push(world, push(world, 0, 2), draw < 5 ? 3 : draw < 35 ? 4 : 5);
        add_sample(world, (struct sample){0, MILLISECOND, stack, world->threads[0], 1});
    }
}

static void add_stall(struct world *world, uint32_t stack, size_t milliseconds)
{
    while (milliseconds--)
        add_sample(world, (struct sample){0, MILLISECOND, stack, world->threads[0], 1});
}

static struct peak peak_of(struct tracker *tracker, struct query *query, uint32_t function)
{
    size_t count;
    tracker_begin(tracker, query);
    if (tracker_row(tracker, function, query_groups(query, BY_FUNCTION, &count)[function].total))
        tracker_add_group(tracker, BY_FUNCTION, function);
    tracker_finish(tracker);
    return series_peak(tracker_series(tracker, function), query);
}

/* Follows every function, and every node of both trees down to the third level. */
static void follow_all(struct tracker *tracker, struct query *query, size_t expected,
                       struct buffer *histories)
{
    enum { PARTS = 16 };
    tracker_begin(tracker, query);
    for (int kind = OUTLINE_TOP_DOWN; kind <= OUTLINE_INVERTED + 1; kind++) {
        struct outline outline = {0};
        bool groups = kind > OUTLINE_INVERTED;
        outline_reset(&outline, query, NULL, groups ? OUTLINE_INVERTED : kind, 0);
        for (uint32_t id = 0; id < MIN(outline.nodes.count, groups ? 1 : 30); id++)
            outline_unfold(&outline, id);
        tracker_expect(tracker, expected);
        for (uint32_t id = 1; id < outline.nodes.count; id++) {
            const struct outline_node *node = &outline.nodes.items[id];
            if (!tracker_row(tracker, node->key + groups, node->total))
                continue;
            if (groups)
                tracker_add_group(tracker, BY_FUNCTION, node->function);
            else
                tracker_add_node(tracker, &outline, id);
        }
        tracker_finish(tracker);
        for (uint32_t id = 1; id < outline.nodes.count; id++) {
            const struct outline_node *node = &outline.nodes.items[id];
            double values[PARTS], sum = 0;
            series_history(tracker_series(tracker, node->key + groups), query, values, PARTS);
            buffer_add(histories, values, sizeof values);
            for (size_t i = 0; i < PARTS; i++)
                sum += values[i];
            assert_true(groups || fabs(sum / PARTS / query_value(query, node->total) - 1) < 1e-4);
        }
        outline_deinit(&outline);
    }
}

TEST(rows_have_the_same_history_in_few_passes_and_in_many)
{
    struct world world = world_create(4);
    struct query *query = query_create(world.profile);
    struct tracker *trackers[] = {tracker_create(), tracker_create()};
    for (int round = 0; round < 4; round++) {
        AUTO_BUFFER struct buffer few = {0};
        AUTO_BUFFER struct buffer many = {0};
        add_random_samples(&world, 400);
        query_update(query, &(struct selection){.to = world.profile->now, .hide_kernel = true});
        follow_all(trackers[0], query, 1, &few);
        follow_all(trackers[1], query, 10000, &many);
        assert_memory_equal(few.bytes, many.bytes, many.size);
    }
    tracker_destroy(trackers[0]);
    tracker_destroy(trackers[1]);
    query_destroy(query);
    profile_destroy(world.profile);
}

TEST(a_steady_minute_has_no_peak_burst_or_change)
{
    for (uint64_t seed = 1; seed <= 5; seed++) {
        struct world world = world_create(seed);
        struct tracker *tracker = tracker_create();
        struct burst burst;
        add_steady(&world, 60000);
        struct query *query = query_all(world.profile, MEASURE_CPU), *first = query_fork(query);
        assert_int_equal(query_bursts(query, &burst, 1), 0);
        for (size_t f = 2; f <= 5; f++)
            assert_true(peak_of(tracker, query, world.functions[f]).value == 0);
        query_update(first, &(struct selection){0, 30 * SECOND});
        query_update(query, &(struct selection){30 * SECOND, 60 * SECOND});
        size_t count;
        const struct group_total *before = query_groups(first, BY_FUNCTION, &count);
        const struct group_total *now = query_groups(query, BY_FUNCTION, &count);
        for (size_t id = 0; id < count; id++)
            assert_false(query_change(first, before[id].self, query, now[id].self).significant);
        uint64_t weight = before[world.functions[3]].self;
        assert_true(query_change(first, weight, query, 2 * weight).significant);
        tracker_destroy(tracker);
        query_destroy(first);
        query_destroy(query);
        profile_destroy(world.profile);
    }
}

TEST(a_stall_is_a_burst_but_unsampled_time_is_not)
{
    struct world world = world_create(1);
    struct tracker *tracker = tracker_create();
    add_steady(&world, 5000);
    add_sample(&world, (struct sample){0, 90 * MILLISECOND, push(&world, 0, 7), world.threads[0]});
    add_stall(&world, push(&world, push(&world, 0, 2), 6), 230);
    add_steady(&world, 5000);
    struct query *query = query_all(world.profile, MEASURE_CPU);
    struct burst bursts[4];
    assert_int_equal(query_bursts(query, bursts, COUNT_OF(bursts)), 1);
    assert_int_equal(bursts[0].function, world.functions[6]);
    struct peak peak = peak_of(tracker, query, world.functions[6]);
    assert_float_equal(peak.value, 100, 1);
    assert_in_range(peak.burst, 220 * MILLISECOND, 240 * MILLISECOND);
    assert_true(peak_of(tracker, query, world.functions[7]).value == 0);
    tracker_destroy(tracker);
    query_destroy(query);
    profile_destroy(world.profile);
}

TEST(start_up_is_no_burst_and_hides_no_later_one)
{
    struct world world = world_create(1);
    struct tracker *tracker = tracker_create();
    world.profile->meta.start_up_until = SECOND;
    add_stall(&world, push(&world, 0, 7), 300);
    add_stall(&world, push(&world, 0, 6), 300);
    add_steady(&world, 9000);
    add_stall(&world, push(&world, 0, 6), 80);
    add_steady(&world, 1000);
    struct query *query = query_all(world.profile, MEASURE_CPU);
    struct burst bursts[4];
    assert_int_equal(query_bursts(query, bursts, COUNT_OF(bursts)), 1);
    assert_int_equal(peak_of(tracker, query, world.functions[6]).burst, 80 * MILLISECOND);
    assert_true(peak_of(tracker, query, world.functions[7]).value == 0);
    tracker_destroy(tracker);
    query_destroy(query);
    profile_destroy(world.profile);
}

TEST(a_layout_fits_its_room_and_no_row_exceeds_its_caller)
{
    struct world world = world_create(3);
    add_random_samples(&world, 3000);
    struct query *query = query_all(world.profile, MEASURE_CPU);
    struct outline outline = {0};
    struct layout layout = {0};
    for (size_t room = 3; room < 40; room++) {
        uint64_t left[DEEPEST + 3] = {query_summary(query)->total};
        outline_reset(&outline, query, NULL, OUTLINE_TOP_DOWN, 0);
        layout_build(&layout, &outline, room, false);
        assert_in_range(layout.rows.count, 2, room);
        ARRAY_EACH (row, &layout.rows) {
            assert_true(row->total <= left[row->depth]);
            left[row->depth] -= row->total;
            left[row->depth + 1] = row->total - row->self;
        }
        assert_int_equal(left[0], 0);
    }
    layout_deinit(&layout);
    outline_deinit(&outline);
    query_destroy(query);
    profile_destroy(world.profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_query_equals_a_recount_whatever_came_before),
        cmocka_unit_test(an_outline_is_kept_only_while_it_equals_a_fresh_one),
        cmocka_unit_test(a_late_name_reaches_samples_already_counted),
        cmocka_unit_test(hiding_a_process_drops_its_samples_and_hiding_a_function_does_not),
        cmocka_unit_test(a_focused_path_loses_its_recursion_with_the_stacks),
        cmocka_unit_test(a_trim_keeps_the_totals),
        cmocka_unit_test(any_range_of_waiting_has_each_thread_once),
        cmocka_unit_test(idle_threads_fold_only_beside_an_active_one),
        cmocka_unit_test(rows_have_the_same_history_in_few_passes_and_in_many),
        cmocka_unit_test(a_steady_minute_has_no_peak_burst_or_change),
        cmocka_unit_test(a_stall_is_a_burst_but_unsampled_time_is_not),
        cmocka_unit_test(start_up_is_no_burst_and_hides_no_later_one),
        cmocka_unit_test(a_layout_fits_its_room_and_no_row_exceeds_its_caller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
