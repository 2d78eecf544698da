#include "timeline.h"

#include "stacktop/base/map.h"
#include "stacktop/query/usage.h"

#define COUNTER_INTERVAL (100 * MILLISECOND)

static struct lane *lane_of(struct timeline *timeline, struct map *lanes, uint32_t id,
                            enum lane_key by)
{
    const struct profile_thread *thread = &timeline->profile->threads.items[id];
    const struct profile_process *process = &timeline->profile->processes.items[thread->process];
    /* Time that belongs to no one thread goes on the main one: to viewers, tid 0 means idle. */
    uint32_t pid = (uint32_t)MAX(process->pid, 0);
    uint32_t tid = thread->tid > 0 ? (uint32_t)thread->tid : pid;
    uint64_t key = by == LANE_BY_IDS ? map_pair(pid, tid) : id, number = map_get(lanes, key);
    if (!number) {
        ARRAY_PUSH(&timeline->lanes, {.pid = pid, .tid = tid});
        map_put(lanes, key, number = timeline->lanes.count);
    }
    struct lane *lane = &timeline->lanes.items[number - 1];
    if (thread->tid > 0 || !lane->thread)
        lane->thread = thread;
    lane->process = process;
    return lane;
}

static void choose_process_names(struct timeline *timeline)
{
    struct map last_samples = {0}; /* by pid, plus one */
    ARRAY_EACH (lane, &timeline->lanes) {
        uint64_t last = lane->entries.items[lane->entries.count - 1].sample + UINT64_C(1);
        map_put(&last_samples, lane->pid, MAX(last, map_get(&last_samples, lane->pid)));
    }
    ARRAY_EACH (lane, &timeline->lanes)
        lane->names_process = lane->pid && lane->entries.items[lane->entries.count - 1].sample ==
                                               map_get(&last_samples, lane->pid) - 1;
    map_deinit(&last_samples);
}

void timeline_init(struct timeline *timeline, struct query *query, enum lane_key key)
{
    *timeline = (struct timeline){query, query_profile(query), extent_of(query)};
    timeline->tree = query_tree(query, &timeline->node_count);
    timeline->depths = mem_alloc(timeline->node_count, sizeof *timeline->depths);
    for (size_t node = 1; node < timeline->node_count; node++)
        timeline->depths[node] = timeline->depths[timeline->tree[node].parent] + 1;
    struct map lanes = {0};
    for (size_t i = timeline->extent.first; i < timeline->extent.end; i++) {
        const struct sample *sample = profile_sample(timeline->profile, i);
        if (sample->state == STATE_LOST || !query_in_scope(query, sample))
            continue;
        uint32_t node = query_node_at(query, i);
        struct lane *lane = lane_of(timeline, &lanes, sample->thread, key);
        lane->weight += node ? sample->weight : 0;
        ARRAY_PUSH(&lane->entries, {(uint32_t)(i - timeline->extent.first), node});
    }
    map_deinit(&lanes);
    choose_process_names(timeline);
}

void timeline_deinit(struct timeline *timeline)
{
    ARRAY_EACH (lane, &timeline->lanes)
        free(lane->entries.items);
    free(timeline->lanes.items);
    free(timeline->depths);
}

bool timeline_write_trace(const struct export_job *job, trace_writer *write, FILE *out,
                          struct error *error)
{
    if (query_profile(job->query)->meta.timeless)
        return FAIL(error, "a trace needs times, and folded stacks have none");
    AUTO_CONTEXT struct context context;
    AUTO_TIMELINE struct timeline timeline;
    context_init(&context, job);
    timeline_init(&timeline, job->query, LANE_BY_IDS);
    write(job, &context, &timeline, out);
    return true;
}

const char *timeline_category(const struct timeline *timeline, uint32_t id)
{
    const struct profile *profile = timeline->profile;
    const struct profile_function *function = &profile->functions.items[id];
    const char *module = profile_text(profile, profile->modules.items[function->module].name);
    return *module ? module : function->kind == CODE_LABEL ? "label" : "code";
}

/* How long a sample stands for. An event that is counted one by one is a moment. */
static uint64_t duration_of(const struct profile *profile, const struct sample *sample)
{
    const struct profile_event *event = &profile->events.items[sample->event];
    if (sample->state != STATE_RUNNING || event->is_time)
        return sample->weight;
    return profile->meta.rate && event->period > 1 ? SECOND / profile->meta.rate : MICROSECOND;
}

static uint32_t shared_depth(const struct timeline *timeline, uint32_t a, uint32_t b)
{
    while (a != b)
        if (a > b)
            a = timeline->tree[a].parent;
        else
            b = timeline->tree[b].parent;
    return timeline->depths[a];
}

/* The first piece from `at` on that shares fewer than `depth` frames, or the count. */
static uint32_t first_below(const piece_list *pieces, uint32_t at, uint32_t depth)
{
    while (at < pieces->count && pieces->items[at].shared >= depth)
        at = pieces->items[at].next_less;
    return at;
}

