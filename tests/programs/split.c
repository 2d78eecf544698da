/* Spends 60, 30 and 10 percent of SECONDS in three functions. */
#include "work.h"

FRAME static void sixty(void)
{
    burn(0.060);
}

FRAME static void thirty(void)
{
    burn(0.030);
}

FRAME static void ten(void)
{
    burn(0.010);
}

FRAME static void round_of_work(void)
{
    sixty();
    thirty();
    ten();
    KEEP();
}

int main(int argc, char **argv)
{
    announce();
    for (long rounds = argc > 1 ? (long)(10 * strtod(argv[1], NULL)) : 10; rounds > 0; rounds--)
        round_of_work();
    return 0;
}
