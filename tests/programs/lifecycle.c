/* Forks, execs, threads and libraries. The first argument names a scenario. Those that are driven
 * from outside say "ready" and go on at each line of input. */
#include "work.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void await_line(void)
{
    announce();
    for (char byte = 0; byte != '\n';)
        if (read(STDIN_FILENO, &byte, 1) != 1)
            exit(0);
}

static void hop(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET((sched_getcpu() + 1) % sysconf(_SC_NPROCESSORS_ONLN), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

FRAME static void use_library(const char *path, const char *name, double seconds)
{
    void *library = dlopen(path, RTLD_NOW);
    void (*work)(double) = library ? (void (*)(double))dlsym(library, name) : NULL;
    if (!work)
        exit(1);
    hop();
    work(seconds);
    dlclose(library);
}

FRAME static void forked_work(double seconds)
{
    burn(seconds);
}

static void fork_worker(double seconds)
{
    if (fork() == 0) {
        hop();
        forked_work(seconds);
        _exit(0);
    }
}

static void reap(void)
{
    while (wait(NULL) > 0)
        continue;
}

/* FIRST SECOND: two libraries that take turns at one address, a fork, and an exec. */
static void hopping(char **words)
{
    for (int round = 0; round < 5; round++) {
        use_library(words[0], "first_work", 0.01);
        use_library(words[1], "second_work", 0.03);
    }
    fork_worker(0.1);
    reap();
    hop();
    execv(words[2], words + 2);
}

FRAME static void *thread_work(void *seconds)
{
    burn(*(double *)seconds);
    return NULL;
}

static pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    if (pthread_create(&thread, &small, run, argument))
        exit(1);
    return thread;
}

static double forever = 1e6;

static void leaderless(char **words)
{
    (void)words;
    start_thread(thread_work, &forever);
    announce();
    pthread_exit(NULL);
}

/* COUNT SECONDS PROGRAM: that many runs of itself, or of a copy, one after the other. */
static void storm(char **words)
{
    for (long count = strtol(words[0], NULL, 10); count > 0; count--) {
        if (fork() == 0) {
            execl(words[2], words[2], "brief", words[1], NULL);
            _exit(1);
        }
        reap();
    }
}

FRAME static void brief(char **words)
{
    burn(strtod(words[0], NULL));
}

/* Workers that exist before the profiler comes, and one that is forked afterwards. */
static void server(char **words)
{
    (void)words;
    int gate[2];
    if (pipe(gate))
        exit(1);
    for (int i = 0; i < 3; i++) {
        if (fork() == 0) {
            close(gate[1]);
            if (read(gate[0], gate, 1) == 0)
                forked_work(0.15);
            _exit(0);
        }
    }
    await_line();
    close(gate[1]);
    fork_worker(0.15);
    reap();
}

/* Short threads, born all the time. */
static void churn(char **words)
{
    (void)words;
    double seconds = 0.02;
    announce();
    for (;;)
        pthread_join(start_thread(thread_work, &seconds), NULL);
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static void crowd(char **words)
{
    double warm_up = 0.05;
    for (long count = strtol(words[0], NULL, 10); count > 0; count--)
        start_thread(idle, NULL);
    thread_work(&warm_up);
    announce();
    thread_work(&forever);
}

/* LIBRARY: after a line, floods the ring of mappings, loads the library and forks a worker. After
 * another, works in both. */
static void late_library(char **words)
{
    await_line();
    int self = open("/proc/self/exe", O_RDONLY);
    for (int i = 0; i < 20000; i++)
        munmap(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, self, 0), 4096);
    dlopen(words[0], RTLD_NOW);
    burn(0.3);
    await_line();
    use_library(words[0], "plugin_work", 0.2);
}

FRAME static void in_kernel(char **words)
{
    static char bytes[1 << 20];
    int zero = open("/dev/zero", O_RDONLY);
    for (double end = strtod(words[0], NULL); seconds_on(CLOCK_PROCESS_CPUTIME_ID) < end;)
        if (read(zero, bytes, sizeof bytes) > 0)
            count_down(5000);
}

static void fork_sleeper(void)
{
    pid_t sleeper = fork();
    if (sleeper == 0) {
        usleep(600000);
        _exit(0);
    }
    waitpid(sleeper, NULL, 0);
}

/* SLEEPERS: a worker stays a zombie while that many idle children, or none, come and go. */
static void zombie(char **words)
{
    long sleepers = strtol(words[0], NULL, 10);
    fork_worker(0.5);
    if (!sleepers)
        sleep(2);
    waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOWAIT);
    while (sleepers--)
        fork_sleeper();
    if (fork() == 0) {
        usleep(600000);
        _exit(0);
    }
    usleep(590000);
    reap();
}

static void *work_later(void *seconds)
{
    sleep(1);
    return thread_work(seconds);
}

/* COUNT: that many threads, idle at first and then all busy. */
static void late_crowd(char **words)
{
    for (long count = strtol(words[0], NULL, 10); count > 0; count--)
        start_thread(work_later, &forever);
    announce();
    sleep(2);
}

static void *load(void *path)
{
    return dlopen(path, RTLD_NOW);
}

/* LIBRARY: after a line, works in a library that another thread has loaded, beside a new thread. */
static void neighbours(char **words)
{
    await_line();
    pthread_join(start_thread(load, words[0]), NULL);
    start_thread(thread_work, &forever);
    use_library(words[0], "plugin_work", strtod(words[1], NULL));
}

static const struct {
    const char *name;
    void (*run)(char **words);
} scenarios[] = {
    {"hopping", hopping},       {"leaderless", leaderless},
    {"storm", storm},           {"brief", brief},
    {"server", server},         {"churn", churn},
    {"crowd", crowd},           {"late-library", late_library},
    {"in-kernel", in_kernel},   {"zombie", zombie},
    {"neighbours", neighbours}, {"late-crowd", late_crowd},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(argv[1], scenarios[i].name) == 0)
            scenarios[i].run(argv + 2);
    struct rusage own, children;
    getrusage(RUSAGE_SELF, &own);
    getrusage(RUSAGE_CHILDREN, &children);
    long microseconds = 0;
    const struct timeval parts[] = {own.ru_utime, own.ru_stime, children.ru_utime,
                                    children.ru_stime};
    for (size_t i = 0; i < 4; i++)
        microseconds += parts[i].tv_sec * 1000000 + parts[i].tv_usec;
    if (argc > 1 && strcmp(argv[1], "brief") != 0)
        printf("cpu %ld\n", microseconds);
    return 0;
}
