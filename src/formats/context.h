/* What an export says about itself, and what its numbers mean. */
#ifndef FORMATS_CONTEXT_H
#define FORMATS_CONTEXT_H

#include "stacktop/formats.h"

/* What a selection's weights measure. The strings live as long as the profile. */
struct quantity {
    const char *name; /* "cpu", "off_cpu", "wall", or a counted event's */
    const char *unit; /* "nanoseconds", "events", "samples", or the field that weights an event */
    bool is_time;
    uint64_t step; /* the weight of 1 in folded stacks */
};

struct quantity quantity_of(const struct query *query);

/* The part of the log that a selection's times cover. */
struct extent {
    uint64_t from, to; /* narrowed to the run */
    uint64_t realtime; /* `from`, since 1970; 0 if unknown */
    size_t first, end; /* indexes of samples */
};

struct extent extent_of(const struct query *query);

/* Whether a step is an inlined call within the frame of the step before it. */
static inline bool step_continues_frame(const struct profile *profile,
                                        const struct call_step *steps, size_t at)
{
    return at && steps[at].frame == steps[at - 1].frame && steps[at].spot > steps[at - 1].spot &&
           profile->functions.items[steps[at].function].kind == CODE_INLINED;
}

struct context_item {
    const char *key;
    char *value;
};

/* The first items, "target" and "measure", are what the title says. */
enum { CONTEXT_TITLE_ITEMS = 2 };

struct context {
    char *title;
    ARRAY(struct context_item) items; /* in reading order; each key once */
};

void context_init(struct context *context, const struct export_job *job);
void context_deinit(struct context *context);

#define AUTO_CONTEXT __attribute__((cleanup(context_deinit)))

#endif
