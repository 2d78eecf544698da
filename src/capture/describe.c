/* What the kernel does not report by itself, read from /proc and sent as records. */
#include "sampler.h"
#include "stacktop/base/file.h"

#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/utsname.h>

static void add_name(struct capture *capture, int32_t pid, int32_t tid, const char *name)
{
    stream_add(capture, (struct record){RECORD_NAME, .pid = pid, .tid = tid, .name.text = name});
}

static bool in_first_pid_namespace(void)
{
    const ino_t FIRST_PID_NAMESPACE = 0xeffffffc;
    struct stat status;
    return stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == FIRST_PID_NAMESPACE;
}

static uint32_t usable_cpus(const struct capture *capture)
{
    cpu_set_t usable;
    CPU_AND(&usable, &capture->counters.online, &capture->counters.sampled);
    return (uint32_t)CPU_COUNT(&usable);
}

void describe_setup(struct capture *capture)
{
    struct utsname system = {0};
    uname(&system);
    struct record record = {RECORD_SETUP};
    record.own = (struct record_own){
        .setup = {usable_cpus(capture), !capture->plan.rights.kernel,
                  MIN(capture->plan.stack_size, capture->counters.ring_size[ROLE_EVENT] / 4),
                  .measure = capture->options->measure},
        .texts = {system.nodename, system.release, system.machine, capture->target_name},
    };
    ARRAY_EACH (ring, &capture->counters.rings)
        record.own.setup.ring_bytes += (*ring)->size;
    stream_add(capture, record);

    /* perf names kernel code by this mapping, and a replay tells by it whether the boot is the
     * same. */
    uint64_t text = procfs_kernel_address("_stext");
    if (text)
        stream_add(capture, (struct record){RECORD_MAPPING, .pid = -1,
                                            .mapping = {.start = text,
                                                        .size = UINT64_MAX - text,
                                                        .file_offset = text,
                                                        .path = "[kernel.kallsyms]_stext"}});
    if (capture->targets.cpu_wide)
        add_name(capture, 0, 0, in_first_pid_namespace() ? "[idle]" : "[outside]");
}

/* False if the thread has none, as a leader that has exited before its workers. */
static bool add_mappings(struct capture *capture, int32_t pid, int32_t tid)
{
    AUTO_BUFFER struct buffer file = {0};
    file_load(&file, "/proc/%d/task/%d/maps", pid, tid);
    char *rest = buffer_text(&file);
    for (char *line; (line = strtok_r(NULL, "\n", &rest));) {
        struct record record = {.pid = pid, .tid = tid};
        bool is_code;
        if (!mapping_parse(line, &record.mapping, &is_code))
            continue;
        record.kind = is_code ? RECORD_MAPPING : RECORD_DATA_MAPPING;
        if (is_code || (capture->options->raw && record.mapping.inode))
            stream_add(capture, record);
    }
    return file.size > 0;
}

void describe_family(struct capture *capture, struct family *family)
{
    id_list tids = {0};
    AUTO_BUFFER struct buffer name = {0};
    procfs_threads(family->pid, &tids);
    bool mapped = false;
    ARRAY_EACH (tid, &tids) {
        if (!file_load(&name, "/proc/%d/task/%d/comm", family->pid, *tid) || !name.size)
            continue;
        name.size--; /* the newline */
        add_name(capture, family->pid, *tid, buffer_text(&name));
        mapped = mapped || add_mappings(capture, family->pid, *tid);
    }
    free(tids.items);
    family->described = family->introduced = capture->has_new_file = true;
}

void describe_title(struct capture *capture, struct family *family)
{
    AUTO_BUFFER struct buffer command = {0};
    file_load(&command, "/proc/%d/cmdline", family->pid);
    while (command.size && strchr(" ", command.bytes[command.size - 1]))
        command.size--;
    for (size_t i = 0; i < command.size; i++)
        command.bytes[i] = command.bytes[i] ? command.bytes[i] : ' ';
    AUTO_FREE char *cgroup = procfs_cgroup(family->pid);
    stream_add(capture,
               (struct record){RECORD_TITLE, .pid = family->pid, .tid = family->pid,
                               .own = {.command = buffer_text(&command), .cgroup = cgroup}});
    family->titled_at = capture->horizon;
}

/* Copies the stack of a sleeping thread without stopping it. `line` is from its syscall file. */
static void read_sleeping_stack(int32_t tid, char *line, struct record_own *own,
                                struct buffer *stack, size_t size)
{
    char *ip = strrchr(line, ' '), *sp = ip ? memrchr(line, ' ', (size_t)(ip - line)) : NULL;
    if (!sp)
        return;
    own->thread.ip = strtoull(ip, NULL, 16);
    own->thread.sp = strtoull(sp, NULL, 16);
    struct iovec local = {buffer_extend(stack, size), size};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is another process's address
    struct iovec remote = {(void *)(uintptr_t)own->thread.sp, size};
    ssize_t copied = process_vm_readv(tid, &local, 1, &remote, 1, 0);
    own->stack = cursor_of(stack->bytes, (size_t)MAX(copied, 0));
}

