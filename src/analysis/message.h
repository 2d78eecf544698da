/* What the analysis sends to the ingest. Each message is a header, one of these structures and what
 * its comment says, padded to 8 bytes. Tasks go by their serial numbers. */
#ifndef ANALYSIS_MESSAGE_H
#define ANALYSIS_MESSAGE_H

#include "stacktop/analysis.h"
#include "stacktop/tasks.h"

enum message_kind {
    MESSAGE_RECORD, /* one of stacktop's own, as it came */
    MESSAGE_EVENT,
    MESSAGE_PROCESS,
    MESSAGE_THREAD,
    MESSAGE_GONE,
    MESSAGE_SAMPLE,
    MESSAGE_HEALTH,
    MESSAGE_THROTTLE, /* a CPU's number */
    MESSAGE_END,      /* the failure, or "" */
};

struct message_header {
    uint32_t kind, size;
};

/* The leaf that is added to a stack. */
enum label {
    LABEL_NONE,
    LABEL_UNSAMPLED,
    LABEL_KERNEL_HIDDEN,
    LABEL_RUNNABLE,
    LABEL_BLOCKED,
    LABEL_LOCK,
    LABEL_SLEEP,
    LABEL_DISK,
    LABEL_NETWORK,
    LABEL_CHILD,
    LABEL_POLL,
    LABEL_PIPE,
    LABEL_TERMINAL,
    LABEL_SIGNAL,
    LABEL_COUNT
};

/* Then the name and the unit. */
struct message_event {
    uint64_t period;
    bool is_time;
};

/* New or changed. For a process, then its command and its cgroup. */
struct message_task {
    uint32_t serial, process;
    int32_t id;
    char name[TASKS_NAME_SIZE];
};

struct message_gone {
    uint32_t thread, process; /* either may be 0 */
};

struct message_branch {
    struct code_address from, to;
    uint32_t cycles, mispredicted;
};

/* Then the frames, innermost first, the branches, and any arguments. */
struct message_sample {
    struct sample sample;
    uint32_t frame_count;
    uint16_t branch_count, label;
};

struct message_health {
    struct profile_health health; /* only what the analysis counts */
    double progress;
};

#endif