void timeline_pieces(const struct timeline *timeline, const struct lane *lane, piece_list *pieces)
{
    struct piece last = {.to = timeline->extent.from};
    ARRAY_EACH (entry, &lane->entries) {
        /* A lane's samples lie among those of the others, and their nodes anywhere. */
        const struct lane_entry *ahead =
            MIN(entry + 8, lane->entries.items + lane->entries.count - 1);
        __builtin_prefetch(timeline_sample(timeline, ahead));
        __builtin_prefetch(&timeline->tree[ahead->node]);
        const struct sample *sample = timeline_sample(timeline, entry);
        uint64_t end = timeline_end(timeline, entry);
        if (!entry->node || sample_is_unseen_time(sample) || end <= last.to)
            continue;
        uint64_t gap = end - last.to, duration = MIN(duration_of(timeline->profile, sample), gap);
        /* A timer's ticks are not exact, so a small gap is no pause. */
        bool follows =
            last.node && gap - duration <= (sample->state == STATE_RUNNING ? duration / 2 : 0);
        last = (struct piece){follows ? last.to : end - duration, end, entry->node,
                              follows ? shared_depth(timeline, last.node, entry->node) : 0};
        ARRAY_PUSH(pieces, last);
    }
    for (uint32_t i = (uint32_t)pieces->count; i--;)
        pieces->items[i].next_less = first_below(pieces, i + 1, pieces->items[i].shared);
}

void timeline_slices(const struct timeline *timeline, const piece_list *pieces,
                     slice_visitor *visit, void *context)
{
    struct opening {
        uint32_t function, end;
    };
    ARRAY(struct opening) opened = {0};
    for (uint32_t i = 0; i < pieces->count; i++) {
        const struct piece *piece = &pieces->items[i];
        uint32_t node = piece->node, end = i + 1;
        uint32_t ahead = pieces->items[MIN(i + 4, pieces->count - 1)].node;
        __builtin_prefetch(&timeline->tree[ahead]);
        __builtin_prefetch(&timeline->depths[ahead]);
        for (uint32_t depth = timeline->depths[node]; depth > piece->shared; depth--) {
            end = first_below(pieces, end, depth);
            ARRAY_PUSH(&opened, {timeline->tree[node].function, end});
            node = timeline->tree[node].parent;
        }
        while (opened.count) {
            struct opening slice = opened.items[--opened.count];
            visit(context, slice.function, piece->from, pieces->items[slice.end - 1].to);
        }
    }
    free(opened.items);
}

bool timeline_instant(const struct timeline *timeline, const struct lane_entry *entry,
                      struct instant *instant)
{
    const struct profile *profile = timeline->profile;
    const struct sample *sample = timeline_sample(timeline, entry);
    const struct profile_event *event = &profile->events.items[sample->event];
    if (sample->state != STATE_RUNNING || (event->is_time && sample->count) ||
        (!entry->node &&
         (!sample->count || sample->event == query_selection(timeline->query)->event)))
        return false;
    const struct profile_detail *detail =
        profile_detail(profile, timeline->extent.first + entry->sample);
    uint32_t leaf =
        entry->node ? timeline->tree[entry->node].function
                    : profile->frames.items[profile->stacks.items[sample->stack].frame].function;
    const char *function = profile_text(profile, profile->functions.items[leaf].brief);
    *instant = (struct instant){sample->count ? profile_text(profile, event->name) : function,
                                profile_text(profile, event->unit), function,
                                detail && detail->arguments ? detail->arguments : ""};
    return true;
}

bool instant_next_argument(char **lines, const char **name, const char **value)
{
    char *line = strtok_r(NULL, "\n", lines);
    if (!line)
        return false;
    *name = strsep(&line, "=");
    *value = line ? line : "";
    return true;
}

void timeline_counters(const struct timeline *timeline, counter_visitor *visit, void *context)
{
    const struct profile *profile = timeline->profile;
    const struct extent *extent = &timeline->extent;
    uint64_t covered = extent->from;
    for (size_t i = extent->first; i < extent->end;) {
        uint64_t time = MAX(profile_sample(profile, i)->time, extent->from + 1);
        uint64_t from = time - 1 - (time - 1 - extent->from) % COUNTER_INTERVAL;
        uint64_t to = MAX(MIN(from + COUNTER_INTERVAL, extent->to), time), cpu = 0, lost = 0;
        for (const struct sample *sample;
             i < extent->end && (sample = profile_sample(profile, i))->time <= to; i++)
            if (sample->state == STATE_LOST)
                lost += sample->count;
            else if (sample->state == STATE_RUNNING && !sample->event &&
                     profile->events.items[0].is_time && query_in_scope(timeline->query, sample))
                cpu += sample->weight;
        if (from > covered)
            visit(context, covered, 0, 0);
        /* A sliver at the end says too little. */
        if (to - from >= COUNTER_INTERVAL / 10 || lost)
            visit(context, from,
                  (uint64_t)MIN(100.0 * (double)cpu / (double)(to - from) + 0.5, 0x1p53), lost);
        covered = to;
    }
    visit(context, covered, 0, 0);
}
