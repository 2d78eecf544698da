/* What the parts of the analysis share. */
#ifndef ANALYSIS_STATE_H
#define ANALYSIS_STATE_H

#include "message.h"
#include "stacktop/unwind.h"

enum { COST_CLASSES = 512 };

/* What the ingest has been told of a task. */
struct announced {
    uint32_t serial, revision;
};

/* CPU time that the profile has for a process, on the scale of the kernel's own count. */
struct ledger {
    uint64_t period_start; /* of the sampling period that it is for */
    bool has_own, has_children;
    uint64_t own, children;
    uint64_t balanced_at; /* `own` when it last equalled the kernel's */
    uint64_t sampled;     /* in this period */
    uint64_t counted,
        on_cpu;     /* the kernel's last count, and the time between switches since then */
    bool inherited; /* it has exited, and its time has passed to an ancestor's ledger */
};

struct process_state {
    struct announced announced;
    struct ledger ledger;
    uint32_t any_thread; /* the serial of the stand-in for time that belongs to no known thread */
    bool unmapped;
};

struct thread_state {
    struct announced announced;
    struct wait_state *wait;
};

struct analysis {
    struct queue *out;
    struct loans *loans;
    struct buffer batch;
    bool live, congested, closed;
    uint64_t woken_at;
    uint64_t dropped; /* since the last tick */

    struct tasks tasks;
    struct unwinder *unwinder;
    struct call_stack stack;
    ARRAY(uint8_t) events; /* by layout */
    struct fields *fields;
    struct buffer arguments;
    bool kernel_known; /* the running kernel is the one of the records */
    bool kernel_disowned;

    /* From the latest RECORD_SETUP and RECORD_SAMPLING. */
    bool kernel_hidden, sampling, waits;
    uint64_t period_start, period; /* the latter is of the clock; 0 if event 0 is none */
    uint64_t waits_start, thinning;
    uint64_t lost_at;

    struct wait_kinds *wait_kinds;
    uint64_t cut_at;
    size_t spans; /* since the last cut */

    struct message_health report;
    uint64_t total_cost, costs[COST_CLASSES];
};

/* send.c */
struct thread_state *thread_state(struct thread *thread);
struct process_state *process_state(struct process *process);
/* The body is `size` bytes and then whatever is added to the batch until send_end(). */
size_t send_begin(struct analysis *analysis, enum message_kind kind, const void *body, size_t size);
void send_text(struct analysis *analysis, const char *text);
void send_end(struct analysis *analysis, size_t start);
void send_message(struct analysis *analysis, enum message_kind kind, const void *body, size_t size);
void send_batch(struct analysis *analysis, bool wake);
/* Tells of a thread and its process if need be, and returns the thread's serial. */
uint32_t send_thread(struct analysis *analysis, struct thread *thread);
/* The same for the thread that stands for a whole process. */
uint32_t send_any_thread(struct analysis *analysis, struct process *process);
/* Sends the changes of a thread that the ingest knows already. */
void send_changes(struct analysis *analysis, struct thread *thread);
/* Begins a message, to which branches and arguments can be added. `stack` may be NULL. */
size_t send_begin_sample(struct analysis *analysis, struct message_sample message,
                         const struct call_stack *stack);
void send_thread_gone(void *analysis, struct thread *thread);
void send_process_gone(void *analysis, struct process *process);

/* ledger.c: CPU time that sampling did not see. */
void ledger_add_sample(struct analysis *analysis, struct process *process, uint64_t weight);
void ledger_add_span(struct analysis *analysis, struct process *process, uint64_t length);
void ledger_balance(struct analysis *analysis, const struct record *account);
/* Of a process that is being forgotten: what no ancestor has inherited yet passes on now. */
void ledger_close(struct analysis *analysis, struct process *process);

/* waits.c: from context switches to spans of running and waiting. */
void waits_add(struct analysis *analysis, struct thread *thread, const struct record *record);
void waits_add_cpu_time(struct thread *thread, uint64_t weight);
/* Sends a thread's spans as far as they have come. */
void waits_flush(struct analysis *analysis, struct thread *thread, uint64_t time);
/* Does so for every thread, and with `end` forgets the states. */
void waits_cut(struct analysis *analysis, uint64_t time, bool end);
void waits_free(struct wait_state *wait);

/* wait_kinds.c: what a thread waits for, by the kernel functions that it is in. */
enum label wait_kind_of_stack(struct wait_kinds **kinds, const struct call_stack *stack);
/* `names` is /proc/PID/stack or wchan. */
enum label wait_kind_of_names(const char *names);
void wait_kinds_destroy(struct wait_kinds *kinds);

/* fields.c: tracepoints' fields, through libtraceevent. */
struct fields *fields_create(const struct layouts *layouts);
void fields_destroy(struct fields *fields);
/* Adds "name=value" lines to `out`, and sets `weight` if the layout names a field for that. */
void fields_decode(const struct fields *fields, size_t layout, struct cursor raw,
                   struct buffer *out, uint64_t *weight);

#endif
