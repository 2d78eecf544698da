#include "procfs.h"

#include "stacktop/base/clock.h"
#include "stacktop/base/file.h"

#include <ctype.h>
#include <dirent.h>
#include <mntent.h>
#include <stdio.h>

bool procfs_stat(int32_t pid, int32_t tid, struct task_stat *stat)
{
    enum { PARENT = 4, USER = 14, SYSTEM, CHILDREN_USER, CHILDREN_SYSTEM };
    AUTO_BUFFER struct buffer file = {0};
    if (!(tid ? file_load(&file, "/proc/%d/task/%d/stat", pid, tid)
              : file_load(&file, "/proc/%d/stat", pid)))
        return false;
    char *name = strchr(buffer_text(&file), '('), *at = strrchr(buffer_text(&file), ')');
    if (!name || !at || strlen(at) < 4)
        return false;
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(at - name - 1), name + 1);
    stat->state = at[2];
    at += 3;
    uint64_t fields[CHILDREN_SYSTEM + 1];
    for (size_t i = PARENT; i < COUNT_OF(fields); i++)
        fields[i] = strtoull(at, &at, 10);
    uint64_t tick = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    stat->parent = (int32_t)fields[PARENT];
    stat->own = (fields[USER] + fields[SYSTEM]) * tick;
    stat->children = (fields[CHILDREN_USER] + fields[CHILDREN_SYSTEM]) * tick;
    return true;
}

bool procfs_is_running(int32_t pid, int32_t tid)
{
    struct task_stat stat;
    return procfs_stat(pid, tid, &stat) && stat.state == 'R';
}

bool procfs_queued_time(int32_t pid, int32_t tid, uint64_t *time)
{
    AUTO_BUFFER struct buffer file = {0};
    file_load(&file, "/proc/%d/task/%d/schedstat", pid, tid);
    const char *second = strchr(buffer_text(&file), ' ');
    *time = second ? strtoull(second, NULL, 10) : 0;
    return second != NULL;
}

long long procfs_status(int32_t id, const char *field, int column)
{
    AUTO_BUFFER struct buffer file = {0};
    AUTO_FREE char *key = mem_printf("\n%s:", field);
    char *at = file_load(&file, "/proc/%d/status", id) ? strstr(buffer_text(&file), key) : NULL;
    if (!at)
        return -1;
    at += strlen(key);
    while (column--)
        strtoll(at, &at, 10);
    return strtoll(at, NULL, 10);
}

bool procfs_is_zombie(int32_t id, bool as_thread)
{
    struct task_stat stat;
    /* A leader that has exited before its workers is in that state too. */
    return procfs_stat(id, id, &stat) && stat.state == 'Z' &&
           (as_thread || procfs_status(id, "Threads", 0) == 1);
}

static void list_numbers(const char *path, id_list *numbers)
{
    numbers->count = 0;
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (isdigit((unsigned char)entry->d_name[0]))
            ARRAY_PUSH(numbers, (int32_t)strtol(entry->d_name, NULL, 10));
    closedir(folder);
}

void procfs_processes(id_list *pids)
{
    list_numbers("/proc", pids);
}

void procfs_threads(int32_t pid, id_list *tids)
{
    AUTO_FREE char *path = mem_printf("/proc/%d/task", pid);
    list_numbers(path, tids);
}

char *procfs_cgroup(int32_t pid)
{
    AUTO_BUFFER struct buffer file = {0};
    file_load(&file, "/proc/%d/cgroup", pid);
    const char *text = buffer_text(&file), *line = strstr(text, "perf_event:/");
    line = line ? line : strstr(text, "0::/");
    const char *path = line ? strchr(line, '/') : "";
    return mem_printf("%.*s", (int)strcspn(path, "\n"), path);
}

char *procfs_mount_point(const char *type, const char *option)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    char *found = NULL, line[4096];
    for (struct mntent mount; mounts && !found && getmntent_r(mounts, &mount, line, sizeof line);)
        if (strcmp(mount.mnt_type, type) == 0 && (!option || hasmntopt(&mount, option)))
            found = mem_strdup(mount.mnt_dir);
    if (mounts)
        endmntent(mounts);
    return found;
}

uint64_t procfs_kernel_address(const char *symbol)
{
    enum { MAX_LINES = 4096 };
    FILE *symbols = fopen("/proc/kallsyms", "re");
    AUTO_FREE char *ending = mem_printf(" %s\n", symbol);
    uint64_t address = 0;
    char line[1024];
    for (int i = 0; symbols && !address && i < MAX_LINES && fgets(line, sizeof line, symbols); i++)
        if (strstr(line, ending))
            address = strtoull(line, NULL, 16);
    if (symbols)
        fclose(symbols);
    return address;
}

static bool read_cpu(const char **text, unsigned long *cpu)
{
    char *end;
    *cpu = strtoul(*text, &end, 10);
    bool valid = end != *text && *cpu < CPU_SETSIZE;
    *text = end + strspn(end, " \n");
    return valid;
}

bool cpus_parse(const char *text, cpu_set_t *cpus)
{
    CPU_ZERO(cpus);
    for (;; text++) {
        unsigned long first, last;
        if (!read_cpu(&text, &first))
            return false;
        last = first;
        if (*text == '-') {
            text++;
            if (!read_cpu(&text, &last) || last < first)
                return false;
        }
        for (; first <= last; first++)
            CPU_SET(first, cpus);
        if (*text != ',')
            return *text == '\0';
    }
}

bool cpus_load(const char *path, cpu_set_t *cpus)
{
    AUTO_BUFFER struct buffer file = {0};
    return file_load(&file, "%s", path) && cpus_parse(buffer_text(&file), cpus);
}
