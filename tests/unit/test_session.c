/* The state machine, on a child that forks and loads a library while sampling is stopped. */
#include "capture/rights.h"
#include "stacktop/capture.h"
#include "stacktop/session.h"
#include "unit.h"

#include <dlfcn.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

static void work_in_new_library(int line)
{
    char byte;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    void *library = read(line, &byte, 1) == 1 ? dlopen("libresolv.so.2", RTLD_NOW) : NULL;
    unsigned (*get16)(const void *) =
        library ? (unsigned (*)(const void *))dlsym(library, "__ns_get16") : NULL;
    pid_t parent = getpid();
    if (get16 && fork() == 0) {
        send(line, "", 1, 0);
        while (getppid() == parent)
            for (int i = 0; i < 1000000; i++)
                get16("ab");
    } else {
        pause();
    }
    _exit(0);
}

static bool has_function(const struct profile *profile, const char *name)
{
    ARRAY_EACH (frame, &profile->frames)
        if (strcmp(profile_text(profile, profile->functions.items[frame->function].name), name) ==
            0)
            return true;
    return false;
}

static void update(struct session *session)
{
    poll(&(struct pollfd){session_fd(session), POLLIN}, 1, 100);
    session_update(session);
}

static void check_transitions(struct session *session, const struct session_options *options)
{
    struct error error;
    assert_false(session_start(session, &error));
    assert_false(session_stop(session, &error));
    assert_false(session_reset(session, &error));
    assert_true(session_configure(session, options, &error));
    assert_false(session_configure(session, options, &error));
    assert_false(session_stop(session, &error));
    assert_true(session_start(session, &error));
    assert_false(session_start(session, &error));
    assert_string_equal(error.text, "cannot start: sampling is running");
    assert_true(session_stop(session, &error));
    assert_int_equal(session_status(session)->state, SESSION_STOPPED);
}

TEST(start_stop_and_reset)
{
    struct error error;
    if (!rights_probe(&(struct rights){0}, &error)) {
        print_message("skipped: %s\n", error.text);
        skip();
    }
    alarm(120);
    int line[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, line), 0);
    int32_t child = fork();
    if (child == 0)
        work_in_new_library(line[1]);
    const struct capture_options target = {.pids = {&child, 1}};
    const struct saver_options saving = {.measure = MEASURE_CPU};
    const struct session_options options = {&target, .saving = &saving};
    struct session *session = session_create();
    check_transitions(session, &options);
    const struct profile *profile = session_profile(session);

    uint64_t stopped_at = profile->now;
    size_t samples = profile->sample_count;
    char byte;
    assert_true(write(line[0], "", 1) == 1 && read(line[0], &byte, 1) == 1);
    update(session);
    assert_true(profile->now == stopped_at && profile->sample_count == samples);

    assert_true(session_start(session, &error));
    while (!has_function(profile, "ns_get16"))
        update(session);
    uint64_t origin = profile->origin;
    assert_true(session_reset(session, &error) && session_measure_waits(session, true, &error));
    assert_true(profile->origin > origin && session_status(session)->state == SESSION_RUNNING);
    assert_true(session_undo_reset(session, origin, &error) && profile->origin == origin);
    assert_true(profile_sampled_time(profile, 0, profile->now, false) < profile->now - origin);

    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    while (!session_status(session)->ended)
        update(session);
    assert_false(session_start(session, &error));
    assert_true(session_finish(session, NULL, &error));
    assert_false(session_reset(session, &error));
    session_destroy(session);
}

int main(int argc, char **argv)
{
    namer_serve_if_helper(argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test(start_stop_and_reset)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
