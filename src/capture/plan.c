#include "plan.h"

#include "stacktop/base/clock.h"
#include "stacktop/base/file.h"
#include "wire.h"

enum {
    DEFAULT_RATE = 997, /* a prime, so that it keeps step with no timer */
    MACHINE_RATE = 20000,
    RING_BUDGET = 128 << 20,
    RING_MILLISECONDS = 64,
    SAMPLE_OVERHEAD = 512,
    LARGEST_CHAIN = 8 * PERF_MAX_STACK_DEPTH,
    COUNTED_STACK = 32 << 10, /* counted events come in bursts that a ring has to hold */
};

#if defined(__x86_64__)
#define REGISTER_MASK UINT64_C(0xff01ff) /* all but flags and segments */
#define LINK_REGISTER_MASK 0
#elif defined(__aarch64__)
#define REGISTER_MASK ((UINT64_C(1) << 33) - 1)
#define LINK_REGISTER_MASK (UINT64_C(1) << 30)
#endif

static const char *const role_names[ROLE_COUNT] = {
    [ROLE_TASKS] = "stacktop-tasks",
    [ROLE_SWITCHES] = "stacktop-switches",
    [ROLE_WAITS] = "stacktop-waits",
};

static const char WEIGHT_MARK[] = " by ";

char *plan_stored_name(const struct layout *layout)
{
    return layout->weight ? mem_printf("%s%s%s", layout->name, WEIGHT_MARK, layout->weight)
                          : mem_strdup(layout->name);
}

void plan_restore_layout(struct layout *layout, const char *stored_name)
{
    free(layout->name);
    free(layout->weight);
    layout->name = mem_strdup(stored_name);
    char *mark = strstr(layout->name, WEIGHT_MARK);
    layout->weight = mark ? mem_strdup(mark + strlen(WEIGHT_MARK)) : NULL;
    if (mark)
        *mark = '\0';
    for (enum layout_role role = ROLE_TASKS; role < ROLE_COUNT; role++)
        if (strcmp(stored_name, role_names[role]) == 0)
            layout->role = role;
}

static struct layout *add_layout(struct plan *plan, enum layout_role role, const char *name,
                                 uint32_t type, uint64_t config)
{
    struct layouts *layouts = &plan->layouts;
    struct perf_event_attr attr = {
        .type = type,
        .size = sizeof attr,
        .config = config,
        .sample_period = 1,
        .sample_type = WIRE_SAMPLE_TYPE | PERF_SAMPLE_IP,
        .read_format = plan->rights.lost_counts ? READ_FORMAT_LOST : 0,
        .sample_id_all = 1,
        .exclude_kernel = !plan->rights.kernel,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    ARRAY_PUSH(&layouts->all, {.attr = attr, .role = role, .name = mem_strdup(name)});
    map_put(&layouts->ids, layouts->all.count, layouts->all.count);
    return &layouts->all.items[layouts->all.count - 1];
}

static void ask_for_stacks(const struct plan *plan, enum unwind_mode mode,
                           struct perf_event_attr *attr)
{
    if (mode != UNWIND_NONE)
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr->exclude_callchain_kernel = attr->exclude_kernel;
    attr->exclude_callchain_user = mode == UNWIND_DWARF;
    if (plan->stack_size) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->sample_regs_user = REGISTER_MASK;
        attr->sample_stack_user = plan->stack_size;
    } else if (mode != UNWIND_NONE && LINK_REGISTER_MASK != 0) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER;
        attr->sample_regs_user = LINK_REGISTER_MASK;
    }
}

static bool is_clock(const struct event *event)
{
    const struct event_code *code = &event->codes.items[0];
    return layout_is_clock(
        &(struct layout){.attr = {.type = code->type, .config = code->config[0]}});
}

/* Events that the kernel counts one by one, as opposed to timers and hardware counters. */
static bool is_counted(const struct event *event)
{
    return event->format || (event->codes.items[0].type == PERF_TYPE_SOFTWARE && !is_clock(event));
}

static bool is_sampled_by_count(const struct capture_options *options, const struct event *event)
{
    return options->period || (is_counted(event) && !options->rate);
}

static void add_event(struct plan *plan, const struct capture_options *options,
                      const struct event *event)
{
    const struct event_code *code = &event->codes.items[0];
    struct layout *layout = add_layout(plan, ROLE_EVENT, event->name, code->type, code->config[0]);
    struct perf_event_attr *attr = &layout->attr;
    layout->weight = event->weight ? mem_strdup(event->weight) : NULL;
    layout->format = event->format ? mem_strdup(event->format) : NULL;
    ask_for_stacks(plan, options->unwind, attr);
    attr->exclude_idle = is_clock(event);
    attr->sample_type |= event->format ? PERF_SAMPLE_RAW : 0;

    /* A count is for the other events if a clock is among them: it would mean nanoseconds. */
    bool by_count =
        is_sampled_by_count(options, event) && !(is_clock(event) && plan->events.count > 1);
    attr->freq = !by_count;
    attr->sample_period = by_count ? MAX(options->period, 1) : plan->rate;
    /* Asked for the period, a counted event samples every occurrence whatever the count. */
    if (!by_count || !is_counted(event))
        attr->sample_type |= PERF_SAMPLE_PERIOD;

    if (options->branches && (!is_clock(event) || plan->events.count == 1)) {
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER;
    }
}

