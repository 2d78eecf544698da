/* Writes Chrome's trace-event JSON. Stacks go in twice: as nested slices, which every viewer draws,
 * and as the CPU profile of Chrome's own tools, which the Firefox Profiler and speedscope take. */
#include "chrome.h"

#include "output.h"
#include "writers.h"

#include <inttypes.h>

enum { CHUNK_SAMPLES = 2048 };
#define PROFILE_CATEGORY "disabled-by-default-v8.cpu_profiler"
#define NO_POSITION ",\"scriptId\":0,\"lineNumber\":-1,\"columnNumber\":-1}}"

/* A piece of chrome.fragments. */
struct fragment {
    size_t start, size;
};

struct function_text {
    struct fragment slice, call_frame;
};

/* A call-tree node's id in one thread's profile. */
struct profile_node {
    uint32_t lane_number, id;
};

/* A sample of that profile. */
struct tick {
    uint64_t time;
    uint32_t node; /* 0 for idle */
};

struct chrome {
    const struct export_job *job;
    const struct timeline *timeline;
    FILE *out;
    struct buffer text;
    struct buffer fragments;
    struct function_text *functions;
    struct profile_node *nodes;
    ARRAY(uint32_t) new_nodes;
    span_list spans;

    char ids[64]; /* the lane's pid and tid, and the key of the time */
    size_t ids_size;
    uint32_t lane_number, idle_node;
    /* Runs on from thread to thread: the Firefox Profiler mixes up nodes that share an id. */
    uint32_t last_node;
};

static void set_ids(struct chrome *chrome, uint32_t pid, uint32_t tid)
{
    chrome->ids_size =
        (size_t)snprintf(chrome->ids, sizeof chrome->ids,
                         ",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32 ",\"ts\":", pid, tid);
}

static void add_head(struct buffer *text, const char *name, const char *category, char phase)
{
    ADD_LITERAL(text, ",\n{\"name\":");
    output_json(text, name);
    ADD_LITERAL(text, ",\"cat\":");
    output_json(text, category);
    ADD_LITERAL(text, ",\"ph\":\"");
    buffer_add(text, &phase, 1);
    ADD_LITERAL(text, "\"");
}

/* The caller closes the event. */
static void begin_event(struct chrome *chrome, const char *name, const char *category, char phase,
                        uint64_t time)
{
    output_drain_if_full(&chrome->text, chrome->out);
    add_head(&chrome->text, name, category, phase);
    buffer_add(&chrome->text, chrome->ids, chrome->ids_size);
    output_microseconds(&chrome->text, time);
}

static void add_metadata(struct chrome *chrome, const char *name, const char *key,
                         const char *value)
{
    begin_event(chrome, name, "__metadata", 'M', 0);
    buffer_printf(&chrome->text, ",\"args\":{\"%s\":", key);
    output_json(&chrome->text, value);
    ADD_LITERAL(&chrome->text, "}}");
}

static const struct function_text *text_of_function(struct chrome *chrome, uint32_t id)
{
    struct function_text *text = &chrome->functions[id];
    if (text->slice.size)
        return text;
    const struct profile *profile = chrome->timeline->profile;
    const struct profile_function *function = &profile->functions.items[id];
    struct buffer *fragments = &chrome->fragments;
    text->slice.start = fragments->size;
    add_head(fragments, profile_text(profile, function->brief),
             timeline_category(chrome->timeline, id), 'X');
    text->slice.size = fragments->size - text->slice.start;
    text->call_frame.start = fragments->size;
    ADD_LITERAL(fragments, ",\"callFrame\":{\"functionName\":");
    output_json(fragments, profile_text(profile, function->name));
    ADD_LITERAL(fragments, ",\"url\":");
    output_json(fragments, profile_text(profile, profile->modules.items[function->module].name));
    ADD_LITERAL(fragments, NO_POSITION);
    text->call_frame.size = fragments->size - text->call_frame.start;
    return text;
}

static void add_fragment(struct chrome *chrome, struct fragment fragment)
{
    buffer_add(&chrome->text, chrome->fragments.bytes + fragment.start, fragment.size);
    output_drain_if_full(&chrome->text, chrome->out);
}

static void add_slice(void *context, uint32_t function, uint64_t from, uint64_t to)
{
    struct chrome *chrome = context;
    add_fragment(chrome, text_of_function(chrome, function)->slice);
    buffer_add(&chrome->text, chrome->ids, chrome->ids_size);
    output_microseconds(&chrome->text, from);
    ADD_LITERAL(&chrome->text, ",\"dur\":");
    output_microseconds(&chrome->text, to - from);
    ADD_LITERAL(&chrome->text, "}");
}

