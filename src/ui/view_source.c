/* Source and assembly of one function, with the samples at each line or instruction. */
#include "app.h"

#include "stacktop/base/text.h"

#include <inttypes.h>

enum { MODE_SOURCE, MODE_ASSEMBLY };

/* An inlined function has no code of its own, so one that contains it is shown. */
static uint32_t physical_function(const struct profile *profile, uint32_t function)
{
    if (profile->functions.items[function].kind != CODE_INLINED)
        return function;
    ARRAY_EACH (frame, &profile->frames)
        for (uint32_t i = 1; i < frame->spot_count; i++)
            if (profile->spots.items[frame->first_spot + i].function == function)
                return frame->function;
    return function;
}

/* A stack's innermost frame in the function, or 0. `known` has that plus one for each stack that
 * has been passed, so the cost is that of the window's stacks and not of the whole run's. */
static uint32_t frame_in(const struct profile *profile, uint32_t function, uint32_t stack,
                         uint32_t *known)
{
    const struct profile_stack *stacks = profile->stacks.items;
    uint32_t top = stack;
    while (top && !known[top] && profile->frames.items[stacks[top].frame].function != function)
        top = stacks[top].parent;
    uint32_t frame = known[top] ? known[top] - 1 : top ? stacks[top].frame : 0;
    for (; stack != top; stack = stacks[stack].parent)
        known[stack] = frame + 1;
    return frame;
}

static struct group_total *weigh_frames(const struct app *app, uint32_t function)
{
    const struct profile *profile = app->profile;
    AUTO_FREE uint32_t *known = mem_alloc(profile->stacks.count, sizeof *known);
    struct group_total *weights = mem_alloc(profile->frames.count, sizeof *weights);
    size_t end = profile_seek(profile, app->selection.to);
    for (size_t i = profile_seek(profile, app->selection.from); i < end; i++) {
        const struct sample *sample = profile_sample(profile, i);
        uint32_t frame = frame_in(profile, function, sample->stack, known);
        if (!frame || !query_leaf_at(app->query, i))
            continue;
        weights[frame].total += sample->weight;
        weights[frame].self +=
            profile->stacks.items[sample->stack].frame == frame ? sample->weight : 0;
    }
    return weights;
}

static int compare_offset(const void *key, const void *item)
{
    const struct listing_instruction *instruction = item;
    uint64_t offset = *(const uint64_t *)key;
    return offset < instruction->offset ? -1 : offset - instruction->offset >= instruction->size;
}

/* By instruction, or by line of the listing. */
static struct group_total *weigh_rows(const struct app *app, const struct listing *listing,
                                      uint32_t function, bool by_line)
{
    const struct profile *profile = app->profile;
    size_t count = by_line ? listing->lines.count : listing->instructions.count;
    AUTO_FREE struct group_total *frames = weigh_frames(app, function);
    struct group_total *rows = mem_alloc(count + 1, sizeof *rows);
    for (size_t id = 1; listing->instructions.count && id < profile->frames.count; id++) {
        const struct profile_frame *frame = &profile->frames.items[id];
        const struct listing_instruction *found =
            frames[id].total && frame->tag != FRAME_NO_ADDRESS
                ? bsearch(&frame->offset, listing->instructions.items, listing->instructions.count,
                          sizeof *found, compare_offset)
                : NULL;
        size_t row = !found    ? count
                     : by_line ? found->line - listing->first_line
                               : (size_t)(found - listing->instructions.items);
        rows[MIN(row, count)].total += frames[id].total;
        rows[MIN(row, count)].self += frames[id].self;
    }
    return rows;
}

static struct words number(const struct app *app, uint64_t weight)
{
    return weight ? words_value(query_unit(app->query), query_value(app->query, weight))
                  : (struct words){""};
}

static char *instruction_text(const struct listing_instruction *instruction)
{
    return instruction->line
               ? mem_printf("%8" PRIx64 " %5u  %s", instruction->offset, instruction->line,
                            instruction->text)
               : mem_printf("%8" PRIx64 " %5s  %s", instruction->offset, "", instruction->text);
}

static void add_listing(struct app *app, struct pane *pane, const struct listing *listing,
                        uint32_t function)
{
    bool by_line = pane->mode == MODE_SOURCE;
    size_t count = by_line ? listing->lines.count : listing->instructions.count, hottest = 0;
    AUTO_FREE struct group_total *weights = weigh_rows(app, listing, function, by_line);
    for (size_t i = 0; i < count; i++)
        hottest = weights[i].total > weights[hottest].total ? i : hottest;
    if (!pane->cursor_key && count) {
        pane->cursor_key = pane->lines.count + hottest + 1;
        pane->top = hottest - MIN(hottest, list_height(pane) / 2);
    }
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *text =
            by_line ? mem_printf("%5zu  %s", listing->first_line + i, listing->lines.items[i])
                    : instruction_text(&listing->instructions.items[i]);
        enum role role = !weights[i].total                                ? ROLE_DIM
                         : weights[i].total >= weights[hottest].total / 2 ? ROLE_BURST
                                                                          : ROLE_TEXT;
        page_add(pane, role, "%6s%6s %s", number(app, weights[i].total).text,
                 number(app, weights[i].self).text, text);
    }
}

static void build(struct app *app, struct pane *pane)
{
    struct namer *namer = session_namer(app->session);
    page_clear(pane);
    if (!namer || pane->subject.profile != app->profile) {
        page_wrap(pane, ROLE_WARNING, "  ",
                  "A saved profile has names, but not the program's code.");
        return;
    }
    uint32_t function = physical_function(app->profile, pane->subject.function);
    const struct listing *listing = namer_listing(namer, function);
    if (!listing) {
        page_add(pane, ROLE_DIM, "  Reading the code…");
        return;
    }
    if (!listing->lines.count)
        pane->mode = MODE_ASSEMBLY;
    if (listing->problem)
        page_wrap(pane, ROLE_WARNING, "  ", listing->problem);
    add_listing(app, pane, listing, function);
    window_note_scan(app);
}

static const char *const modes[] = {" TOTAL  SELF  LINE  SOURCE",
                                    " TOTAL  SELF  ADDRESS  LINE  INSTRUCTION", NULL};

const struct view source_view = {"Source",           ACTION_SOURCE,  modes,
                                 .has_cursor = true, .build = build, .draw = page_draw};
