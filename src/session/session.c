/* The state machine. */
#include "state.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

struct session *session_create(void)
{
    struct session *session = NEW(struct session);
    *session = (struct session){
        .status.exit_status = -1,
        .profile = profile_create(),
        .input.fd = -1,
        .command = COMMAND_NONE,
        .epoll_fd = epoll_create1(EPOLL_CLOEXEC),
        .timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
        .signal_fd = -1,
    };
    session_watch(session, session->timer_fd, true);
    return session;
}

/* Undoes a configuration, or what there is of one. */
static void release(struct session *session)
{
    if (session->capture)
        capture_disconnect(session->capture);
    if (session->saver)
        saver_destroy(session->saver);
    pipeline_destroy(session->pipeline);
    capture_destroy(session->capture);
    input_deinit(&session->input);
    command_deinit(&session->command);
    cleanup_close(&session->signal_fd);
    session->saver = NULL;
    session->pipeline = NULL;
    session->capture = NULL;
    session->input = (struct input){.fd = -1};
    session->command = COMMAND_NONE;
    session->signal_fd = -1;
}

void session_destroy(struct session *session)
{
    if (!session)
        return;
    release(session);
    profile_destroy(session->profile);
    cleanup_close(&session->epoll_fd);
    cleanup_close(&session->timer_fd);
    free(session);
}

void session_watch(const struct session *session, int fd, bool on)
{
    epoll_ctl(session->epoll_fd, on ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, fd,
              &(struct epoll_event){EPOLLIN});
}

void session_set_timer(const struct session *session, uint64_t time)
{
    struct itimerspec setting = {.it_value = {(time_t)(time / SECOND), (long)(time % SECOND)}};
    timerfd_settime(session->timer_fd, TFD_TIMER_ABSTIME, &setting, NULL);
}

static bool configure_live(struct session *session, struct error *error)
{
    const struct session_options *options = session->options;
    session->status.source = options->command ? SOURCE_LAUNCHED : SOURCE_ATTACHED;
    session->status.waits = options->capture->waits;
    session->budget.limit = options->budget;
    if (options->command && !command_prepare(&session->command, options, error))
        return false;
    session_watch(session, session->command.exit_fd, true);
    session_watch(session, session->command.output_fd, true);
    session->capture =
        capture_create(options->capture, session->command.pid, session->command.program, error);
    if (!session->capture)
        return false;
    session->pipeline = pipeline_create(session->profile, capture_loans(session->capture));
    return capture_connect(session->capture, session->pipeline->records, error) &&
           pipeline_run_live(session->pipeline, capture_layouts(session->capture),
                             options->raw_path, options->saving->with_args, error);
}

static bool configure_file(struct session *session, struct error *error)
{
    const struct session_options *options = session->options;
    if (!input_open(&session->input, options->input, session->profile, options->saving->quit_fd,
                    error))
        return false;
    session->status.source = session->input.size ? SOURCE_FILE : SOURCE_STREAM;
    if (!session->input.importer)
        session->pipeline = pipeline_create(session->profile, NULL);
    return true;
}

static bool configure_saving(struct session *session, struct error *error)
{
    const struct saver_options *saving = session->options->saving;
    session->saver = saver_create(saving, session->profile, session_namer(session), error);
    if (session->pipeline) {
        session_watch(session, queue_fd(session->pipeline->messages), true);
        session_watch(session, namer_fd(session->pipeline->namer), true);
    }
    if (saving->flight) {
        sigset_t trigger;
        sigemptyset(&trigger);
        sigaddset(&trigger, SIGUSR1);
        session->signal_fd = signalfd(-1, &trigger, SFD_CLOEXEC | SFD_NONBLOCK);
        session_watch(session, session->signal_fd, true);
    }
    return session->saver != NULL;
}

static bool require(const struct session *session, enum session_state state, const char *action,
                    struct error *error)
{
    static const char *const excuses[] = {
        [SESSION_UNCONFIGURED] = "there is no target yet",
        [SESSION_STOPPED] = "sampling is stopped",
        [SESSION_RUNNING] = "sampling is running",
    };
    if (session->finished)
        return FAIL(error, "cannot %s: the run is over", action);
    return session->status.state == state ||
           FAIL(error, "cannot %s: %s", action, excuses[session->status.state]);
}

static bool require_configured(const struct session *session, const char *action,
                               struct error *error)
{
    return session->status.state == SESSION_RUNNING ||
           require(session, SESSION_STOPPED, action, error);
}

bool session_configure(struct session *session, const struct session_options *options,
                       struct error *error)
{
    if (!require(session, SESSION_UNCONFIGURED, "configure", error))
        return false;
    session->options = options;
    if ((options->input ? configure_file(session, error) : configure_live(session, error)) &&
        configure_saving(session, error)) {
        session->status.state = SESSION_STOPPED;
        return true;
    }
    release(session);
    profile_destroy(session->profile);
    session->profile = profile_create();
    return false;
}

