#include "stacktop/query/gaps.h"

#include "stacktop/base/text.h"
#include "stacktop/query/words.h"
#include "state.h"

#define INCOMPLETE "[incomplete: "

/* Takes `text`. */
static void add_gap(struct gaps *gaps, uint64_t part, uint64_t whole, char *text,
                    const char *remedy)
{
    ARRAY_PUSH(&gaps->list, {part, whole, text, mem_strdup(remedy)});
}

static void add_weighted(struct gaps *gaps, const struct query *query, uint64_t weight, char *text,
                         const char *remedy)
{
    ARRAY_EACH (gap, &gaps->list) {
        if (!strcmp(gap->text, text)) {
            gap->part += weight;
            free(text);
            return;
        }
    }
    add_gap(gaps, weight, query->summary.total, text, remedy);
}

static const char *remedy_for(const char *reason, size_t length)
{
    for (int stop = STOP_WHOLE + 1; stop < STOP_COUNT; stop++)
        if (!strncmp(reason, stop_name(stop), length))
            return stop_remedy(stop);
    return "";
}

static void add_stop(struct gaps *gaps, const struct query *query, const char *label,
                     uint32_t module, uint64_t weight)
{
    const struct profile *profile = query->profile;
    const char *reason = label + strlen(INCOMPLETE);
    size_t length = strcspn(reason, "]");
    add_weighted(gaps, query, weight,
                 mem_printf("Stacks are incomplete: %.*s%s%s", (int)length, reason,
                            module ? ", ending in " : "",
                            profile_text(profile, profile->modules.items[module].name)),
                 profile->modules.items[module].kind == CODE_JIT &&
                         !strncmp(reason, stop_name(STOP_NO_UNWIND_DATA), length)
                     ? "JIT code needs frame pointers. Start a JVM with -XX:+PreserveFramePointer."
                     : remedy_for(reason, length));
}

/* The children of an "[incomplete: REASON]" node are where the walks ended. */
static void add_stops(struct gaps *gaps, const struct query *query, uint32_t node,
                      const char *label)
{
    const struct path_links *links = query->paths->links.items;
    size_t modules = query->profile->modules.count;
    AUTO_FREE uint64_t *weights = mem_alloc(modules, sizeof *weights);
    weights[0] = node_self(query, node);
    for (uint32_t child = links[node].first_child; child; child = links[child].next_sibling)
        if (child < query->total.count)
            weights[query->profile->functions.items[node_function(query, child)].module] +=
                query->total.items[child];
    for (uint32_t module = 0; module < modules; module++)
        if (weights[module])
            add_stop(gaps, query, label, module, weights[module]);
}

static void add_label(struct gaps *gaps, const struct query *query, uint32_t node)
{
    static const struct {
        const char *label, *text, *remedy;
    } labels[] = {
        {"[kernel: not permitted]",
         "Time in the kernel has no stacks: kernel samples are not permitted",
         "Run with sudo, or allow them with: sysctl kernel.perf_event_paranoid=1"},
        {"[unsampled]", "CPU time fell between samples, as in processes shorter than a period",
         "Raise the rate with -F, or sample CPU-wide as root with --cgroup or no target."},
        {QUERY_IDLE_LABEL, "Threads that only wait for work are one row, without their stacks",
         "Enter on that row shows them, and so does every format but the text report."},
        {PROFILE_FOLDED, "Cold stacks were folded into their callers to stay within memory",
         "Totals are right. A file given with -o keeps every stack."},
    };
    const struct profile *profile = query->profile;
    const char *label =
        profile_text(profile, profile->functions.items[node_function(query, node)].name);
    if (text_starts_with(label, INCOMPLETE))
        add_stops(gaps, query, node, label);
    bool is_bare = query->marks.items[query->paths->nodes.items[node].parent].flags & MARK_POOL;
    if (is_bare && (text_starts_with(label, "[blocked") || text_starts_with(label, "[waiting")))
        add_weighted(gaps, query, query->total.items[node],
                     mem_strdup("Waits have a length but no stack"),
                     "A new thread's first wait has none, nor have some short ones among thousands "
                     "a second.");
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if (!strcmp(label, labels[i].label))
            add_weighted(gaps, query, query->total.items[node], mem_strdup(labels[i].text),
                         labels[i].remedy);
}

