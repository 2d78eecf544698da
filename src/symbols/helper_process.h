/* A helper process, seen from outside. One thread drives it. */
#ifndef SYMBOLS_HELPER_PROCESS_H
#define SYMBOLS_HELPER_PROCESS_H

#include "channel.h"

#include <pthread.h>
#include <sys/types.h>

struct time_limit {
    uint64_t cpu, wall;
};

struct helper_process {
    pthread_mutex_t lock; /* guards the next three against the calls that any thread may make */
    pid_t pid;            /* 0 if none is running */
    uint64_t cpu_of_ended;
    bool cancelled;

    const char *role;
    struct channel channel;
    struct time_limit deadline;
    bool timed_out;
};

void helper_init(struct helper_process *helper);
/* The process dies with the thread that started it. */
bool helper_start(struct helper_process *helper, const char *role);
void helper_stop(struct helper_process *helper);
/* Transfers on the channel fail, and `timed_out` is set, once the helper has used this much. */
void helper_set_limit(struct helper_process *helper, struct time_limit limit);

/* For any thread. */
void helper_cancel(struct helper_process *helper);
uint64_t helper_cpu_time(struct helper_process *helper);

#endif
