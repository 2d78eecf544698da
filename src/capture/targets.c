/* Deciding which tasks the options mean. */
#include "targets.h"

#include "stacktop/base/clock.h"
#include "stacktop/base/file.h"
#include "stacktop/base/text.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>

static bool find_user(struct targets *targets, const char *user, struct error *error)
{
    char *end;
    targets->user = strtoll(user, &end, 10);
    if (end != user && !*end && targets->user >= 0)
        return true;
    const struct passwd *entry = getpwnam(user);
    if (!entry)
        return FAIL(error, "there is no user '%s'", user);
    targets->user = entry->pw_uid;
    return true;
}

static bool find_cgroup(struct targets *targets, const char *given, struct error *error)
{
    AUTO_FREE char *root = procfs_mount_point("cgroup", "perf_event");
    root = root ? root : procfs_mount_point("cgroup2", NULL);
    if (!root)
        return FAIL(error, "no cgroup file system is mounted");
    AUTO_FREE char *below_root = mem_printf("%s/%s", root, given);
    AUTO_FREE char *path = realpath(text_starts_with(given, root) ? given : below_root, NULL);
    targets->cgroup_fd = path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (targets->cgroup_fd < 0 || !text_starts_with(path, root))
        return FAIL(error, "there is no cgroup %s under %s", given, root);
    targets->cgroup = mem_printf("%s/", path + strlen(root));
    return true;
}

bool targets_init(struct targets *targets, const struct capture_options *options, int32_t launched,
                  const struct rights *rights, struct error *error)
{
    bool listed = launched || options->pids.count || options->tids.count;
    *targets = (struct targets){
        .options = options,
        .launched = launched,
        .listed = listed,
        .cpu_wide = !listed && rights->cpu_wide,
        .own_only = !listed && !rights->cpu_wide,
        .user = -1,
        .cgroup_fd = -1,
    };
    if (options->user && !find_user(targets, options->user, error))
        return false;
    if (targets->own_only && options->user && targets->user != geteuid())
        return FAIL(error, "only root may profile another user's processes; run with sudo");
    return !options->cgroup || find_cgroup(targets, options->cgroup, error);
}

void targets_deinit(struct targets *targets)
{
    TABLE_FREE(targets->members, free);
    TABLE_FREE(targets->families, free);
    cleanup_close(&targets->cgroup_fd);
    free(targets->cgroup);
}

static void name_listed(const id_list *ids, const char *kind, struct buffer *name)
{
    struct task_stat stat = {.name = "?"};
    for (size_t i = 0; i < ids->count && !procfs_stat(ids->items[i], ids->items[i], &stat);)
        i++;
    buffer_printf(name, "%s%s", kind, stat.name);
}

char *targets_name(const struct targets *targets, const char *program)
{
    const struct capture_options *options = targets->options;
    bool threads = options->tids.count > 0;
    struct buffer name = {0};
    if (options->name || targets->launched)
        buffer_add_text(&name, options->name ? options->name : text_basename(program));
    else if (targets->listed)
        name_listed(threads ? &options->tids : &options->pids, threads ? "thread " : "", &name);
    else if (options->cgroup)
        buffer_printf(&name, "cgroup %s", options->cgroup);
    else if (options->user)
        buffer_printf(&name, "user %s", options->user);
    else
        buffer_add_text(&name, targets->own_only ? "your own processes" : "whole machine");
    if (options->cpus)
        buffer_printf(&name, " on CPU %s", options->cpus);
    return buffer_text(&name);
}

bool targets_follow_children(const struct targets *targets)
{
    return !targets->options->no_children && !targets->options->tids.count;
}

bool targets_cover_children(const struct targets *targets)
{
    const struct capture_options *options = targets->options;
    return targets_follow_children(targets) && !options->name && !options->cgroup &&
           !(options->user && targets->listed);
}

static bool contains(const id_list *ids, int32_t id)
{
    ARRAY_EACH (item, ids)
        if (*item == id)
            return true;
    return false;
}

bool targets_want_thread(const struct targets *targets, int32_t tid)
{
    return !targets->options->tids.count || contains(&targets->options->tids, tid);
}

