/* Eight workers take turns at a mutex that is held across a 5 ms sleep, beside 16 idle threads.
 * Runs for SECONDS, or until it is killed. */
#include "work.h"

#include <pthread.h>
#include <unistd.h>

enum { WORKERS = 8, IDLERS = 16 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t started;

FRAME static void take_lock(void)
{
    pthread_mutex_lock(&mutex);
    KEEP();
}

FRAME static void hold_lock(void)
{
    usleep(5000);
    pthread_mutex_unlock(&mutex);
    KEEP();
}

FRAME static void *worker(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    pthread_barrier_wait(&started);
    for (;;) {
        take_lock();
        hold_lock();
    }
    return unused;
}

FRAME static void *idler(void *unused)
{
    pthread_setname_np(pthread_self(), "idler");
    pthread_barrier_wait(&started);
    for (;;)
        pause();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_barrier_init(&started, NULL, WORKERS + IDLERS + 1);
    for (int i = 0; i < WORKERS + IDLERS; i++)
        pthread_create(&thread, NULL, i < WORKERS ? worker : idler, NULL);
    pthread_barrier_wait(&started);
    announce();
    if (argc > 1)
        usleep((useconds_t)(1e6 * strtod(argv[1], NULL)));
    else
        pause();
    return 0;
}
