/* This program is its own helper, which misbehaves as each job asks. */
#include "stacktop/base/clock.h"
#include "symbols/lanes.h"
#include "symbols/sandbox.h"
#include "unit.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

static bool is_confined(void)
{
    sandbox_enter();
    return open("/", O_RDONLY) < 0 && socket(AF_UNIX, SOCK_STREAM, 0) < 0 && kill(getpid(), 0) < 0;
}

static int serve(void)
{
    struct channel channel = {STDIN_FILENO};
    AUTO_BUFFER struct buffer job = {0};
    for (enum message_type type; channel_receive(&channel, &type, &job, NULL);) {
        const char *order = buffer_text(&job);
        if (!strcmp(order, "die"))
            raise(SIGKILL);
        if (!strcmp(order, "sleep"))
            pause();
        for (volatile bool spins = !strcmp(order, "spin"); spins;)
            continue;
        if (!strcmp(order, "confine") && !is_confined())
            order = "escaped";
        channel_send(&channel, ANSWER, order, strlen(order), -1);
    }
    return 0;
}

static void submit(struct lanes *lanes, enum lane_kind kind, const char *order,
                   struct time_limit limit)
{
    struct job *job = NEW(struct job);
    job->limit = limit;
    buffer_add_text(&job->request, order);
    lanes_submit(lanes, kind, job);
}

static void expect(struct lanes *lanes, const char *order, struct time_limit limit,
                   const char *outcome)
{
    submit(lanes, LANE_NAMES, order, limit);
    assert_int_equal(poll(&(struct pollfd){lanes_fd(lanes), POLLIN}, 1, 60000), 1);
    struct job *job = lanes_collect(lanes);
    assert_string_equal(job->failure ? job->failure : buffer_text(&job->answer), outcome);
    job_destroy(job);
}

#define AMPLE ((struct time_limit){600 * SECOND, 600 * SECOND})

TEST(a_failure_costs_one_job)
{
    struct lanes *lanes = lanes_create();
    expect(lanes, "hello", AMPLE, "hello");
    expect(lanes, "die", AMPLE, "crashed");
    expect(lanes, "sleep", (struct time_limit){600 * SECOND, MILLISECOND}, "ran out of time");
    expect(lanes, "spin", (struct time_limit){50 * MILLISECOND, 600 * SECOND}, "ran out of time");
    assert_true(lanes_cpu_time(lanes) >= 50 * MILLISECOND);
    expect(lanes, "again", AMPLE, "again");
    lanes_destroy(lanes);
}

TEST(a_stuck_lane_holds_up_neither_the_others_nor_the_end)
{
    struct lanes *lanes = lanes_create();
    submit(lanes, LANE_LINES, "sleep", AMPLE);
    submit(lanes, LANE_LINES, "never started", AMPLE);
    expect(lanes, "hello", AMPLE, "hello");
    lanes_destroy(lanes);
}

TEST(the_sandbox_refuses_files_sockets_and_signals)
{
    struct lanes *lanes = lanes_create();
    expect(lanes, "confine", AMPLE, "confine");
    lanes_destroy(lanes);
}

int main(__attribute__((unused)) int argc, char **argv)
{
    if (strcmp(argv[0], HELPER_NAME) == 0)
        return serve();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failure_costs_one_job),
        cmocka_unit_test(a_stuck_lane_holds_up_neither_the_others_nor_the_end),
        cmocka_unit_test(the_sandbox_refuses_files_sockets_and_signals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
