/* Threads that look idle and are not, beside four that are, and one that switches all the time. */
#include "work.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

enum { IDLERS = 4 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

FRAME static void *idler(void *unused)
{
    pause();
    return unused;
}

FRAME static void *deadlocked(void *unused)
{
    pthread_mutex_lock(&mutex);
    KEEP();
    return unused;
}

FRAME static void *chatter(void *unused)
{
    while (usleep(50) == 0)
        continue;
    return unused;
}

FRAME static void ask_database(void)
{
    poll(NULL, 0, 700);
    KEEP();
}

FRAME static void back_off(void)
{
    poll(NULL, 0, 200);
    KEEP();
}

int main(void)
{
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    for (int i = 0; i < IDLERS + 2; i++)
        pthread_create(&thread, NULL,
                       i < IDLERS    ? idler
                       : i == IDLERS ? deadlocked
                                     : chatter,
                       NULL);
    for (int i = 0; i < 3; i++) {
        ask_database();
        back_off();
    }
    return 0;
}
