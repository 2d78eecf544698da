/* Processes, threads and address spaces, as they are at the time of the record being handled.
 * For the unwinding thread. */
#ifndef STACKTOP_TASKS_H
#define STACKTOP_TASKS_H

#include "stacktop/base/table.h"
#include "stacktop/record.h"

enum { TASKS_NAME_SIZE = 16 };

/* Executable memory. */
struct mapping {
    uint64_t start, end;
    uint64_t bias;         /* an address minus this is an offset in the module */
    struct module *module; /* NULL for anonymous memory */
};

/* Shared by forked processes until one of them changes it. */
struct address_space {
    ARRAY(struct mapping) mappings; /* in order, and without overlaps */
    size_t users;
};

struct process {
    int32_t pid, parent_pid;
    uint32_t serial;   /* unique in the run, and new after an exec */
    uint32_t revision; /* rises with each change of name, command or cgroup */
    char name[TASKS_NAME_SIZE];
    char *command, *cgroup; /* NULL if unknown */
    struct address_space *space;
    struct module *jit;
    uint64_t born_at; /* 0 if before the run */
    uint64_t exited_at;
    uint32_t threads, alive;
    void *extra; /* the owner's */
    UT_hash_handle hh;
};

struct thread {
    int32_t tid;
    uint32_t serial, revision;
    char name[TASKS_NAME_SIZE];
    struct process *process;
    uint64_t exited_at;
    void *extra; /* the owner's */
    UT_hash_handle hh;
};

/* Each is called just before the thing is freed; a process goes after its threads. */
struct tasks_listener {
    void (*thread_gone)(void *context, struct thread *thread);
    void (*process_gone)(void *context, struct process *process);
    void *context;
};

struct tasks {
    struct modules *modules;
    struct tasks_listener listener;
    struct process *processes;
    struct thread *threads;
    uint32_t serials;
};

void tasks_deinit(struct tasks *tasks);

struct process *tasks_find_process(const struct tasks *tasks, int32_t pid);
struct thread *tasks_find_thread(const struct tasks *tasks, int32_t tid);
/* Finds or adds. */
struct thread *tasks_thread(struct tasks *tasks, int32_t pid, int32_t tid);
/* Takes in a mapping, name, title, fork or exit, and returns the thread that it concerns. */
struct thread *tasks_apply(struct tasks *tasks, const struct record *record);
/* Records can follow an exit, so the owner says when a thread goes. */
void tasks_forget(struct tasks *tasks, struct thread *thread);

/* The module for all of a process's anonymous code. */
struct module *process_jit(struct process *process, struct modules *modules);

/* Replaces whatever the mapping overlaps. */
void space_map(struct address_space **shared, const struct mapping *mapping);
struct address_space *space_share(struct address_space *space);
void space_release(struct address_space *space);
/* NULL is the empty space. */
const struct mapping *space_find(const struct address_space *space, uint64_t address);

#endif
