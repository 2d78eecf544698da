/* The open perf events and their rings: one ring for each CPU and role. */
#ifndef CAPTURE_COUNTERS_H
#define CAPTURE_COUNTERS_H

#include "plan.h"
#include "ring.h"

struct counter {
    int fd;
    uint64_t id;
    uint32_t layout, cpu;
};

/* Whom an event is opened for. */
struct counter_scope {
    int32_t pid;         /* a thread, a cgroup's descriptor, or -1 for everyone */
    unsigned long flags; /* of perf_event_open */
    bool inherit, threads_only, on_exec;
};

struct counter_totals {
    uint64_t count, lost; /* of the events that have been closed */
    uint64_t count_at_start;
};

struct counters {
    const struct plan *plan;
    int epoll_fd; /* a ring's entry carries the ring; those of ROLE_TASKS fire once until rearmed */
    bool deaf;    /* to the rings of samples */
    cpu_set_t online, sampled;
    uint32_t rate;     /* for events that are sampled by rate */
    uint64_t thinning; /* the period of ROLE_WAITS */
    size_t ring_size[ROLE_COUNT];
    ARRAY(struct ring *) rings;
    ARRAY(struct counter) open;
    ARRAY(struct counter_totals) totals; /* by CPU */
    struct map ids;                      /* to map_pair(source, layout + 1) */
    ARRAY(uint64_t) closed_ids;
    uint32_t sources; /* the number of the latest counters_open() */
};

void counters_deinit(struct counters *counters);

/* Maps the rings that are missing for the roles from `first` to `last`, as large as the
 * locked-memory limit allows. */
bool counters_map_rings(struct counters *counters, enum layout_role first, enum layout_role last,
                        struct error *error);
/* How long a drain may wait for the next, in which time a busy CPU fills 3/8 of its ring. 0 unless
 * the rings are roomy, which is to say that they can also keep that much through the next wait. */
uint64_t counters_pace(const struct counters *counters);
/* Whether the rings of samples wake the sampler. */
void counters_listen(struct counters *counters, bool on);
void counters_rearm(const struct counters *counters);

/* Opens and starts a role's events on every CPU. On failure errno says why. */
bool counters_open(struct counters *counters, enum layout_role role,
                   const struct counter_scope *scope, struct error *error);
void counters_close(struct counters *counters, enum layout_role role);
/* Closes the events whose task has gone, with all its heirs. */
void counters_close_dead(struct counters *counters);
/* Once no ring holds records of closed events. */
void counters_forget_closed(struct counters *counters);

#endif
