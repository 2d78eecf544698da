/* What to ask of the kernel: the options, with everything automatic decided. */
#ifndef CAPTURE_PLAN_H
#define CAPTURE_PLAN_H

#include "events.h"
#include "rights.h"

struct plan {
    struct rights rights;
    event_list events;
    /* The events in order, then one layout for each other role. A layout's id is its index plus 1.
     */
    struct layouts layouts;
    uint32_t rate;       /* 0 if samples are taken by count */
    uint32_t rate_limit; /* the kernel's, if it is below the rate that was asked for */
    bool steady;         /* all events are clocks, so no CPU gives more samples than that */
    uint32_t stack_size;
    size_t ring_size; /* for one CPU's samples */
};

bool plan_init(struct plan *plan, const struct capture_options *options, uint32_t cpu_count,
               struct error *error);
void plan_deinit(struct plan *plan);

/* How long a busy CPU takes to fill so many bytes of its ring, at the least. 0 if there is no
 * telling. */
uint64_t plan_fill_time(const struct plan *plan, uint32_t rate, size_t bytes);

/* The index of the first layout with this role. */
static inline size_t plan_layout(const struct plan *plan, enum layout_role role)
{
    return role == ROLE_EVENT ? 0 : plan->events.count + role - 1;
}

/* Sets the role of a layout from a file by the name that a plan gave it. */
void plan_restore_layout(struct layout *layout, const char *stored_name);
/* A new string from which plan_restore_layout() gets name, role and weight. */
char *plan_stored_name(const struct layout *layout);

#endif
