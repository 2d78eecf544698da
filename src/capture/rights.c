#include "rights.h"

#include "procfs.h"
#include "stacktop/base/file.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

const char RIGHTS_KERNEL_REMEDY[] = "Run with sudo, or: sudo sysctl kernel.perf_event_paranoid=1";
const char RIGHTS_CPU_WIDE_REMEDY[] = "Run with sudo, or: sudo sysctl kernel.perf_event_paranoid=0";

int perf_open(struct perf_event_attr *attr, int32_t pid, int cpu, unsigned long flags)
{
    attr->size = sizeof *attr;
    return (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
}

static bool opens(struct perf_event_attr attr, int32_t pid, int cpu)
{
    attr.disabled = 1;
    AUTO_CLOSE int fd = perf_open(&attr, pid, cpu, 0);
    return fd >= 0;
}

static bool is_capable(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2] = {0};
    syscall(SYS_capget, &header, sets);
    /* Capabilities count only in the first user namespace, which maps every id. */
    AUTO_BUFFER struct buffer map = {0};
    if (file_load(&map, "/proc/self/uid_map") && !strstr(buffer_text(&map), "4294967295"))
        return false;
    return sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN);
}

static bool explain_refusal(struct error *error)
{
    int code = errno;
    long long paranoid = file_load_number(INT32_MIN, "/proc/sys/kernel/perf_event_paranoid");
    if (paranoid == INT32_MIN && code == ENOSYS)
        return FAIL(error, "this kernel was built without perf events (CONFIG_PERF_EVENTS)");
    if (code != EACCES && prctl(PR_GET_SECCOMP) > 0)
        return FAIL(error,
                    "a seccomp filter blocks perf_event_open (%s), as container runtimes do; start "
                    "the container with --cap-add PERFMON, or run stacktop on the host with -p",
                    strerror(code));
    if (code != EACCES && code != EPERM)
        return FAIL(error, "perf_event_open failed: %s", strerror(code));
    if (paranoid > 2 && !is_capable())
        return FAIL(error,
                    "kernel.perf_event_paranoid is %lld, which refuses perf events to ordinary "
                    "users; run with sudo, or allow profiling one's own processes with: "
                    "sudo sysctl kernel.perf_event_paranoid=2",
                    paranoid);
    return FAIL(error, "a security module such as SELinux or AppArmor refuses perf events; its "
                       "audit log names the rule: sudo dmesg | grep -i perf");
}

bool rights_probe(struct rights *rights, struct error *error)
{
    const struct perf_event_attr plain = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .exclude_kernel = 1};
    if (!opens(plain, 0, -1))
        return explain_refusal(error);
    struct perf_event_attr kernel = plain, build_ids = plain, lost = plain, threads = plain;
    kernel.exclude_kernel = 0;
    build_ids.build_id = 1;
    lost.read_format = READ_FORMAT_LOST;
    threads.inherit = threads.inherit_thread = 1;
    *rights = (struct rights){
        .kernel = opens(kernel, 0, -1),
        .cpu_wide = opens(plain, -1, sched_getcpu()),
        .build_ids = opens(build_ids, 0, -1),
        .lost_counts = opens(lost, 0, -1),
        .thread_inheritance = opens(threads, 0, -1),
    };
    return true;
}

bool rights_can_sample(uint32_t type, const uint64_t config[3])
{
    const struct perf_event_attr attr = {.type = type,
                                         .config = config[0],
                                         .config1 = config[1],
                                         .config2 = config[2],
                                         .sample_period = 1000000,
                                         .exclude_kernel = 1};
    return opens(attr, 0, -1) || errno == EACCES || errno == EPERM;
}

static void explain_denial(const char *event, int32_t pid, struct error *error)
{
    long long owner = pid > 0 ? procfs_status(pid, "Uid", 1) : -1;
    if (pid < 0)
        error_set(error, "this user may not open %s for whole CPUs. %s", event,
                  RIGHTS_CPU_WIDE_REMEDY);
    else if (owner >= 0 && owner != geteuid() && geteuid() != 0)
        error_set(error, "process %d belongs to another user (uid %lld); run with sudo", pid,
                  owner);
    else if (!opens((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1}, pid,
                    -1))
        error_set(error,
                  "process %d may not be inspected: it changed its user or group, or forbade it; "
                  "run with sudo",
                  pid);
    else
        error_set(error, "this user may not open %s; run with sudo", event);
}

void rights_explain(const char *event, const struct perf_event_attr *attr, int32_t pid,
                    struct error *error)
{
    bool hardware = attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;
    bool unsupported = errno == ENOENT || errno == EOPNOTSUPP || errno == EINVAL || errno == ENODEV;
    if (errno == EACCES || errno == EPERM)
        explain_denial(event, pid, error);
    else if (errno == EMFILE)
        error_set(error, "too few file descriptors for %s; raise the limit (ulimit -n)", event);
    else if (unsupported && (attr->sample_type & PERF_SAMPLE_BRANCH_STACK))
        error_set(error,
                  "%s cannot record branches here: that takes a hardware event and a CPU "
                  "with last-branch records, which virtual machines seldom have",
                  event);
    else if (unsupported && hardware)
        error_set(error,
                  "this machine has no hardware counter that can sample %s, as is common in "
                  "virtual machines; --list-events shows what it has",
                  event);
    else
        error_set_errno(error, "cannot open %s", event);
}
