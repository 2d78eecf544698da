/* Each shape of symbol that a namer must handle. It says "ready" and then spins, or waits if it is
 * given an argument. As a library it has static code after exported code. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, used))

static volatile long sink;

KEEP long public_name(long n)
{
    return n * sink + 1;
}

extern long __private_name(long n) __attribute__((alias("public_name")));

static inline __attribute__((always_inline)) void innermost(long n)
{
    sink += n * n; /* the innermost line */
}

static inline __attribute__((always_inline)) void inlined(long n)
{
    for (long i = 0; i < n; i++)
        innermost(i);
}

static KEEP __attribute__((cold)) void complain(long n)
{
    fprintf(stderr, "%ld\n", n);
}

static KEEP void hot_static(long n)
{
    inlined(n);
    if (sink == 42) { /* moved to hot_static.cold */
        complain(n);
        abort();
    }
}

__asm__(".text\nwithout_size:\nnop\nnop\nnop\nnop\nret\n");

int main(int argc, __attribute__((unused)) char **argv)
{
    puts("ready");
    fflush(stdout);
    if (argc > 1)
        pause();
    for (;;)
        hot_static(public_name(0) * 100000);
}
