#ifndef SESSION_STATE_H
#define SESSION_STATE_H

#include "budget.h"
#include "command.h"
#include "input.h"
#include "pipeline.h"

struct session {
    const struct session_options *options;
    struct session_status status;
    struct error failure;
    struct profile *profile;
    struct saver *saver;

    /* A live run has a capture and a pipeline; perf.data an input and a pipeline; any other file
     * only an input. */
    struct capture *capture;
    struct pipeline *pipeline;
    struct input input;
    struct command command;
    struct budget budget;

    int epoll_fd;
    int timer_fd;  /* -d; also goes off at once while a file has more to read */
    int signal_fd; /* SIGUSR1 */
    uint64_t stop_at;
    uint64_t forgotten_until;
    bool finished;
};

void session_watch(const struct session *session, int fd, bool on);
void session_set_timer(const struct session *session, uint64_t time);
/* Brings the profile's statistics up to date; returns the rate that the budget asks for, or 0. */
uint32_t session_measure_cost(struct session *session);

#endif
