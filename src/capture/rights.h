/* What this user and this kernel allow, found by trying, and what to say when they do not. */
#ifndef CAPTURE_RIGHTS_H
#define CAPTURE_RIGHTS_H

#include "stacktop/base/error.h"

#include <linux/perf_event.h>
#include <stdint.h>

struct rights {
    bool kernel;   /* samples in kernel mode */
    bool cpu_wide; /* events for all tasks on a CPU */
    bool build_ids, lost_counts, thread_inheritance;
};

enum { READ_FORMAT_LOST = 1 << 4 }; /* newer than some kernel headers */

int perf_open(struct perf_event_attr *attr, int32_t pid, int cpu, unsigned long flags);

/* Fails if perf events are refused altogether. */
bool rights_probe(struct rights *rights, struct error *error);
/* Whether the machine has the event. A refusal that is only about rights counts as yes. */
bool rights_can_sample(uint32_t type, const uint64_t config[3]);
/* Words the errno of a perf_open() for `pid`, which is -1 for a CPU-wide event. */
void rights_explain(const char *event, const struct perf_event_attr *attr, int32_t pid,
                    struct error *error);

extern const char RIGHTS_KERNEL_REMEDY[], RIGHTS_CPU_WIDE_REMEDY[];

#endif
