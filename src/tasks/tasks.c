#include "stacktop/tasks.h"

#include <stdio.h>

struct process *tasks_find_process(const struct tasks *tasks, int32_t pid)
{
    struct process *process;
    HASH_FIND_INT(tasks->processes, &pid, process);
    return process;
}

struct thread *tasks_find_thread(const struct tasks *tasks, int32_t tid)
{
    struct thread *thread;
    HASH_FIND_INT(tasks->threads, &tid, thread);
    return thread;
}

/* Lets go of what belongs to the program that a process has been running. */
static void drop_image(struct process *process)
{
    if (process->jit)
        module_retire_jit(process->jit);
    space_release(process->space);
    free(process->command);
    process->jit = NULL;
    process->space = NULL;
    process->command = NULL;
}

static void mark_exited(struct thread *thread, uint64_t time)
{
    if (thread->exited_at)
        return;
    thread->exited_at = MAX(time, 1);
    if (--thread->process->alive == 0)
        thread->process->exited_at = thread->exited_at;
}

void tasks_forget(struct tasks *tasks, struct thread *thread)
{
    struct process *process = thread->process;
    process->alive -= !thread->exited_at;
    if (tasks->listener.thread_gone)
        tasks->listener.thread_gone(tasks->listener.context, thread);
    HASH_DEL(tasks->threads, thread); // NOLINT(clang-analyzer-*): it loses track of the list
    free(thread);
    if (--process->threads)
        return;
    if (tasks->listener.process_gone)
        tasks->listener.process_gone(tasks->listener.context, process);
    HASH_DEL(tasks->processes, process);
    drop_image(process);
    free(process->cgroup);
    free(process);
}

void tasks_deinit(struct tasks *tasks)
{
    struct thread *thread, *next;
    HASH_ITER (hh, tasks->threads, thread, next)
        tasks_forget(tasks, thread);
}

/* Forgets a process's threads but for `kept`, and with the last of them the process. */
static void forget_threads(struct tasks *tasks, int32_t pid, const struct thread *kept)
{
    const struct process *process = tasks_find_process(tasks, pid);
    if (!process || (kept && process->threads == 1))
        return;
    struct thread *thread, *next;
    HASH_ITER (hh, tasks->threads, thread, next)
        if (thread->process->pid == pid && thread != kept)
            tasks_forget(tasks, thread);
}

struct thread *tasks_thread(struct tasks *tasks, int32_t pid, int32_t tid)
{
    struct thread *thread = tasks_find_thread(tasks, tid);
    if (thread && thread->process->pid == pid)
        return thread;
    if (thread)
        tasks_forget(tasks, thread);

    struct process *process = tasks_find_process(tasks, pid);
    if (!process) {
        process = NEW(struct process);
        *process = (struct process){.pid = pid, .serial = ++tasks->serials};
        snprintf(process->name, sizeof process->name, "%s",
                 pid < 0    ? "[exiting]"
                 : pid == 0 ? "[idle]"
                            : "[unknown]");
        HASH_ADD_INT(tasks->processes, pid, process);
    }
    thread = NEW(struct thread);
    *thread = (struct thread){.tid = tid, .serial = ++tasks->serials, .process = process};
    memcpy(thread->name, process->name, sizeof thread->name);
    HASH_ADD_INT(tasks->threads, tid, thread);
    process->threads++;
    process->alive++;
    process->exited_at = 0;
    return thread;
}

static char *copy_or_null(const char *text)
{
    return text && *text ? mem_strdup(text) : NULL;
}

static struct thread *apply_fork(struct tasks *tasks, const struct record *record)
{
    bool new_process = record->pid != record->parent.pid;
    struct thread *child = tasks_find_thread(tasks, record->tid);
    /* Met before: found in /proc first, or reported by two events. */
    if (child && !child->exited_at && child->process->pid == record->pid && child->process->space &&
        (!new_process || !child->process->born_at ||
         child->process->parent_pid == record->parent.pid))
        return child;
    if (new_process)
        forget_threads(tasks, record->pid, NULL);
    else if (child && child->process->threads > 1)
        tasks_forget(tasks, child);

    child = tasks_thread(tasks, record->pid, record->tid);
    const struct thread *parent = tasks_find_thread(tasks, record->parent.tid);
    const struct process *from = tasks_find_process(tasks, record->parent.pid);
    struct process *process = child->process;
    if (parent && parent != child)
        memcpy(child->name, parent->name, sizeof child->name);
    if (!new_process)
        return child;
    process->parent_pid = record->parent.pid;
    process->born_at = record->time;
    memcpy(process->name, child->name, sizeof process->name);
    if (from) {
        process->space = space_share(from->space);
        process->command = copy_or_null(from->command);
        process->cgroup = copy_or_null(from->cgroup);
    }
    return child;
}

static void apply_exec(struct tasks *tasks, struct thread *thread)
{
    struct process *process = thread->process;
    forget_threads(tasks, process->pid, thread);
    drop_image(process);
    process->serial = ++tasks->serials;
    process->exited_at = thread->exited_at = 0;
    process->alive = 1;
    thread->serial = ++tasks->serials;
}

static void apply_name(struct thread *thread, const char *name)
{
    snprintf(thread->name, sizeof thread->name, "%s", name);
    thread->revision++;
    if (thread->tid == thread->process->pid) {
        memcpy(thread->process->name, thread->name, sizeof thread->name);
        thread->process->revision++;
    }
}

static void replace_text(struct process *process, char **slot, const char *text)
{
    if (!*text || (*slot && strcmp(*slot, text) == 0))
        return;
    free(*slot);
    *slot = mem_strdup(text);
    process->revision++;
}

struct module *process_jit(struct process *process, struct modules *modules)
{
    if (!process->jit)
        process->jit = modules_add_jit(modules, process->pid, process->name);
    return process->jit;
}

static void apply_mapping(struct tasks *tasks, const struct thread *thread,
                          struct mapping_origin origin)
{
    struct process *process = thread->process;
    /* A leader that has exited has no view of the files, but its workers have. */
    origin.parent_pid = thread->tid != process->pid ? thread->tid : process->parent_pid;
    if (module_is_jitdump(origin.path)) {
        module_add_jitdump(process_jit(process, tasks->modules), &origin);
        return;
    }
    struct mapping mapping = {origin.start, origin.start + origin.size};
    mapping.module = modules_open(tasks->modules, &origin);
    if (mapping.module)
        mapping.bias = module_bias(mapping.module, &origin);
    else
        mapping.module = modules_open_moved(tasks->modules, &origin, &mapping.bias);
    space_map(&process->space, &mapping);
}

struct thread *tasks_apply(struct tasks *tasks, const struct record *record)
{
    if (record->kind == RECORD_FORK)
        return apply_fork(tasks, record);
    struct thread *thread = tasks_thread(tasks, record->pid, record->tid);
    struct process *process = thread->process;
    if (record->kind == RECORD_MAPPING) {
        apply_mapping(tasks, thread, record->mapping);
    } else if (record->kind == RECORD_NAME) {
        if (record->name.exec)
            apply_exec(tasks, thread);
        apply_name(thread, record->name.text);
    } else if (record->kind == RECORD_TITLE) {
        replace_text(process, &process->command, record->own.command);
        replace_text(process, &process->cgroup, record->own.cgroup);
    } else if (record->kind == RECORD_EXIT) {
        mark_exited(thread, record->time);
        process->parent_pid = record->parent.pid ? record->parent.pid : process->parent_pid;
    }
    return thread;
}
