/* For half a second of CPU time, signals itself and returns from the handler. */
#include "work.h"

#include <signal.h>

static void handler(int number)
{
    (void)number;
}

int main(void)
{
    signal(SIGUSR1, handler);
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < 0.5)
        raise(SIGUSR1);
    return 0;
}
