/* Writes speedscope's own format: one sampled profile for each thread, the busiest first. */
#include "output.h"
#include "timeline.h"
#include "writers.h"

#include <inttypes.h>

/* A frame's index as text, with its comma. Stacks are written by the million. */
struct index_text {
    char text[15];
    uint8_t length;
};

struct speedscope {
    const struct timeline *timeline;
    FILE *out;
    struct buffer text;
    struct index_text *indexes; /* by function */
    ARRAY(uint32_t) frames;     /* functions, by index */
    ARRAY(uint32_t) path;       /* the last stack's nodes, by depth */
    ARRAY(size_t) ends;         /* where each of them ends in `stack` */
    struct buffer stack;
};

static void add_frame_index(struct speedscope *speedscope, uint32_t function)
{
    struct index_text *index = &speedscope->indexes[function];
    if (!index->length) {
        index->length = (uint8_t)snprintf(index->text, sizeof index->text, "%" PRIu32 ",",
                                          (uint32_t)speedscope->frames.count);
        ARRAY_PUSH(&speedscope->frames, function);
    }
    memcpy(buffer_extend(&speedscope->stack, sizeof *index), index, sizeof *index);
    speedscope->stack.size -= sizeof *index - index->length;
}

/* Rewrites only the part that differs from the stack before. The process is the profile's name, so
 * it is a frame only where there is no other. */
static void add_stack(struct speedscope *speedscope, uint32_t node)
{
    const struct timeline *timeline = speedscope->timeline;
    size_t depth = timeline->depths[node], known = speedscope->path.count, at = depth;
    ARRAY_RESIZE(&speedscope->path, depth + 1);
    ARRAY_RESIZE(&speedscope->ends, depth + 1);
    uint32_t *path = speedscope->path.items;
    for (uint32_t up = node; at > 1 && (at >= known || path[at] != up);
         up = timeline->tree[up].parent)
        path[at--] = up;
    speedscope->stack.size = speedscope->ends.items[at];
    while (++at <= depth) {
        add_frame_index(speedscope, timeline->tree[path[at]].function);
        speedscope->ends.items[at] = speedscope->stack.size;
    }
    if (depth == 1)
        add_frame_index(speedscope, timeline->tree[node].function);
    ADD_LITERAL(&speedscope->text, "[");
    buffer_add(&speedscope->text, speedscope->stack.bytes, speedscope->stack.size - 1);
    ADD_LITERAL(&speedscope->text, "]");
}

static void begin_profile(struct speedscope *speedscope, const char *name, uint64_t total)
{
    struct quantity quantity = quantity_of(speedscope->timeline->query);
    ADD_LITERAL(&speedscope->text, "{\"type\":\"sampled\",\"name\":");
    output_json(&speedscope->text, name);
    buffer_printf(&speedscope->text,
                  ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRIu64 ",\"samples\":[",
                  quantity.is_time ? "nanoseconds" : "none", total);
}

static char *name_of_lane(const struct profile *profile, const struct lane *lane)
{
    const char *process = profile_text(profile, lane->process->name);
    if (!lane->pid)
        return mem_strdup(process);
    if (lane->thread->tid == lane->process->pid)
        return mem_printf("%s %" PRIu32, process, lane->pid);
    return mem_printf("%s %" PRIu32 ": %s %" PRIu32, process, lane->pid,
                      profile_text(profile, lane->thread->name), lane->tid);
}

static void add_lane(struct speedscope *speedscope, const struct lane *lane)
{
    struct buffer *text = &speedscope->text;
    AUTO_FREE char *name = name_of_lane(speedscope->timeline->profile, lane);
    begin_profile(speedscope, name, lane->weight);
    ARRAY(uint64_t) weights = {0};
    uint32_t last = 0;
    ARRAY_EACH (entry, &lane->entries) {
        if (!entry->node)
            continue;
        if (!weights.count || entry->node != last) {
            buffer_add(text, ",", weights.count > 0);
            add_stack(speedscope, last = entry->node);
            ARRAY_PUSH(&weights, 0);
            output_drain_if_full(text, speedscope->out);
        }
        weights.items[weights.count - 1] += timeline_sample(speedscope->timeline, entry)->weight;
    }
    ADD_LITERAL(text, "],\"weights\":[");
    ARRAY_EACH (weight, &weights) {
        buffer_add(text, ",", weight > weights.items);
        output_number(text, *weight);
        output_drain_if_full(text, speedscope->out);
    }
    ADD_LITERAL(text, "]}");
    free(weights.items);
}

static void add_frames(struct speedscope *speedscope)
{
    const struct profile *profile = speedscope->timeline->profile;
    struct buffer *text = &speedscope->text;
    ARRAY_EACH (id, &speedscope->frames) {
        const struct profile_function *function = &profile->functions.items[*id];
        buffer_add_text(text, id > speedscope->frames.items ? ",\n{\"name\":" : "\n{\"name\":");
        output_json(text, profile_text(profile, function->name));
        if (function->module) { /* speedscope colours by file */
            ADD_LITERAL(text, ",\"file\":");
            output_json(text, profile_text(profile, profile->modules.items[function->module].name));
        }
        ADD_LITERAL(text, "}");
        output_drain_if_full(text, speedscope->out);
    }
}

/* The name is all the room that the format has for context. */
static void add_header(struct buffer *text, const struct context *context)
{
    AUTO_BUFFER struct buffer name = {0};
    buffer_add_text(&name, context->title);
    for (size_t i = CONTEXT_TITLE_ITEMS; i < context->items.count; i++)
        buffer_printf(&name, ", %s %s", context->items.items[i].key, context->items.items[i].value);
    ADD_LITERAL(text, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
                      "\"exporter\":\"stacktop\",\"activeProfileIndex\":0,\"name\":");
    output_json(text, buffer_text(&name));
    ADD_LITERAL(text, ",\"profiles\":[\n");
}

static int compare_lanes(const void *left, const void *right)
{
    const struct lane *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->tid, b->tid);
}

bool speedscope_write(const struct export_job *job, FILE *out, struct error *error)
{
    (void)error;
    AUTO_CONTEXT struct context context;
    AUTO_TIMELINE struct timeline timeline;
    context_init(&context, job);
    timeline_init(&timeline, job->query, LANE_BY_THREAD);
    ARRAY_SORT(&timeline.lanes, compare_lanes);
    struct speedscope speedscope = {
        &timeline, out,
        .indexes = mem_alloc(timeline.profile->functions.count, sizeof(struct index_text))};
    struct buffer *text = &speedscope.text;
    add_header(text, &context);
    size_t written = 0;
    for (; written < timeline.lanes.count && timeline.lanes.items[written].weight; written++) {
        buffer_add_text(text, written ? ",\n" : "");
        add_lane(&speedscope, &timeline.lanes.items[written]);
    }
    if (!written) { /* a file must have a profile */
        begin_profile(&speedscope, "no samples", 0);
        ADD_LITERAL(text, "],\"weights\":[]}");
    }
    ADD_LITERAL(text, "],\n\"shared\":{\"frames\":[");
    add_frames(&speedscope);
    ADD_LITERAL(text, "]}}\n");
    output_drain(text, out);
    buffer_deinit(text);
    buffer_deinit(&speedscope.stack);
    free(speedscope.indexes);
    free(speedscope.frames.items);
    free(speedscope.path.items);
    free(speedscope.ends.items);
    return true;
}