/* Defines a node, after those of its callers that the thread's profile still lacks. */
static uint32_t add_profile_node(struct chrome *chrome, uint32_t node, bool *first)
{
    const struct call_node *tree = chrome->timeline->tree;
    for (uint32_t up = node; chrome->nodes[up].lane_number != chrome->lane_number;
         up = tree[up].parent)
        ARRAY_PUSH(&chrome->new_nodes, up);
    while (chrome->new_nodes.count) {
        uint32_t next = chrome->new_nodes.items[--chrome->new_nodes.count];
        chrome->nodes[next] = (struct profile_node){chrome->lane_number, ++chrome->last_node};
        buffer_add_text(&chrome->text, *first ? "{\"id\":" : ",{\"id\":");
        *first = false;
        output_number(&chrome->text, chrome->last_node);
        ADD_LITERAL(&chrome->text, ",\"parent\":");
        output_number(&chrome->text, chrome->nodes[tree[next].parent].id);
        add_fragment(chrome, text_of_function(chrome, tree[next].function)->call_frame);
    }
    return chrome->nodes[node].id;
}

#define SPECIAL_FRAME(name) ",\"callFrame\":{\"functionName\":\"" name "\",\"url\":\"\"" NO_POSITION

static void add_special_nodes(struct chrome *chrome)
{
    uint32_t root = ++chrome->last_node;
    chrome->idle_node = ++chrome->last_node;
    chrome->nodes[0] = (struct profile_node){chrome->lane_number, root};
    buffer_printf(&chrome->text, "{\"id\":%" PRIu32 SPECIAL_FRAME("(root)"), root);
    buffer_printf(&chrome->text, ",{\"id\":%" PRIu32 ",\"parent\":%" PRIu32 SPECIAL_FRAME("(idle)"),
                  chrome->idle_node, root);
}

static void add_chunk(struct chrome *chrome, const struct tick *ticks, size_t count,
                      uint64_t *clock)
{
    struct buffer *text = &chrome->text;
    begin_event(chrome, "ProfileChunk", PROFILE_CATEGORY, 'P', ticks[count - 1].time);
    buffer_printf(text, ",\"id\":\"0x%" PRIx32 "\",\"args\":{\"data\":{\"cpuProfile\":{\"nodes\":[",
                  chrome->lane_number);
    bool first = chrome->idle_node;
    if (!chrome->idle_node)
        add_special_nodes(chrome);
    uint32_t ids[CHUNK_SAMPLES];
    for (size_t i = 0; i < count; i++)
        ids[i] =
            ticks[i].node ? add_profile_node(chrome, ticks[i].node, &first) : chrome->idle_node;
    ADD_LITERAL(text, "],\"samples\":[");
    for (size_t i = 0; i < count; i++) {
        buffer_add(text, ",", i > 0);
        output_number(text, ids[i]);
    }
    ADD_LITERAL(text, "]},\"timeDeltas\":[");
    for (size_t i = 0; i < count; i++) {
        buffer_add(text, ",", i > 0);
        output_number(text, ticks[i].time / MICROSECOND - *clock);
        *clock = ticks[i].time / MICROSECOND;
    }
    ADD_LITERAL(text, "]}}}");
}

/* Viewers let each sample last until the next, so one is placed where its time begins, and an idle
 * one where the thread pauses. */
static void add_profile(struct chrome *chrome, const piece_list *pieces)
{
    if (!pieces->count)
        return;
    uint64_t clock = pieces->items[0].from / MICROSECOND;
    begin_event(chrome, "Profile", PROFILE_CATEGORY, 'P', pieces->items[0].from);
    buffer_printf(&chrome->text,
                  ",\"id\":\"0x%" PRIx32 "\",\"args\":{\"data\":{\"startTime\":%" PRIu64 "}}}",
                  chrome->lane_number, clock);
    chrome->idle_node = 0;
    struct tick ticks[CHUNK_SAMPLES];
    size_t count = 0;
    for (size_t i = 0; i < pieces->count; i++) {
        const struct piece *piece = &pieces->items[i];
        bool is_last = i + 1 == pieces->count;
        ticks[count++] = (struct tick){piece->from, piece->node};
        if (is_last || piece[1].from > piece->to)
            ticks[count++] = (struct tick){piece->to, 0};
        if (is_last || count + 2 > CHUNK_SAMPLES) {
            add_chunk(chrome, ticks, count, &clock);
            count = 0;
        }
    }
}

