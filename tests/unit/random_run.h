/* A seeded, made-up run: threads that wander through a call graph and come and go. */
#ifndef TESTS_RANDOM_RUN_H
#define TESTS_RANDOM_RUN_H

#include "stacktop/profile.h"

enum { RANDOM_RUN_THREADS = 4, RANDOM_RUN_FUNCTIONS = 2000 };

struct random_run {
    struct profile *profile;
    uint64_t seed;
    uint32_t exit_one_in; /* samples after which a process is replaced; 0 for never */
    int32_t last_pid;
    uint32_t module;
    uint32_t frames[RANDOM_RUN_FUNCTIONS];
    uint32_t threads[RANDOM_RUN_THREADS];
};

/* Makes the profile, which the caller destroys. The same seed gives the same run. */
void random_run_init(struct random_run *run, uint64_t seed, uint32_t exit_one_in);
void random_run_extend(struct random_run *run, size_t samples);

#endif
