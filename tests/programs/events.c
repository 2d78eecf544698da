/* Known numbers of system calls, page faults and waits. The argument names a scenario. */
#include "work.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static void must(long result)
{
    if (result < 0)
        exit(1);
}

FRAME static void writes_700(int fd)
{
    for (int i = 0; i < 700; i++)
        must(write(fd, "x", 1));
}

FRAME static void writes_300(int fd)
{
    for (int i = 0; i < 300; i++)
        must(write(fd, "0123456789", 10));
}

static void writes(void)
{
    int fd = open("/dev/null", O_WRONLY);
    writes_700(fd);
    writes_300(fd);
}

FRAME static void touch_pages(volatile char *memory, long size, long page)
{
    for (long at = 0; at < size; at += page)
        memory[at] = 1;
}

static void faults(void)
{
    long page = sysconf(_SC_PAGESIZE), size = 1500 * page;
    char *memory =
        mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, (size_t)size, MADV_NOHUGEPAGE);
    touch_pages(memory, size, page);
}

/* Ends after 100 ms, which closes its copies of the descriptors. */
static void start_slow_child(int other_end)
{
    if (fork() == 0) {
        usleep(100000);
        _exit(0);
    }
    close(other_end);
}

FRAME static void await_socket(void)
{
    int pair[2];
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    start_slow_child(pair[1]);
    must(recv(pair[0], pair, 1, 0));
    wait(NULL);
}

FRAME static void await_child(void)
{
    start_slow_child(-1);
    must(wait(NULL));
}

FRAME static void await_disk(void)
{
    static char block[1 << 16];
    int fd = open(".", O_TMPFILE | O_WRONLY, 0600);
    for (int i = 0; i < 20; i++) {
        must(write(fd, block, sizeof block));
        must(fsync(fd));
    }
}

static void kinds(void)
{
    await_socket();
    await_child();
    await_disk();
}

static int there[2], back[2];

static void *echo(void *unused)
{
    for (char byte; read(there[0], &byte, 1) == 1;) {
        count_down(8000);
        must(write(back[1], &byte, 1));
    }
    return unused;
}

static inline __attribute__((always_inline)) double ask(void)
{
    char question = 0;
    double start = seconds_on(CLOCK_MONOTONIC);
    must(write(there[1], &question, 1));
    must(read(back[0], &question, 1));
    return seconds_on(CLOCK_MONOTONIC) - start;
}

FRAME static double ask_often(void)
{
    return ask();
}

FRAME static double ask_seldom(void)
{
    return ask();
}

/* As many switches as the machine can make: three in four waits are in one function. */
static void ping_pong(void)
{
    pthread_t thread;
    must(pipe(there));
    must(pipe(back));
    pthread_create(&thread, NULL, echo, NULL);
    double often = 0, seldom = 0;
    for (double end = seconds_on(CLOCK_MONOTONIC) + 2; seconds_on(CLOCK_MONOTONIC) < end;) {
        for (int i = 0; i < 3; i++)
            often += ask_often();
        seldom += ask_seldom();
    }
    printf("%f\n", often / (often + seldom));
}

static const struct {
    const char *name;
    void (*run)(void);
} scenarios[] = {
    {"writes", writes}, {"faults", faults}, {"kinds", kinds}, {"ping-pong", ping_pong}};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(argv[1], scenarios[i].name) == 0)
            scenarios[i].run();
    return 0;
}