static void add_instant(struct chrome *chrome, const struct sample *sample,
                        const struct instant *instant)
{
    struct buffer *text = &chrome->text;
    begin_event(chrome, instant->name, "event", 'i', sample->time);
    ADD_LITERAL(text, ",\"s\":\"t\",\"args\":{\"stacktop.weight\":");
    output_number(text, sample->weight);
    ADD_LITERAL(text, ",\"stacktop.unit\":");
    output_json(text, instant->unit);
    ADD_LITERAL(text, ",\"stacktop.function\":");
    output_json(text, instant->function);
    AUTO_FREE char *arguments = mem_strdup(instant->arguments);
    char *rest = arguments;
    for (const char *name, *value; instant_next_argument(&rest, &name, &value);) {
        ADD_LITERAL(text, ",");
        output_json(text, name);
        ADD_LITERAL(text, ":");
        output_json(text, value);
    }
    ADD_LITERAL(text, "}}");
}

/* As asynchronous slices, which get a track of their own beside the thread's stacks. */
static void add_states(struct chrome *chrome, const struct lane *lane)
{
    timeline_spans(chrome->timeline, lane, &chrome->spans);
    char id[32];
    snprintf(id, sizeof id, ",\"id\":\"0x%" PRIx32 "\"}", lane->tid);
    ARRAY_EACH (span, &chrome->spans) {
        begin_event(chrome, span->name, "state", 'b', span->from);
        buffer_add_text(&chrome->text, id);
        begin_event(chrome, span->name, "state", 'e', span->to);
        buffer_add_text(&chrome->text, id);
    }
}

static void add_lane(struct chrome *chrome, const struct lane *lane)
{
    const struct timeline *timeline = chrome->timeline;
    chrome->lane_number++;
    set_ids(chrome, lane->pid, lane->tid);
    if (lane->names_process)
        add_metadata(chrome, "process_name", "name",
                     profile_text(timeline->profile, lane->process->name));
    if (lane->names_process && chrome->job->with_args && lane->process->command)
        add_metadata(chrome, "process_labels", "labels", lane->process->command);
    add_metadata(chrome, "thread_name", "name",
                 profile_text(timeline->profile, lane->thread->name));
    piece_list pieces = {0};
    timeline_pieces(timeline, lane, &pieces);
    timeline_slices(timeline, &pieces, add_slice, chrome);
    add_profile(chrome, &pieces);
    free(pieces.items);
    struct instant instant;
    ARRAY_EACH (entry, &lane->entries)
        if (timeline_instant(timeline, entry, &instant))
            add_instant(chrome, timeline_sample(timeline, entry), &instant);
    add_states(chrome, lane);
}

static void add_counters(void *context, uint64_t time, uint64_t cpu, uint64_t lost)
{
    struct chrome *chrome = context;
    begin_event(chrome, "CPU", "stacktop", 'C', time);
    buffer_printf(&chrome->text, ",\"args\":{\"percent\":%" PRIu64 "}}", cpu);
    begin_event(chrome, "lost", "stacktop", 'C', time);
    buffer_printf(&chrome->text, ",\"args\":{\"samples\":%" PRIu64 "}}", lost);
}

static void add_context(struct buffer *text, const struct context *context)
{
    ADD_LITERAL(text, ",\n\"displayTimeUnit\":\"ms\",\"otherData\":{\"exporter\":\"stacktop\"");
    ARRAY_EACH (item, &context->items) {
        buffer_printf(text, ",\"%s\":", item->key);
        output_json(text, item->value);
    }
    ADD_LITERAL(text, "}}\n");
}

static void write_trace(const struct export_job *job, const struct context *context,
                        const struct timeline *timeline, FILE *out)
{
    struct chrome chrome = {
        job, timeline, out,
        .functions = mem_alloc(timeline->profile->functions.count, sizeof *chrome.functions),
        .nodes = mem_alloc(timeline->node_count, sizeof *chrome.nodes)};
    /* The counters belong to a process 0. Its name is the one event with no comma before it. */
    ADD_LITERAL(
        &chrome.text,
        "{\"traceEvents\":[\n{\"name\":\"process_name\",\"cat\":\"__metadata\",\"ph\":\"M\","
        "\"pid\":0,\"tid\":0,\"ts\":0,\"args\":{\"name\":");
    output_json(&chrome.text, context->title);
    ADD_LITERAL(&chrome.text, "}}");
    set_ids(&chrome, 0, 0);
    timeline_counters(timeline, add_counters, &chrome);
    ARRAY_EACH (lane, &timeline->lanes)
        add_lane(&chrome, lane);
    ADD_LITERAL(&chrome.text, "\n]");
    chrome_add_switches(timeline, &chrome.text, out);
    chrome_add_branches(timeline, &chrome.text, out);
    add_context(&chrome.text, context);
    output_drain(&chrome.text, out);
    buffer_deinit(&chrome.text);
    buffer_deinit(&chrome.fragments);
    free(chrome.functions);
    free(chrome.nodes);
    free(chrome.new_nodes.items);
    free(chrome.spans.items);
}

bool chrome_write(const struct export_job *job, FILE *out, struct error *error)
{
    return timeline_write_trace(job, write_trace, out, error);
}
