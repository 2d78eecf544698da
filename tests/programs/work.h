/* What the test programs share. */
#ifndef TESTS_WORK_H
#define TESTS_WORK_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Keeps a function whole, under its own name. */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif
/* After a call, keeps it from becoming a jump. */
#define KEEP() __asm__ volatile("" ::: "memory")

static inline __attribute__((always_inline)) double seconds_on(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void count_down(long count)
{
    while (count--)
        KEEP();
}

/* Uses this much of the thread's CPU time, nearly all of it in the calling function. */
static inline __attribute__((always_inline)) void burn(double seconds)
{
    for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)
        count_down(200000);
}

static inline void announce(void)
{
    puts("ready");
    fflush(stdout);
}

#endif
