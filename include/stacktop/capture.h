/* Live capture: finds the target, opens perf events, and runs the sampler thread, which sends the
 * records of all CPUs down a queue in time order. The calls here are for one other thread. */
#ifndef STACKTOP_CAPTURE_H
#define STACKTOP_CAPTURE_H

#include "stacktop/base/error.h"
#include "stacktop/base/queue.h"
#include "stacktop/loans.h"
#include "stacktop/record.h"

#include <stdio.h>

enum unwind_mode { UNWIND_AUTO, UNWIND_DWARF, UNWIND_FP, UNWIND_NONE };

enum { CAPTURE_MAX_STACK = 65528 };

typedef ARRAY(int32_t) id_list;

struct event_request {
    const char *names; /* as given to -e */
    const char *filter, *weight;
};

/* Zero means automatic throughout. */
struct capture_options {
    id_list pids, tids;
    const char *name, *user, *cgroup, *cpus;
    bool no_children;

    ARRAY(struct event_request) events;
    uint32_t rate;
    uint64_t period;
    bool waits, branches;
    uint32_t measure; /* only passed on, for whoever reads the records: an enum measure */
    bool raw; /* the records are saved: no stack is lent, and perf needs mappings of data too */
    enum unwind_mode unwind;
    uint32_t stack_size;
    uint64_t buffer_size;
};

struct capture;

/* `launched` is a child that has yet to exec `program`, or 0. `options` must outlive the capture.
 */
struct capture *capture_create(const struct capture_options *options, int32_t launched,
                               const char *program, struct error *error);
void capture_destroy(struct capture *capture);
/* Starts the sampler thread. */
bool capture_connect(struct capture *capture, struct queue *queue, struct error *error);
/* Ends it for good. The queue is not used again. */
void capture_disconnect(struct capture *capture);

/* They never change, so any thread may read them. */
const struct layouts *capture_layouts(const struct capture *capture);
/* For the thread that receives the records. */
struct loans *capture_loans(const struct capture *capture);

/* When one of these returns, its RECORD_SAMPLING and all that came before are in the queue. */
bool capture_start(struct capture *capture, struct error *error);
void capture_stop(struct capture *capture);
bool capture_set_waits(struct capture *capture, bool on, struct error *error);
void capture_set_rate(struct capture *capture, uint32_t rate);

/* --list-events and --check. Neither changes anything. The check returns whether this user can
 * profile at all. */
void capture_list_events(FILE *out);
bool capture_check(FILE *out);

#endif
