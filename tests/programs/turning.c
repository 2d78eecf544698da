/* Spends 70 percent of its time in old_way and the rest in constant. SIGUSR1 swaps old_way for
 * new_way. Runs until it is killed. */
#include "work.h"

#include <signal.h>

static volatile sig_atomic_t turned;

static void turn(int number)
{
    turned = number;
}

FRAME static void old_way(void)
{
    burn(0.007);
}

FRAME static void new_way(void)
{
    burn(0.007);
}

FRAME static void constant(void)
{
    burn(0.003);
}

int main(void)
{
    signal(SIGUSR1, turn);
    announce();
    for (;;) {
        (turned ? new_way : old_way)();
        constant();
    }
}
