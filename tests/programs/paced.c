/* A fixed amount of work of the kind that the argument names. Prints the seconds that it took. */
#include "work.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STEPS = 20000, STEP = 12000 };

static int there[2], back[2];

/* Each step depends on the last, so its speed does not depend on where the code lies. */
static void compute(void)
{
    unsigned long value = 1;
    for (int i = 0; i < STEP; i++) {
        value = value * value + 3;
        __asm__ volatile("" : "+r"(value));
    }
}

static void *echo(void *unused)
{
    for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
        continue;
    return unused;
}

int main(int argc, char **argv)
{
    const char *kind = argc > 1 ? argv[1] : "";
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory =
        mmap(NULL, STEPS * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, STEPS * page, MADV_NOHUGEPAGE);
    int null = open("/dev/null", O_WRONLY), failed = pipe(there) || pipe(back);
    pthread_t thread;
    pthread_create(&thread, NULL, echo, NULL);

    double start = seconds_on(CLOCK_MONOTONIC);
    for (size_t i = 0; i < STEPS; i++) {
        char byte = 0;
        compute();
        if (strcmp(kind, "switch") == 0)
            failed |= write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1;
        else if (strcmp(kind, "write") == 0)
            failed |= write(null, &byte, 1) != 1;
        else if (strcmp(kind, "fault") == 0)
            memory[i * page] = 1;
        else
            compute();
    }
    printf("%f\n", seconds_on(CLOCK_MONOTONIC) - start);
    return failed;
}