/* Waits until the profile has the capture's RECORD_SAMPLING of a call made at `time`. */
static void session_await_capture(struct session *session, uint64_t time, bool on)
{
    const struct ingest_status *status = ingest_status(session->pipeline->ingest);
    while (status->changed_at < time || status->sampling != on)
        pipeline_await(session->pipeline);
}

static bool start_live(struct session *session, struct error *error)
{
    uint64_t time = clock_now();
    if (!capture_start(session->capture, error))
        return false;
    bool first = !session->profile->periods.count;
    bool released = command_release(&session->command, error);
    session_await_capture(session, time, true);
    if (!released) {
        capture_stop(session->capture);
        session->status.exit_status = session->command.status;
        session->status.ended = true;
    }
    if (first && session->options->command)
        session->profile->meta.start_up_until = session->profile->meta.start + SECOND;
    if (first && session->options->duration)
        session_set_timer(session, session->stop_at =
                                       session->profile->meta.start + session->options->duration);
    return released;
}

static bool start_file(struct session *session, struct error *error)
{
    if (session->options->duration)
        session->stop_at = clock_now() + session->options->duration;
    session_set_timer(session, 1);
    if (session->pipeline)
        return pipeline_run_file(session->pipeline, session->input.fd, error);
    session_watch(session, session->input.fd, true);
    return true;
}

bool session_start(struct session *session, struct error *error)
{
    if (!require(session, SESSION_STOPPED, "start", error))
        return false;
    if (session->status.ended)
        return FAIL(error, session->capture ? "the target has ended"
                                            : "a saved profile cannot be sampled");
    if (!(session->capture ? start_live(session, error) : start_file(session, error)))
        return false;
    session->status.state = SESSION_RUNNING;
    return true;
}

/* A file cannot be taken up again. */
static void stop_file(struct session *session)
{
    session->status.ended = true;
    if (session->pipeline) {
        pipeline_finish(session->pipeline, NULL);
        const char *failure = ingest_status(session->pipeline->ingest)->failure;
        if (failure)
            error_set(&session->failure, "cannot read %s: %s", session->input.name, failure);
    } else {
        session_watch(session, session->input.fd, false);
        if (!session->input.ended)
            input_end(&session->input, &session->failure);
    }
    session->status.failure = session->failure.text[0] ? session->failure.text : NULL;
}

bool session_stop(struct session *session, struct error *error)
{
    if (!require(session, SESSION_RUNNING, "stop", error))
        return false;
    session->status.state = SESSION_STOPPED;
    session_set_timer(session, session->stop_at = 0);
    if (!session->capture) {
        stop_file(session);
        return true;
    }
    uint64_t time = clock_now();
    capture_stop(session->capture);
    session_await_capture(session, time, false);
    session_measure_cost(session);
    return true;
}

bool session_reset(struct session *session, struct error *error)
{
    if (!require_configured(session, "reset", error))
        return false;
    session->profile->origin = session->profile->now;
    return true;
}

bool session_undo_reset(struct session *session, uint64_t origin, struct error *error)
{
    if (!require_configured(session, "undo a reset", error))
        return false;
    if (origin < session->forgotten_until)
        return FAIL(error, "the samples from before the reset have had to make room");
    session->profile->origin = origin;
    return true;
}

bool session_measure_waits(struct session *session, bool on, struct error *error)
{
    if (!require_configured(session, "measure waiting", error))
        return false;
    if (!session->capture || session->status.ended)
        return FAIL(error, "waiting was not measured in this profile; record with --wall");
    if (on == session->status.waits)
        return true;
    uint64_t time = clock_now();
    bool changed = capture_set_waits(session->capture, on, error);
    if (changed)
        session_await_capture(session, time, session->status.state == SESSION_RUNNING);
    session->status.waits = changed && on;
    return changed;
}

bool session_finish(struct session *session, struct query *baseline, struct error *error)
{
    if (!require_configured(session, "save", error))
        return false;
    if (session->status.state == SESSION_RUNNING)
        session_stop(session, error);
    session->finished = true;
    if (session->capture)
        capture_disconnect(session->capture);
    bool raw_saved = !session->pipeline || pipeline_finish(session->pipeline, error);
    if (session->pipeline)
        namer_finish(session->pipeline->namer);
    session_measure_cost(session);
    if (session->status.failure && !session->profile->sample_count)
        return FAIL(error, "%s", session->status.failure);
    return saver_finish(session->saver, baseline, error) && raw_saved;
}

void session_end_command(struct session *session)
{
    command_end(&session->command);
}

int session_fd(const struct session *session)
{
    return session->epoll_fd;
}

const struct session_status *session_status(const struct session *session)
{
    return &session->status;
}

struct profile *session_profile(const struct session *session)
{
    return session->profile;
}

struct namer *session_namer(const struct session *session)
{
    return session->pipeline ? session->pipeline->namer : NULL;
}

struct saver *session_saver(const struct session *session)
{
    return session->saver;
}

const char *session_command_output(const struct session *session, size_t *size)
{
    *size = session->command.output.size;
    return *size ? (const char *)session->command.output.bytes : "";
}