static void add_other_roles(struct plan *plan, const struct capture_options *options)
{
    struct perf_event_attr *attr = &add_layout(plan, ROLE_TASKS, role_names[ROLE_TASKS],
                                               PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY)
                                        ->attr;
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
    attr->mmap_data = options->raw;
    attr->build_id = plan->rights.build_ids;

    add_layout(plan, ROLE_SWITCHES, role_names[ROLE_SWITCHES], PERF_TYPE_SOFTWARE,
               PERF_COUNT_SW_DUMMY)
        ->attr.context_switch = 1;

    attr = &add_layout(plan, ROLE_WAITS, role_names[ROLE_WAITS], PERF_TYPE_SOFTWARE,
                       PERF_COUNT_SW_CONTEXT_SWITCHES)
                ->attr;
    ask_for_stacks(plan, options->unwind, attr);
}

static bool find_events(struct plan *plan, const struct capture_options *options,
                        struct error *error)
{
    struct event_sources sources = event_sources_find();
    const struct event_request standard = {options->branches ? "cycles" : "cpu-clock"};
    bool found = true;
    /* Waits are counted beside the first event, which therefore has to be a clock. */
    if (options->waits && (options->events.count ? !strstr(options->events.items[0].names, "-clock")
                                                 : options->branches))
        found = events_add(&plan->events, &sources, &(struct event_request){"cpu-clock"}, error);
    if (!options->events.count)
        found = found && events_add(&plan->events, &sources, &standard, error);
    ARRAY_EACH (request, &options->events)
        found = found && events_add(&plan->events, &sources, request, error);
    free(sources.tracefs);
    return found;
}

static bool check_event(const struct plan *plan, const struct event *event, struct error *error)
{
    const struct event_code *code = &event->codes.items[0];
    bool scheduler =
        code->type == PERF_TYPE_SOFTWARE && (code->config[0] == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                             code->config[0] == PERF_COUNT_SW_CPU_MIGRATIONS);
    if ((scheduler || event->format) && !plan->rights.kernel)
        return FAIL(error, "%s happens in the kernel, which this user may not sample. %s",
                    event->name, RIGHTS_KERNEL_REMEDY);
    AUTO_FREE char *field = event->weight ? mem_printf(" %s;\toffset:", event->weight) : NULL;
    if (field && (!event->format || !strstr(event->format, field)))
        return FAIL(error, "%s has no numeric field '%s'; its format file in tracefs lists them",
                    event->name, event->weight);
    return true;
}

static size_t power_of_two_below(uint64_t size)
{
    return (size_t)1 << (63 - __builtin_clzll(size | 1));
}

static size_t choose_ring_size(const struct plan *plan, const struct capture_options *options,
                               uint32_t cpu_count, bool bursts)
{
    uint64_t sample = plan->stack_size + SAMPLE_OVERHEAD, size = options->buffer_size;
    if (!size) {
        uint64_t wanted = sample * plan->rate * plan->events.count * RING_MILLISECONDS / 1000;
        size = MIN(bursts ? RING_BUDGET : wanted * 3 / 2 * (1 + options->waits),
                   RING_BUDGET / cpu_count);
    }
    return power_of_two_below(MAX(size, MAX(4 * sample, 128 << 10)));
}

bool plan_init(struct plan *plan, const struct capture_options *options, uint32_t cpu_count,
               struct error *error)
{
    if (!rights_probe(&plan->rights, error) || !find_events(plan, options, error))
        return false;
    bool bursts = false, by_rate = false;
    ARRAY_EACH (event, &plan->events) {
        if (!check_event(plan, event, error))
            return false;
        bursts |= is_sampled_by_count(options, event);
    }

    plan->rate = options->rate ? options->rate : MIN(DEFAULT_RATE, MACHINE_RATE / cpu_count);
    long long limit = file_load_number(INT32_MAX, "/proc/sys/kernel/perf_event_max_sample_rate");
    if (plan->rate > limit)
        plan->rate = plan->rate_limit = (uint32_t)MAX(limit, 1);
    if (options->unwind == UNWIND_AUTO || options->unwind == UNWIND_DWARF)
        plan->stack_size = options->stack_size ? options->stack_size & ~7U
                           : bursts            ? COUNTED_STACK
                                               : CAPTURE_MAX_STACK;
    plan->ring_size = choose_ring_size(plan, options, cpu_count, bursts);

    ARRAY_EACH (event, &plan->events)
        add_event(plan, options, event);
    add_other_roles(plan, options);
    plan->steady = true;
    ARRAY_EACH (layout, &plan->layouts.all) {
        by_rate |= layout->attr.freq;
        plan->steady &=
            layout->role != ROLE_EVENT || (layout->attr.freq && layout_is_clock(layout));
    }
    plan->rate = by_rate ? plan->rate : 0;
    return true;
}

uint64_t plan_fill_time(const struct plan *plan, uint32_t rate, size_t bytes)
{
    if (!plan->steady)
        return 0;
    uint64_t largest = MIN(plan->stack_size + SAMPLE_OVERHEAD + LARGEST_CHAIN, WIRE_MAX_SIZE);
    return bytes / largest * SECOND / rate / plan->events.count;
}

void plan_deinit(struct plan *plan)
{
    events_free(&plan->events);
    layouts_deinit(&plan->layouts);
}
