/* All times are nanoseconds, on CLOCK_MONOTONIC unless said otherwise. */
#ifndef STACKTOP_BASE_CLOCK_H
#define STACKTOP_BASE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

/* Zero if the clock cannot be read. */
static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec time;
    return clock_gettime(clock, &time) ? 0
                                       : (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* CPU time, zero only if the process has gone: one that has yet to run gets a nanosecond. */
static inline uint64_t clock_of_process(int32_t pid)
{
    clockid_t clock;
    if (clock_getcpuclockid(pid, &clock))
        return 0;
    uint64_t time = clock_read(clock);
    if (time)
        return time;
    bool still_there = clock_getcpuclockid(pid, &clock) == 0;
    return still_there ? 1 : 0;
}

/* A timeout for poll() that ends no earlier than `deadline`. */
static inline int clock_timeout(uint64_t deadline)
{
    uint64_t now = clock_now();
    uint64_t wait = deadline > now ? (deadline - now - 1) / MILLISECOND + 1 : 0;
    return wait > INT32_MAX ? INT32_MAX : (int)wait;
}

#endif