static void add_labels(struct gaps *gaps, const struct query *query)
{
    const struct profile_function *functions = query->profile->functions.items;
    for (uint32_t node = 1; node < query->total.count; node++)
        if (query->total.items[node] && functions[node_function(query, node)].kind == CODE_LABEL &&
            !(query->marks.items[node].flags & (MARK_PROCESS | MARK_POOL)))
            add_label(gaps, query, node);
}

static void add_modules(struct gaps *gaps, struct query *query)
{
    const struct profile *profile = query->profile;
    bool any = false;
    for (uint32_t node = 1; node < query->marks.count && !any; node++)
        any = node_verdict(query, node) & VERDICT_UNNAMED && query->total.items[node];
    size_t count = 0;
    const struct group_total *unnamed = any ? query_groups(query, BY_UNNAMED_MODULE, &count) : NULL;
    for (size_t id = 1; id < count; id++) {
        const struct profile_module *module = &profile->modules.items[id];
        if (unnamed[id].total)
            add_weighted(
                gaps, query, unnamed[id].total,
                mem_printf("Frames in %s have no names%s%s", profile_text(profile, module->name),
                           module->problem ? ": " : "", profile_text(profile, module->problem)),
                profile_text(profile, module->remedy));
    }
}

static void add_losses(struct gaps *gaps, const struct query *query)
{
    const struct profile_health *health = &query->profile->health;
    const struct query_summary *summary = &query->summary;
    uint64_t offered = health->samples + health->lost;
    if (summary->lost)
        add_gap(gaps, summary->lost, summary->lost + summary->samples,
                mem_printf("%s samples were lost", words_count((double)summary->lost).text),
                query->profile->meta.rate
                    ? "Raise --buffer-size, or lower the rate with -F."
                    : "Raise --buffer-size, or take one event in many, as with -c 7.");
    if (health->shortened)
        add_gap(gaps, health->shortened, offered,
                mem_strdup("Stack copies were shortened under load, since the start"),
                stop_remedy(STOP_OVERLOAD));
    if (health->throttled)
        add_gap(gaps, 0, 0,
                mem_printf("The kernel throttled sampling %s times",
                           words_count((double)health->throttled).text),
                "Lower the rate with -F, or raise kernel.perf_event_max_sample_rate.");
}

static void add_notes(struct gaps *gaps, const struct query *query)
{
    const struct profile *profile = query->profile;
    const struct profile_health *health = &profile->health;
    ARRAY_EACH (note, &profile->notes)
        add_gap(gaps, 0, 0, mem_strdup(profile_text(profile, note->text)),
                profile_text(profile, note->remedy));
    if (health->full_rate > profile->meta.rate)
        add_gap(gaps, 0, 0,
                mem_printf("The rate was lowered from %u to %u Hz to keep within the CPU budget",
                           health->full_rate, profile->meta.rate),
                "Percentages stay right. Raise --budget, or fix the rate with -F.");
    if (profile->meta.coarse_until > query->selection.from)
        add_gap(gaps, 0, 0, mem_strdup("The oldest samples were merged to stay within memory"),
                "They count in totals, but not in peaks. A file given with -o keeps their times.");
}

/* A note has no share, and matters more than a slight one. */
static double rank_of(const struct gap *gap)
{
    return gap->whole ? (double)gap->part / (double)gap->whole : 0.02;
}

static int compare_gaps(const void *left, const void *right)
{
    const struct gap *a = left, *b = right;
    int order = COMPARE(rank_of(b), rank_of(a));
    return order ? order : strcmp(a->text, b->text);
}

struct gaps gaps_find(struct query *query)
{
    struct gaps gaps = {0};
    add_labels(&gaps, query);
    add_modules(&gaps, query);
    add_losses(&gaps, query);
    add_notes(&gaps, query);
    ARRAY_SORT(&gaps.list, compare_gaps);
    return gaps;
}

void gaps_deinit(struct gaps *gaps)
{
    ARRAY_EACH (gap, &gaps->list) {
        free(gap->text);
        free(gap->remedy);
    }
    ARRAY_FREE(&gaps->list);
}
