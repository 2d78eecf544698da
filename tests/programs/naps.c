/* MICROSECONDS NICENESS: naps that long again and again for two seconds, on one CPU with busy
 * threads that go first. Prints the seconds that it has waited for a CPU by the kernel's count. */
#include "work.h"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

enum { HOGS = 3 };

static void *hog(void *unused)
{
    pthread_setname_np(pthread_self(), "hog");
    burn(1000);
    return unused;
}

FRAME static void nap(useconds_t length)
{
    usleep(length);
    KEEP();
}

static double seconds_queued(void)
{
    char line[128] = "", *rest;
    FILE *file = fopen("/proc/thread-self/schedstat", "re");
    if (!file || !fgets(line, sizeof line, file))
        exit(1);
    fclose(file);
    strtod(line, &rest);
    return strtod(rest, NULL) / 1e9;
}

int main(int argc, char **argv)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
    double before = seconds_queued(), end = seconds_on(CLOCK_MONOTONIC) + 2;
    pthread_t thread;
    for (int i = 0; i < HOGS; i++)
        pthread_create(&thread, NULL, hog, NULL);
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}); /* it never preempts them */
    setpriority(PRIO_PROCESS, 0, argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0);
    while (seconds_on(CLOCK_MONOTONIC) < end)
        nap(argc > 1 ? (useconds_t)strtol(argv[1], NULL, 10) : 0);
    printf("%f\n", seconds_queued() - before);
    return 0;
}
