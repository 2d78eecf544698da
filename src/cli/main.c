#include "batch.h"
#include "options.h"
#include "stacktop/base/file.h"
#include "stacktop/base/outfile.h"
#include "stats.h"

#include <signal.h>
#include <sys/signalfd.h>

enum { EXIT_USAGE = 2 };

/* What --diff compares with. */
struct baseline {
    struct saver_options saving;
    struct session_options options;
    struct session *session;
    struct query *query;
};

/* Signals are blocked in every thread and seen through descriptors. */
static int take_signals(void)
{
    sigset_t quitting, blocked;
    sigemptyset(&quitting);
    sigaddset(&quitting, SIGINT);
    sigaddset(&quitting, SIGTERM);
    sigaddset(&quitting, SIGHUP);
    blocked = quitting;
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    /* A blocked signal arrives even if it is ignored, and nohup has to keep its meaning. */
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN)
        sigdelset(&quitting, SIGHUP);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    return signalfd(-1, &quitting, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* Everything since the start or the last reset, named as far as it can be. */
static struct query *query_everything(struct session *session, const struct saver_options *saving)
{
    struct profile *profile = session_profile(session);
    struct namer *namer = session_namer(session);
    if (namer && saving->inlined) {
        namer_want_all_lines(namer, true);
        namer_finish(namer);
    }
    struct query *query = query_create(profile);
    struct selection selection = saver_selection(saving, profile, profile->origin, profile->now);
    query_update(query, &selection);
    return query;
}

static bool load_baseline(struct baseline *baseline, const struct options *options,
                          struct error *error)
{
    size_t notes_said = 0;
    baseline->saving = (struct saver_options){.measure = options->saving.measure,
                                              .has_measure = options->saving.has_measure,
                                              .quit_fd = options->ui.quit_fd};
    baseline->options =
        (struct session_options){.input = options->diff, .saving = &baseline->saving};
    baseline->session = session_create();
    if (!session_configure(baseline->session, &baseline->options, error) ||
        !session_start(baseline->session, error))
        return false;
    batch_run(baseline->session, options->ui.quit_fd, &notes_said);
    if (!session_finish(baseline->session, NULL, error))
        return false;
    const char *failure = session_status(baseline->session)->failure;
    if (failure)
        return FAIL(error, "%s", failure);
    baseline->query = query_everything(baseline->session, &options->saving);
    return true;
}

/* A launched command's output stays clean of the report. */
static bool print_report(struct session *session, const struct options *options,
                         struct error *error)
{
    FILE *out = options->session.command || options->session.command_to_stderr ? stderr : stdout;
    struct export_job job = {query_everything(session, &options->saving), options->ui.baseline,
                             options->saving.with_args};
    bool written = format_write(format_named("text", error), &job, out, error);
    query_destroy(job.query);
    return written &&
           ((fflush(out) == 0 && !ferror(out)) || FAIL_ERRNO(error, "cannot write the report"));
}

static bool check(bool succeeded, const struct error *error)
{
    if (!succeeded)
        say("%s", error->text);
    return succeeded;
}

/* One step that fails does not keep the others from being tried. */
static bool conclude(struct session *session, const struct options *options, size_t *notes_said)
{
    const struct session_status *status = session_status(session);
    const struct profile *profile = session_profile(session);
    struct error error;
    bool saved = session_finish(session, options->ui.baseline, &error);
    session_end_command(session);
    size_t size;
    const char *output = session_command_output(session, &size);
    file_write(isatty(STDOUT_FILENO) ? STDOUT_FILENO : STDERR_FILENO, output, size);

    if (options->batch)
        batch_say_notes(profile, notes_said);
    batch_say_messages(session);
    if (!check(saved, &error) && status->failure)
        return false;
    if (status->failure)
        say("%s", status->failure);
    if (options->batch && !options->saving.outputs.count)
        saved &= check(print_report(session, options, &error), &error);
    if (options->stats)
        saved &= check(stats_save(profile, options->stats, &error), &error);
    return saved && !status->failure;
}

/* What a file measures is known only once it has been read. A baseline that does not match costs
 * the comparison, and not the profile. */
static bool settle_baseline(struct session *session, struct options *options)
{
    const struct profile *profile = session_profile(session),
                         *own = query_profile(options->ui.baseline);
    struct error error;
    if (query_update_baseline(options->ui.baseline, profile,
                              saver_selection(&options->saving, profile, own->origin, own->now),
                              &error))
        return true;
    say("%s, so nothing is compared with %s", error.text, options->diff);
    options->ui.baseline = NULL;
    return false;
}

static int profile(struct session *session, struct options *options, struct baseline *baseline)
{
    struct error error;
    const struct session_status *status = session_status(session);
    bool started = (!options->stats || outfile_check(options->stats, &error)) &&
                   (!options->diff || load_baseline(baseline, options, &error)) &&
                   session_configure(session, &options->session, &error) &&
                   session_start(session, &error);
    if (!check(started, &error))
        return status->exit_status > 0 ? status->exit_status : EXIT_FAILURE;

    options->ui.baseline = baseline->query;
    size_t notes_said = 0;
    bool shown = true;
    if (options->batch)
        batch_run(session, options->ui.quit_fd, &notes_said);
    else
        shown = check(ui_run(session, &options->ui, &error), &error);
    bool writes = options->batch || options->saving.outputs.count;
    bool compared = !baseline->query || !writes || settle_baseline(session, options);
    if (!conclude(session, options, &notes_said) || !shown || !compared)
        return EXIT_FAILURE;
    return MAX(status->exit_status, EXIT_SUCCESS);
}

static int usage_error(const struct error *error)
{
    say("%s", error->text);
    fputs("Try stacktop --help.\n", stderr);
    return EXIT_USAGE;
}

static int configure_and_profile(struct options *options)
{
    struct error error;
    options->ui.config = ui_config_load(options_set_default, options, &error);
    if (!check(options->ui.config != NULL, &error))
        return EXIT_USAGE;
    if ((options->theme && !ui_config_set_theme(options->ui.config, options->theme, &error)) ||
        !options_complete(options, &error))
        return usage_error(&error);

    AUTO_CLOSE int quit_fd = options->ui.quit_fd = options->saving.quit_fd = take_signals();
    struct baseline baseline = {0};
    struct session *session = session_create();
    int status = profile(session, options, &baseline);
    session_destroy(session);
    if (baseline.query)
        query_destroy(baseline.query);
    session_destroy(baseline.session);
    return status;
}

static int act(struct options *options)
{
    switch (options->action) {
    case ACTION_PROFILE:
        return configure_and_profile(options);
    case ACTION_CHECK:
        return capture_check(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
    case ACTION_LIST_EVENTS:
        capture_list_events(stdout);
        break;
    case ACTION_HELP:
        options_print_help(stdout);
        break;
    case ACTION_VERSION:
        puts("stacktop " STACKTOP_VERSION);
        break;
    }
    struct error error;
    bool written = fflush(stdout) == 0 || FAIL_ERRNO(&error, "cannot write to standard output");
    return check(written, &error) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    namer_serve_if_helper(argc, argv);
    struct options options;
    struct error error;
    options_init(&options);
    int status = options_parse(&options, argc, argv, &error) ? act(&options) : usage_error(&error);
    if (options.ui.config)
        ui_config_destroy(options.ui.config);
    options_deinit(&options);
    return status;
}