void describe_thread(struct capture *capture, struct member *member)
{
    int32_t pid = member->family->pid, tid = member->tid;
    struct record record = {RECORD_THREAD, .pid = pid, .tid = tid};
    AUTO_BUFFER struct buffer before = {0}, after = {0}, stack = {0}, kernel = {0};
    struct task_stat stat;
    member->stackless_since = 0;
    file_load(&before, "/proc/%d/task/%d/syscall", pid, tid);
    if (!procfs_stat(pid, tid, &stat) || stat.state == 'Z')
        return;
    record.own.thread.running = stat.state == 'R';
    if (!record.own.thread.running) {
        wakeups_note_sleeper(member);
        read_sleeping_stack(tid, buffer_text(&before), &record.own, &stack,
                            capture->plan.stack_size);
        if (!file_load(&kernel, "/proc/%d/task/%d/stack", pid, tid))
            file_load(&kernel, "/proc/%d/task/%d/wchan", pid, tid);
        record.own.kernel_stack = buffer_text(&kernel);
        file_load(&after, "/proc/%d/task/%d/syscall", pid, tid);
        if (strcmp(buffer_text(&before), buffer_text(&after)) != 0) /* it moved meanwhile */
            record.own.thread.ip = record.own.stack.left = 0;
    }
    if (!member->family->described)
        describe_family(capture, member->family);
    stream_add(capture, record);
}

void describe_if_running(struct capture *capture, struct member *member)
{
    struct record record = {RECORD_THREAD, .pid = member->family->pid, .tid = member->tid,
                            .own.thread.running = true};
    if (procfs_is_running(record.pid, record.tid))
        stream_add(capture, record);
}

/* Zero only if the process has gone. */
static uint64_t cpu_time(const struct capture *capture, const struct family *family)
{
    if (!capture->options->tids.count)
        return clock_of_process(family->pid);
    uint64_t total = 0;
    struct task_stat stat;
    ARRAY_EACH (tid, &capture->options->tids)
        total += procfs_stat(family->pid, *tid, &stat) ? stat.own + 1 : 0;
    return total;
}

/* A zombie keeps its clock, so a process is looked at each time that its clock stops. */
static bool has_gone(struct family *family, uint64_t clock)
{
    bool stopped = clock == family->clock;
    family->clock = clock;
    if (!clock || (stopped && !family->resting && procfs_is_zombie(family->pid, false)))
        return true;
    family->resting = stopped;
    return false;
}

static void retire_family(struct capture *capture, const struct family *family)
{
    MEMBERS_EACH (member, &capture->targets) {
        if (member->family != family || member->exited_at)
            continue;
        targets_retire(&capture->targets, member, capture->horizon);
        stream_add(capture, (struct record){RECORD_EXIT, .pid = family->pid, .tid = member->tid});
    }
}

void describe_accounts(struct capture *capture, bool all)
{
    struct targets *targets = &capture->targets;
    /* CPU-wide events see all there is, and time on other CPUs is not missing. */
    bool balanced = capture->running && !targets->cpu_wide && !capture->options->cpus;
    ARRAY(struct record) accounts = {0};
    for (struct family *family = targets->families; family; family = family->hh.next) {
        uint64_t own = cpu_time(capture, family);
        bool gone = family->alive && has_gone(family, own);
        /* Its exit record may still be in a ring, so it has to be missed twice. */
        if (gone && family->missed)
            retire_family(capture, family);
        family->missed = gone;
        if (!balanced || !own || (own == family->accounted && !all) ||
            !targets_admit(targets, family, capture->horizon))
            continue;
        if (!family->described && !all)
            describe_family(capture, family);
        struct record record = {RECORD_ACCOUNT, .pid = family->pid, .tid = family->pid};
        struct task_stat stat;
        record.own.account.own = family->accounted = own;
        record.own.account.partial = family->partial;
        if ((all || family->reaps) && targets_cover_children(targets) &&
            procfs_stat(family->pid, 0, &stat)) {
            record.own.account.children = stat.children;
            record.own.account.has_children = true;
        }
        ARRAY_PUSH(&accounts, record);
    }
    /* Every sample and exit that the figures cover has to come before them. */
    stream_drain(capture, clock_now());
    ARRAY_EACH (record, &accounts)
        stream_add(capture, *record);
    free(accounts.items);
}
