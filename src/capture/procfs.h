/* Reading /proc and /sys. A task may vanish at any moment, so failure is ordinary. */
#ifndef CAPTURE_PROCFS_H
#define CAPTURE_PROCFS_H

#include "stacktop/capture.h"

#include <sched.h>
#include <stdbool.h>

enum { TASK_NAME_SIZE = 16 };

struct task_stat {
    char name[TASK_NAME_SIZE];
    char state;
    int32_t parent;
    uint64_t own, children; /* CPU nanoseconds, in whole clock ticks */
};

/* Of the whole process if `tid` is 0. */
bool procfs_stat(int32_t pid, int32_t tid, struct task_stat *stat);
/* Or waiting for a CPU. */
bool procfs_is_running(int32_t pid, int32_t tid);
/* The nanoseconds that a thread has waited for a CPU in its life. */
bool procfs_queued_time(int32_t pid, int32_t tid, uint64_t *time);
/* A number from /proc/ID/status, or -1. `column` 1 of "Uid" is the effective user. */
long long procfs_status(int32_t id, const char *field, int column);
bool procfs_is_zombie(int32_t id, bool as_thread);
/* Both replace the list's contents. */
void procfs_processes(id_list *pids);
void procfs_threads(int32_t pid, id_list *tids);
/* A new string: the path in the hierarchy that perf uses, or "". */
char *procfs_cgroup(int32_t pid);
/* A new string: where a file system of this type, with this option if not NULL, is mounted. */
char *procfs_mount_point(const char *type, const char *option);
/* The running kernel's address of one of its first symbols, or 0. */
uint64_t procfs_kernel_address(const char *symbol);

/* A list such as "0-3,8". */
bool cpus_parse(const char *text, cpu_set_t *cpus);
bool cpus_load(const char *path, cpu_set_t *cpus);

#endif