/* Whether a process meets the options other than pids and tids. */
static bool matches(const struct targets *targets, int32_t pid)
{
    const char *name = targets->options->name;
    AUTO_BUFFER struct buffer file = {0};
    /* The kernel keeps only the start of a long name. */
    AUTO_FREE char *line = name ? mem_printf("%.*s\n", TASK_NAME_SIZE - 1, name) : NULL;
    if (line && !(file_load(&file, "/proc/%d/comm", pid) && strcmp(buffer_text(&file), line) == 0))
        return false;
    if (targets->user >= 0 && procfs_status(pid, "Uid", 1) != targets->user)
        return false;
    if (!targets->cgroup || targets->cpu_wide) /* then the kernel has seen to it */
        return true;
    AUTO_FREE char *cgroup = procfs_cgroup(pid);
    AUTO_FREE char *folder = mem_printf("%s/", cgroup);
    return text_starts_with(folder, targets->cgroup);
}

bool targets_admit(const struct targets *targets, struct family *family, uint64_t time)
{
    const struct capture_options *options = targets->options;
    if (family->refused || (targets->listed && !family->in_tree))
        return false;
    if (!options->name && !options->user && !(options->cgroup && !targets->cpu_wide))
        return true;
    /* No record tells of a new user or cgroup, so a verdict is good for a second. */
    if (family->judged_at && time < family->judged_at + SECOND)
        return family->admitted;
    family->judged_at = time;
    struct task_stat stat;
    if (matches(targets, family->pid))
        family->admitted = true;
    else if (procfs_stat(family->pid, 0, &stat))
        family->admitted = false;
    return family->admitted; /* of a process that has gone, what its records said */
}

static bool is_mine(int32_t pid)
{
    AUTO_FREE char *path = mem_printf("/proc/%d/task", pid);
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == geteuid();
}

/* Maps each process to its parent plus one. stacktop's own children are left out unless asked for.
 */
static void read_parents(const struct targets *targets, const id_list *pids, struct map *parents)
{
    ARRAY_EACH (pid, pids) {
        struct task_stat stat;
        if (*pid != getpid() && procfs_stat(*pid, 0, &stat) && stat.state != 'X' &&
            (stat.parent != getpid() || *pid == targets->launched ||
             contains(&targets->options->pids, *pid)))
            map_put(parents, (uint32_t)*pid, (uint32_t)stat.parent + 1);
    }
}

static bool is_listed(const struct targets *targets, const struct map *parents, int32_t pid)
{
    const struct capture_options *options = targets->options;
    if (!targets->launched && !options->pids.count)
        return true; /* the tids decide */
    for (size_t steps = 0; map_get(parents, (uint32_t)pid) && steps <= parents->count; steps++) {
        const struct family *family = targets_family(targets, pid);
        if (pid == targets->launched || contains(&options->pids, pid) ||
            (family && family->in_tree && family->alive))
            return true;
        if (options->no_children)
            break;
        pid = (int32_t)map_get(parents, (uint32_t)pid) - 1;
    }
    return false;
}

static void find_processes(const struct targets *targets, id_list *pids)
{
    id_list all = {0};
    procfs_processes(&all);
    ARRAY_EACH (pid, &all)
        if (targets->listed || targets->cpu_wide ||
            (!targets_family(targets, *pid) && is_mine(*pid) && matches(targets, *pid)))
            ARRAY_PUSH(pids, *pid);
    free(all.items);

    struct map parents = {0};
    read_parents(targets, pids, &parents);
    size_t kept = 0;
    ARRAY_EACH (pid, pids)
        if (map_get(&parents, (uint32_t)*pid) &&
            (!targets->listed || is_listed(targets, &parents, *pid)))
            pids->items[kept++] = *pid;
    pids->count = kept;
    map_deinit(&parents);
}

void targets_discover(struct targets *targets, id_list *found)
{
    id_list pids = {0}, tids = {0};
    find_processes(targets, &pids);
    found->count = 0;
    ARRAY_EACH (pid, &pids) {
        procfs_threads(*pid, &tids);
        bool wanted = false;
        ARRAY_EACH (tid, &tids)
            wanted = wanted || targets_want_thread(targets, *tid);
        ARRAY_EACH (tid, &tids) {
            if (!wanted || targets_find(targets, *tid))
                continue;
            targets_add(targets, *pid, *tid, true);
            ARRAY_PUSH(found, *tid);
        }
    }
    free(pids.items);
    free(tids.items);
}
