/* --check: what this user can profile here, and the command for each missing ability. */
#include "events.h"
#include "rights.h"
#include "stacktop/base/file.h"

#include <fcntl.h>
#include <sys/resource.h>

static void report(FILE *out, bool able, const char *ability, const char *remedy)
{
    fprintf(out, "%-4s%s\n", able ? "yes" : "NO", ability);
    if (!able)
        fprintf(out, "      %s\n", remedy);
}

static void check_tracepoints(FILE *out, const struct rights *rights)
{
    struct event_sources sources = event_sources_find();
    event_list events = {0};
    struct error error;
    bool found = events_add(&events, &sources, &(struct event_request){"sched"}, &error);
    report(out, found && rights->kernel, "tracepoints", found ? RIGHTS_KERNEL_REMEDY : error.text);
    events_free(&events);
    free(sources.tracefs);
}

static bool can_read_others(void)
{
    id_list pids = {0};
    procfs_processes(&pids);
    bool able = true;
    ARRAY_EACH (pid, &pids) {
        if (procfs_status(*pid, "VmSize", 0) < 0 || procfs_status(*pid, "Uid", 0) == getuid())
            continue;
        AUTO_FREE char *path = mem_printf("/proc/%d/maps", *pid);
        AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
        able = fd >= 0;
        break;
    }
    free(pids.items);
    return able;
}

bool capture_check(FILE *out)
{
    enum { AMPLE_LOCKED_MEMORY = 8 << 20 };
    struct rights rights = {0};
    struct error refusal;
    bool able = rights_probe(&rights, &refusal);
    report(out, able, "your own processes", refusal.text);
    report(out, rights.kernel, "time in the kernel, and stacks of waiting threads",
           RIGHTS_KERNEL_REMEDY);
    report(out, rights.cpu_wide, "the whole machine", RIGHTS_CPU_WIDE_REMEDY);
    report(out, can_read_others(), "names and stacks in other users' processes", "Run with sudo.");
    report(out, procfs_kernel_address("_stext") != 0, "names of kernel functions",
           geteuid() == 0 ? "sudo sysctl kernel.kptr_restrict=1"
                          : "Run with sudo, or: sudo sysctl kernel.kptr_restrict=0 "
                            "kernel.perf_event_paranoid=1");
    check_tracepoints(out, &rights);
    report(out, able && rights_can_sample(PERF_TYPE_HARDWARE, (const uint64_t[3]){0}),
           "hardware counters",
           able ? "The CPU offers none. In a virtual machine, turn on its virtual PMU."
                : "Unknown until perf events are allowed.");
    struct rlimit locked = {0};
    getrlimit(RLIMIT_MEMLOCK, &locked);
    report(out, geteuid() == 0 || locked.rlim_max >= AMPLE_LOCKED_MEMORY, "rings of full size",
           "Run with sudo, or: sudo prlimit --pid $$ --memlock=unlimited");
    return able;
}
