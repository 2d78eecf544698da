/* Turns the log's spans back into thread states and context switches. */
#include "timeline.h"

typedef ARRAY(struct cpu_switch) switch_list;

static const char *name_of_span(const struct profile *profile, const struct sample *sample)
{
    if (sample->state == STATE_ON_CPU)
        return "running";
    uint32_t leaf = profile->frames.items[profile->stacks.items[sample->stack].frame].function;
    if (leaf && profile->functions.items[leaf].kind == CODE_LABEL)
        return profile_text(profile, profile->functions.items[leaf].name);
    return sample->state == STATE_RUNNABLE ? "runnable" : "blocked";
}

void timeline_spans(const struct timeline *timeline, const struct lane *lane, span_list *spans)
{
    spans->count = 0;
    uint64_t covered = timeline->extent.from;
    ARRAY_EACH (entry, &lane->entries) {
        const struct sample *sample = timeline_sample(timeline, entry);
        uint64_t end = timeline_end(timeline, entry);
        if (sample->state == STATE_RUNNING || end <= covered || !sample->weight)
            continue;
        struct span span = {end - MIN(sample->weight, end - covered), end,
                            name_of_span(timeline->profile, sample), sample->state, sample->cpu};
        struct span *last = spans->count ? &spans->items[spans->count - 1] : NULL;
        if (last && !sample->count && last->to == span.from && last->name == span.name &&
            (last->cpu == span.cpu || span.state != STATE_ON_CPU))
            last->to = span.to;
        else
            ARRAY_PUSH(spans, span);
        covered = span.to;
    }
}

static void add_switches(const struct lane *lane, const span_list *spans, switch_list *switches)
{
    for (size_t i = 0; i < spans->count; i++) {
        const struct span *span = &spans->items[i], *next = i + 1 < spans->count ? span + 1 : NULL;
        if (span->state == STATE_BLOCKED && next && next->state == STATE_RUNNABLE)
            ARRAY_PUSH(switches, {span->to, NULL, lane, SWITCH_WAKEUP, next->cpu});
        if (span->state != STATE_ON_CPU)
            continue;
        enum switch_kind kind = SWITCH_PREEMPTED;
        if (next ? next->state == STATE_BLOCKED : lane->thread->exited)
            kind = next ? SWITCH_BLOCKED : SWITCH_EXITED;
        ARRAY_PUSH(switches, {span->from, NULL, lane, SWITCH_FROM_OTHER, span->cpu});
        ARRAY_PUSH(switches, {span->to, lane, NULL, kind, span->cpu});
    }
}

static int compare_switches(const void *left, const void *right)
{
    const struct cpu_switch *a = left, *b = right;
    if (a->time != b->time)
        return COMPARE(a->time, b->time);
    return a->cpu != b->cpu ? COMPARE(a->cpu, b->cpu) : COMPARE(a->kind, b->kind);
}

struct cpu_switch *timeline_switches(const struct timeline *timeline, size_t *count)
{
    switch_list switches = {0};
    span_list spans = {0};
    ARRAY_EACH (lane, &timeline->lanes) {
        timeline_spans(timeline, lane, &spans);
        add_switches(lane, &spans, &switches);
    }
    free(spans.items);
    ARRAY_SORT(&switches, compare_switches);
    /* One thread leaving a CPU just as another arrives is one switch. */
    *count = 0;
    ARRAY_EACH (next, &switches) {
        struct cpu_switch *last = *count ? &switches.items[*count - 1] : NULL;
        if (last && !last->in && next->kind == SWITCH_FROM_OTHER && last->time == next->time &&
            last->cpu == next->cpu)
            last->in = next->in;
        else
            switches.items[(*count)++] = *next;
    }
    return switches.items;
}
