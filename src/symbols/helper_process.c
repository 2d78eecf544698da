#include "helper_process.h"

#include "stacktop/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

static bool is_within_limit(void *context)
{
    struct helper_process *helper = context;
    helper->timed_out =
        clock_now() > helper->deadline.wall || helper_cpu_time(helper) > helper->deadline.cpu;
    return !helper->timed_out;
}

void helper_init(struct helper_process *helper)
{
    *helper = (struct helper_process){.lock = PTHREAD_MUTEX_INITIALIZER,
                                      .channel = {-1, is_within_limit, helper}};
}

static pid_t spawn(const char *role, int socket)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    /* In a session of its own it has no terminal, and ^C leaves it to finish the names. */
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    char *const arguments[] = {(char *)HELPER_NAME, (char *)role, NULL};
    pid_t pid;
    if (posix_spawn(&pid, "/proc/self/exe", &actions, &attributes, arguments, environ))
        pid = 0;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return pid;
}

bool helper_start(struct helper_process *helper, const char *role)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return false;
    const struct timeval between_checks = {.tv_usec = 200000};
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &between_checks, sizeof between_checks);
    setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &between_checks, sizeof between_checks);
    pthread_mutex_lock(&helper->lock);
    helper->pid = helper->cancelled ? 0 : spawn(role, ends[1]);
    pthread_mutex_unlock(&helper->lock);
    close(ends[1]);
    if (!helper->pid) {
        close(ends[0]);
        return false;
    }
    helper->channel.socket = ends[0];
    helper->role = role;
    return true;
}

static uint64_t cpu_time_of(pid_t pid)
{
    return pid ? clock_of_process(pid) : 0;
}

void helper_stop(struct helper_process *helper)
{
    pid_t pid = helper->pid;
    if (!pid)
        return;
    pthread_mutex_lock(&helper->lock);
    helper->cpu_of_ended += cpu_time_of(pid);
    helper->pid = 0;
    pthread_mutex_unlock(&helper->lock);
    kill(pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    close(helper->channel.socket);
}

void helper_set_limit(struct helper_process *helper, struct time_limit limit)
{
    helper->timed_out = false;
    helper->deadline.cpu = helper_cpu_time(helper) + limit.cpu;
    helper->deadline.wall = clock_now() + limit.wall;
}

void helper_cancel(struct helper_process *helper)
{
    pthread_mutex_lock(&helper->lock);
    helper->cancelled = true;
    if (helper->pid)
        kill(helper->pid, SIGKILL);
    pthread_mutex_unlock(&helper->lock);
}

uint64_t helper_cpu_time(struct helper_process *helper)
{
    pthread_mutex_lock(&helper->lock);
    uint64_t time = helper->cpu_of_ended + cpu_time_of(helper->pid);
    pthread_mutex_unlock(&helper->lock);
    return time;
}
