#include "random_run.h"

#include "unit.h"

enum { TRUNK = 20, MAX_BRANCHES = 8 };

static uint32_t start_process(struct random_run *run)
{
    int32_t pid = ++run->last_pid;
    const char *name = pid % 2 ? "server" : "worker";
    return profile_add_thread(run->profile, profile_add_process(run->profile, pid, name), pid,
                              name);
}

void random_run_init(struct random_run *run, uint64_t seed, uint32_t exit_one_in)
{
    struct profile *profile = profile_create();
    *run = (struct random_run){profile, seed, exit_one_in};
    ARRAY_PUSH(&profile->events, {profile_string(profile, "cpu-clock"),
                                  profile_string(profile, "nanoseconds"), MILLISECOND, true});
    profile->meta.start = profile->origin = profile->now = SECOND;
    profile_set_sampling(profile, profile->now, true, false);
    run->module = profile_add_module(
        profile,
        &(struct profile_module){.name = profile_string(profile, "server"), .kind = CODE_NATIVE});
    for (uint32_t i = 0; i < RANDOM_RUN_FUNCTIONS; i++) {
        AUTO_FREE char *name = mem_printf("server::handle_step_%u(int)", i);
        run->frames[i] = profile_frame(profile, run->module, 0x1000 + 64 * i, 0);
        profile_name_frame(profile, run->frames[i],
                           profile_function(profile, name, run->module, CODE_NATIVE, false));
    }
    for (size_t i = 0; i < RANDOM_RUN_THREADS; i++)
        run->threads[i] = start_process(run);
}

/* A trunk that all share, then a few calls, each to one of four callees. */
static uint32_t random_stack(struct random_run *run)
{
    uint32_t stack = 0, function = 0;
    for (; function < TRUNK; function++)
        stack = profile_stack(run->profile, stack, run->frames[function]);
    for (uint32_t calls = 1 + random_below(&run->seed, MAX_BRANCHES); calls--;) {
        function =
            TRUNK + (4 * function + random_below(&run->seed, 4)) % (RANDOM_RUN_FUNCTIONS - TRUNK);
        stack = profile_stack(run->profile, stack, run->frames[function]);
    }
    return stack;
}

void random_run_extend(struct random_run *run, size_t samples)
{
    struct profile *profile = run->profile;
    while (samples--) {
        uint16_t cpu = profile->health.samples++ % RANDOM_RUN_THREADS;
        profile->now += MILLISECOND / RANDOM_RUN_THREADS - 2000 + random_below(&run->seed, 4000);
        profile_append(profile, &(struct sample){profile->now, MILLISECOND, random_stack(run),
                                                 run->threads[cpu], 1, cpu});
        if (run->exit_one_in && !random_below(&run->seed, run->exit_one_in)) {
            struct profile_thread *thread = &profile->threads.items[run->threads[cpu]];
            thread->exited = profile->processes.items[thread->process].exited = true;
            run->threads[cpu] = start_process(run);
        }
    }
}
