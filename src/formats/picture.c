#include "picture.h"

#include <math.h>

/* Each kind of code has a range of colours, so that neighbours can be told apart. */
static const struct {
    const char *words;
    uint32_t from, to;
} kinds[] = {
    [CODE_LABEL] = {"process or note", 0xc9ccd1, 0xdcdee2},
    [CODE_NATIVE] = {"native code", 0xf2895c, 0xfbd06b},
    [CODE_KERNEL] = {"kernel", 0x82b1e0, 0xb2d3f0},
    [CODE_JIT] = {"JIT code", 0x82c787, 0xc2e29a},
    [CODE_INLINED] = {"inlined", 0xc9a8e2, 0xe6c9ee},
};

static uint32_t blend(uint32_t from, uint32_t to, double share)
{
    uint32_t colour = 0;
    for (int shift = 0; shift < 24; shift += 8)
        colour |=
            (uint32_t)lround((from >> shift & 0xff) * (1 - share) + (to >> shift & 0xff) * share)
            << shift;
    return colour;
}

uint32_t picture_name_colour(const struct flame_name *name)
{
    enum { SHADES = 61 };
    return blend(kinds[name->kind].from, kinds[name->kind].to,
                 (double)(query_text_key(name->whole) % SHADES) / (SHADES - 1));
}

uint32_t picture_heat_colour(int heat)
{
    if (!heat)
        return 0xe2e3e6;
    double strength = (double)abs(heat) / PICTURE_HEAT_STEPS;
    return heat > 0 ? blend(0xfbe0d8, 0xf0684f, strength) : blend(0xdbe9f8, 0x5b9fe3, strength);
}

/* Nodes come depth first, so going backwards each one's children have just been seen. */
static void measure_boxes(struct picture *picture)
{
    double scale = picture->rate > 0 ? picture->rate_before / picture->rate : 1;
    ARRAY(double) below = {0}; /* by depth: the widths that await their parent */
    for (size_t i = picture->flame.nodes.count; i--;) {
        const struct flame_node *node = &picture->flame.nodes.items[i];
        ARRAY_RESIZE(&below, node->depth + 2);
        picture->boxes[i].width = below.items[node->depth + 1] +
                                  MAX((double)node->self, (double)node->self_before * scale);
        below.items[node->depth] += picture->boxes[i].width;
        below.count--;
    }
    free(below.items);
}

static double significant_change(const struct export_job *job, const struct flame_node *node)
{
    struct change change = query_change(job->baseline, node->total_before, job->query, node->total);
    return change.significant ? change.now - change.before : 0;
}

static void heat_boxes(struct picture *picture)
{
    double largest = 0;
    ARRAY_EACH (node, &picture->flame.nodes)
        largest = fmax(largest, fabs(significant_change(picture->job, node)));
    for (size_t i = 0; largest > 0 && i < picture->flame.nodes.count; i++) {
        double change = significant_change(picture->job, &picture->flame.nodes.items[i]);
        picture->boxes[i].heat =
            (int)copysign(ceil(sqrt(fabs(change) / largest) * PICTURE_HEAT_STEPS), change);
    }
}

static void choose_rates(struct picture *picture)
{
    const struct export_job *job = picture->job;
    enum unit unit = query_unit(job->query);
    picture->rate = query_value(job->query, 1);
    if (job->baseline) {
        struct change worth = query_change(job->baseline, 1, job->query, 1);
        picture->rate = worth.now;
        picture->rate_before = worth.before;
        unit = unit == query_unit(job->baseline) ? unit : UNIT_SHARE;
    }
    bool is_cpu = query_selection(job->query)->measure == MEASURE_CPU;
    picture->rate_unit = unit == UNIT_SHARE        ? "%"
                         : unit == UNIT_PER_SECOND ? "/s"
                         : is_cpu                  ? "% of a core"
                                                   : "% of a thread";
}

static void make_legend(struct picture *picture)
{
    if (picture->job->baseline) {
        picture->explanation = "Width is the larger of before and now, so what has gone shows too.";
        ARRAY_PUSH(&picture->legend, {"more than before", picture_heat_colour(PICTURE_HEAT_STEPS)});
        ARRAY_PUSH(&picture->legend, {"less", picture_heat_colour(-PICTURE_HEAT_STEPS)});
        ARRAY_PUSH(&picture->legend, {"within noise", picture_heat_colour(0)});
        return;
    }
    picture->explanation =
        "Width is the share of the total. The order from left to right is by name, not time.";
    bool present[COUNT_OF(kinds)] = {false};
    ARRAY_EACH (name, &picture->flame.names)
        present[name->kind] = true;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        if (present[kind])
            ARRAY_PUSH(&picture->legend,
                       {kinds[kind].words, blend(kinds[kind].from, kinds[kind].to, 0.5)});
}

void picture_init(struct picture *picture, const struct export_job *job)
{
    *picture = (struct picture){job, .quantity = quantity_of(job->query)};
    context_init(&picture->context, job);
    flame_init(&picture->flame, job->query, job->baseline);
    picture->boxes = mem_alloc(picture->flame.nodes.count, sizeof *picture->boxes);
    choose_rates(picture);
    measure_boxes(picture);
    make_legend(picture);
    if (!job->baseline)
        return;
    heat_boxes(picture);
    AUTO_FREE char *plain = picture->context.title;
    picture->context.title = mem_printf("%s, against a baseline", plain);
}

void picture_deinit(struct picture *picture)
{
    context_deinit(&picture->context);
    flame_deinit(&picture->flame);
    free(picture->boxes);
    free(picture->legend.items);
}
