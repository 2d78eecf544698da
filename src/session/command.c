#include "command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    KEPT_OUTPUT = 8 << 20,
    PIPE_SIZE = 1 << 20,
    PIECE = 64 << 10,
    GRACE_MILLISECONDS = 2000,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL = 128,
};

static void redirect_streams(const struct session_options *options, int output_fd)
{
    if (options->command_to_stderr)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    if (!options->keep_command_output)
        return;
    if (isatty(STDIN_FILENO))
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (isatty(fd))
            dup2(output_fd, fd);
}

static _Noreturn void run_child(const struct command *command,
                                const struct session_options *options, int gate_fd, int output_fd)
{
    if (options->keep_command_output)
        setsid();
    else if (command->has_group)
        setpgid(0, 0);
    redirect_streams(options, output_fd);
    close(command->gate_fd);
    char go;
    if (TEMP_FAILURE_RETRY(read(gate_fd, &go, 1)) == 1) {
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        signal(SIGPIPE, SIG_DFL);
        signal(SIGXFSZ, SIG_DFL);
        execvp(options->command[0], options->command);
        send(gate_fd, &errno, sizeof errno, MSG_NOSIGNAL);
    }
    _exit(STATUS_NOT_FOUND);
}

bool command_prepare(struct command *command, const struct session_options *options,
                     struct error *error)
{
    int gate[2] = {-1, -1}, output[2] = {-1, -1};
    bool ready = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) == 0 &&
                 (!options->keep_command_output || pipe2(output, O_CLOEXEC) == 0);
    AUTO_CLOSE int child_gate = gate[1], child_output = output[1];
    command->gate_fd = gate[0];
    command->output_fd = output[0];
    command->program = options->command[0];
    /* In a group of its own, it would be stopped for reading the terminal. */
    command->has_group = options->keep_command_output || tcgetpgrp(STDIN_FILENO) < 0;
    pid_t pid = ready ? fork() : -1;
    if (pid == 0)
        run_child(command, options, child_gate, child_output);
    if (pid < 0)
        return FAIL_ERRNO(error, "cannot start %s", command->program);
    command->pid = pid;
    fcntl(command->output_fd, F_SETFL, O_NONBLOCK);
    fcntl(command->output_fd, F_SETPIPE_SZ, PIPE_SIZE);
    command->exit_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    return command->exit_fd >= 0 ||
           FAIL_ERRNO(error, "cannot watch %s (pidfd_open)", command->program);
}

bool command_release(struct command *command, struct error *error)
{
    AUTO_CLOSE int gate = command->gate_fd;
    command->gate_fd = -1;
    int code;
    if (gate < 0 || send(gate, "", 1, MSG_NOSIGNAL) != 1 ||
        TEMP_FAILURE_RETRY(read(gate, &code, sizeof code)) != sizeof code)
        return true;
    command->status = code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    errno = code;
    return FAIL_ERRNO(error, "cannot run %s", command->program);
}

static void read_output(struct command *command)
{
    struct buffer *output = &command->output;
    for (size_t total = 0; command->output_fd >= 0 && total <= PIPE_SIZE; total += PIECE) {
        ssize_t got = read(command->output_fd, buffer_extend(output, PIECE), PIECE);
        output->size -= PIECE - (size_t)MAX(got, 0);
        if (got == 0) {
            close(command->output_fd);
            command->output_fd = -1;
        }
        if (got <= 0)
            break;
    }
    if (output->size > 2 * KEPT_OUTPUT) {
        static const char gap[] = "[earlier output was not kept]\n";
        buffer_consume(output, output->size - KEPT_OUTPUT);
        memcpy(output->bytes, gap, sizeof gap - 1);
    }
}

bool command_poll(struct command *command)
{
    siginfo_t info = {0};
    if (command->pid && command->status < 0 &&
        waitid(P_PID, (id_t)command->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid)
        command->status = info.si_status + (info.si_code == CLD_EXITED ? 0 : STATUS_SIGNAL);
    read_output(command);
    return command->status >= 0;
}

void command_end(struct command *command)
{
    if (!command->pid)
        return;
    pid_t target = command->has_group ? -command->pid : command->pid;
    if (command->gate_fd >= 0) {
        kill(command->pid, SIGKILL);
    } else if (command->status < 0) {
        kill(target, SIGTERM);
        kill(target, SIGCONT);
        TEMP_FAILURE_RETRY(poll(&(struct pollfd){command->exit_fd, POLLIN}, 1, GRACE_MILLISECONDS));
        kill(target, SIGKILL);
    }
    TEMP_FAILURE_RETRY(waitpid(command->pid, NULL, 0));
    command->pid = 0;
    read_output(command);
}

void command_deinit(struct command *command)
{
    command_end(command);
    cleanup_close(&command->gate_fd);
    cleanup_close(&command->exit_fd);
    cleanup_close(&command->output_fd);
    buffer_deinit(&command->output);
}
