/* What a session does between the calls that change its state. */
#include "state.h"

#include <sys/signalfd.h>

#define WORK_SLICE (20 * MILLISECOND) /* keys have to be answered in between */
#define NAME_PATIENCE (10 * MILLISECOND)
#define FIRST_NAME_PATIENCE (50 * MILLISECOND)
#define LIVE_MEMORY ((size_t)64 << 20)
#define FILE_MEMORY ((size_t)2048 << 20)

uint32_t session_measure_cost(struct session *session)
{
    if (!session->pipeline)
        return 0;
    return budget_update(&session->budget, session->profile, clock_now(),
                         clock_read(CLOCK_PROCESS_CPUTIME_ID),
                         namer_cpu_time(session->pipeline->namer));
}

static void keep_under_ceiling(struct session *session)
{
    struct profile *profile = session->profile;
    size_t ceiling = session->options->memory                ? session->options->memory
                     : session->status.source == SOURCE_FILE ? FILE_MEMORY
                                                             : LIVE_MEMORY;
    profile->ceiling = ceiling;
    if (profile_size(profile) <= ceiling)
        return;
    saver_before_trim(session->saver);
    session->forgotten_until = MAX(profile->origin, saver_done_with(session->saver));
    profile_trim(profile, session->forgotten_until, ceiling / 3 * 2);
    saver_after_trim(session->saver);
}

/* True once the input has ended. */
static bool import_some(struct session *session, uint64_t deadline)
{
    struct input *input = &session->input;
    bool more = true;
    while (more && !input->ended && clock_now() < deadline) {
        input_read(input, &more, &session->failure);
        keep_under_ceiling(session);
    }
    session_set_timer(session, more ? 1 : session->stop_at);
    session->status.progress =
        input->size ? MIN((double)input->offset / (double)input->size, 1.0) : 0;
    return input->ended;
}

/* True once the target or the file has ended. */
static bool take_from_pipeline(struct session *session, uint64_t deadline)
{
    const struct ingest_status *status = ingest_status(session->pipeline->ingest);
    pipeline_pump(session->pipeline, deadline);
    session->status.progress = status->progress;
    session->status.awaiting = status->target == TARGET_AWAITED;
    if (!session->capture) {
        session_set_timer(session, session->stop_at);
        return status->finished;
    }
    if (session->status.source != SOURCE_LAUNCHED)
        return status->target == TARGET_ENDED;
    if (!command_poll(&session->command))
        return false;
    session_watch(session, session->command.exit_fd, false);
    session->status.exit_status = session->command.status;
    return true;
}

/* After each piece of a file, since any of them can set its own. */
static void impose_measure(struct session *session)
{
    const struct saver_options *saving = session->options->saving;
    struct profile_meta *meta = &session->profile->meta;
    if (saving->has_measure && !meta->timeless) {
        meta->measure = saving->measure;
        meta->event = 0;
    }
}

static void take_triggers(struct session *session)
{
    struct signalfd_siginfo signal;
    while (session->signal_fd >= 0 && read(session->signal_fd, &signal, sizeof signal) > 0)
        saver_trigger(session->saver);
}

static bool differs(const struct session_status *a, const struct session_status *b)
{
    return a->state != b->state || a->ended != b->ended || a->awaiting != b->awaiting ||
           a->output_closed != b->output_closed;
}

bool session_update(struct session *session)
{
    struct session_status *status = &session->status, before = *status;
    struct profile *profile = session->profile;
    if (status->state == SESSION_UNCONFIGURED || session->finished)
        return false;
    uint64_t now = clock_now();
    uint32_t epochs = profile->names_epoch + profile->lines_epoch;
    bool running = status->state == SESSION_RUNNING, was_empty = profile->frames_shown <= 1;

    bool late_names = session->pipeline && namer_work(session->pipeline->namer, 0);
    bool ended = session->pipeline ? take_from_pipeline(session, now + WORK_SLICE)
                                   : running && import_some(session, now + WORK_SLICE);
    impose_measure(session);
    struct error unused;
    if (running && (ended || (session->stop_at && now >= session->stop_at)))
        session_stop(session, &unused);
    status->ended |= ended;

    if (session->pipeline)
        namer_work(session->pipeline->namer, was_empty ? FIRST_NAME_PATIENCE : NAME_PATIENCE);
    uint32_t rate = session_measure_cost(session);
    if (rate && session->capture && status->state == SESSION_RUNNING)
        capture_set_rate(session->capture, rate);
    take_triggers(session);
    status->output_closed |= !saver_update(session->saver);
    keep_under_ceiling(session);

    profile->frames_shown = (uint32_t)profile->frames.count;
    return late_names || (was_empty && profile->frames_shown > 1) || differs(status, &before) ||
           epochs != profile->names_epoch + profile->lines_epoch;
}
