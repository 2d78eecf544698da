#include "view.h"

#include "stacktop/base/array.h"
#include "stacktop/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

enum { MAX_LINKS = 40, MAX_DEPTH = 64, PROC_PATH = 64 };
enum { OVERRIDES = 1 << CAP_DAC_OVERRIDE | 1 << CAP_DAC_READ_SEARCH };

/* Opens a task's root. The same directory looks different from another mount namespace, so the
 * identity covers both. */
static int open_root(const char *task, uint64_t identity[static 3])
{
    char path[PROC_PATH];
    struct stat mounts = {0}, root;
    snprintf(path, sizeof path, "/proc/%s/ns/mnt", task);
    stat(path, &mounts);
    snprintf(path, sizeof path, "/proc/%s/root", task);
    int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && fstat(fd, &root) == 0) {
        identity[0] = mounts.st_ino;
        identity[1] = root.st_dev;
        identity[2] = root.st_ino;
    }
    return fd;
}

static int open_task_root(int32_t task, uint64_t identity[static 3])
{
    char name[16];
    snprintf(name, sizeof name, "%d", task);
    return open_root(name, identity);
}

/* A main thread that has exited before the others has no root any more. */
static void enter_by_any_thread(struct view *view, int32_t pid)
{
    char path[PROC_PATH];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *tasks = opendir(path);
    if (!tasks)
        return;
    for (struct dirent *entry; view->root < 0 && (entry = readdir(tasks));) {
        view->task = (int32_t)strtol(entry->d_name, NULL, 10);
        view->root = open_task_root(view->task, view->root_identity);
    }
    closedir(tasks);
}

bool view_init(struct view *view, int32_t pid)
{
    *view = (struct view){.task = pid};
    view->root = open_task_root(pid, view->root_identity);
    if (view->root < 0 && errno == ENOENT)
        enter_by_any_thread(view, pid);
    if (view->root < 0) {
        *view = OWN_VIEW;
        return false;
    }
    uint64_t ours[3] = {0};
    AUTO_CLOSE int own_root = open_root("thread-self", ours);
    view->contained = own_root < 0 || memcmp(ours, view->root_identity, sizeof ours) != 0;
    if (!view->contained)
        view_let_go(view);
    return true;
}

void view_let_go(struct view *view)
{
    cleanup_close(&view->root);
    view->root = -1;
}

static int root_of(const struct view *view)
{
    if (!view->contained)
        return open("/", O_PATH | O_CLOEXEC);
    if (view->root >= 0)
        return fcntl(view->root, F_DUPFD_CLOEXEC, 0);
    uint64_t identity[3] = {0};
    int root = open_task_root(view->task, identity);
    if (root < 0 || memcmp(identity, view->root_identity, sizeof identity) == 0)
        return root;
    close(root);
    errno = ESRCH;
    return -1;
}

/* Reads the numbers on a line of /proc/PID/status, and returns how many. */
static unsigned status_numbers(const char *status, const char *label, unsigned *numbers,
                               unsigned room)
{
    const char *at = strstr(status, label);
    unsigned count = 0;
    for (at = at ? at + strlen(label) : ""; count < room; count++) {
        char *end;
        at += strspn(at, " \t");
        if (*at < '0' || *at > '9')
            break;
        numbers[count] = (unsigned)strtoul(at, &end, 10);
        at = end;
    }
    return count;
}

bool owner_of_process(struct owner *owner, int32_t pid, int32_t *inner_pid)
{
    enum { FILE_SYSTEM_ID = 3, MAX_NAMESPACES = 33 };
    AUTO_BUFFER struct buffer contents = {0};
    if (!file_load(&contents, "/proc/%d/status", pid))
        return false;
    const char *status = buffer_text(&contents), *capabilities = strstr(status, "\nCapEff:");
    unsigned uids[4], gids[4], pids[MAX_NAMESPACES];
    if (status_numbers(status, "\nUid:", uids, 4) < 4 ||
        status_numbers(status, "\nGid:", gids, 4) < 4 || !capabilities)
        return false;
    *owner = (struct owner){.uid = uids[FILE_SYSTEM_ID], .gid = gids[FILE_SYSTEM_ID]};
    owner->group_count = status_numbers(status, "\nGroups:", owner->groups, VIEW_MAX_GROUPS);
    owner->reads_everything =
        owner->uid == 0 && (strtoull(capabilities + strlen("\nCapEff:"), NULL, 16) & OVERRIDES);
    unsigned depth = status_numbers(status, "\nNSpid:", pids, MAX_NAMESPACES);
    if (inner_pid)
        *inner_pid = depth ? (int32_t)pids[depth - 1] : pid;
    return true;
}

struct owner owner_of_uid(uid_t uid)
{
    return (struct owner){.uid = uid, .gid = NOBODY};
}

/* Turns a handle from O_PATH into a readable descriptor. The files of /proc and /sys pass for
 * regular, but reading them can block or have effects. */
static int reopen(int handle)
{
    struct stat status;
    struct statfs system;
    if (handle < 0 || fstat(handle, &status) || fstatfs(handle, &system))
        return -1;
    if (!S_ISREG(status.st_mode) || !status.st_size || system.f_type == PROC_SUPER_MAGIC ||
        system.f_type == SYSFS_MAGIC) {
        errno = ENOEXEC;
        return -1;
    }
    char path[PROC_PATH];
    snprintf(path, sizeof path, "/proc/thread-self/fd/%d", handle);
    return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC); /* a lease could block the open */
}

int open_regular(const char *path)
{
    AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
    return reopen(handle);
}

/* A path being resolved one name at a time, as openat2() does since Linux 5.6 only. */
struct walk {
    int handles[MAX_DEPTH]; /* from the root down */
    unsigned depth, links;
    char rest[PATH_MAX];
};

static void climb(struct walk *walk, unsigned depth)
{
    while (walk->depth > depth)
        close(walk->handles[--walk->depth]);
}

static bool walk_step(struct walk *walk, bool follow_last)
{
    char *name = walk->rest + strspn(walk->rest, "/"), *rest = strchrnul(name, '/');
    char target[PATH_MAX] = "";
    if (*rest)
        *rest++ = '\0';
    if (strcmp(name, "..") == 0) {
        climb(walk, MAX(walk->depth - 1, 1));
    } else if (*name && strcmp(name, ".") != 0) {
        int handle = openat(walk->handles[walk->depth - 1], name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        if (handle < 0)
            return false;
        walk->handles[walk->depth++] = handle;
        if ((*rest || follow_last) && readlinkat(handle, "", target, sizeof target - 1) > 0) {
            climb(walk, *target == '/' ? 1 : walk->depth - 1);
            walk->links++;
        }
    }
    AUTO_FREE char *next = mem_printf("%s%s%s", target, *target && *rest ? "/" : "", rest);
    errno = ELOOP;
    return walk->depth < MAX_DEPTH && walk->links <= MAX_LINKS &&
           snprintf(walk->rest, sizeof walk->rest, "%s", next) < (int)sizeof walk->rest;
}

/* Takes over `root`. */
static int open_beneath(int root, const char *path, bool follow_last)
{
    struct walk walk = {.handles = {root}, .depth = 1};
    bool found = snprintf(walk.rest, sizeof walk.rest, "%s", path) < (int)sizeof walk.rest;
    while (found && *walk.rest)
        found = walk_step(&walk, follow_last);
    int fd = found ? reopen(walk.handles[walk.depth - 1]) : -1;
    climb(&walk, 0);
    return fd;
}

/* The raw system calls change the calling thread alone, unlike the C library's wrappers. */
static int open_as(const struct owner *owner, int root, const char *path, bool follow_last)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[2] = {0}, lowered[2];
    syscall(SYS_capget, &header, held);
    int group_count = MAX(getgroups(0, NULL), 0);
    AUTO_FREE gid_t *groups = mem_alloc((size_t)group_count, sizeof *groups);
    bool regrouped = getgroups(group_count, groups) == group_count &&
                     syscall(SYS_setgroups, owner->group_count, owner->groups) == 0;
    gid_t gid = (gid_t)setfsgid(owner->gid);
    uid_t uid = (uid_t)setfsuid(owner->uid);
    bool became = (uid_t)setfsuid((uid_t)-1) == owner->uid;
    memcpy(lowered, held, sizeof held);
    lowered[0].effective &= ~(unsigned)OVERRIDES;
    syscall(SYS_capset, &header, lowered);

    int fd = open_beneath(root, path, follow_last), cause = errno;

    setfsuid(uid);
    setfsgid(gid);
    syscall(SYS_capset, &header, held);
    if (regrouped)
        syscall(SYS_setgroups, group_count, groups);
    /* Without the right to become the owner, only what everyone may read is safe. */
    struct stat status;
    if (fd >= 0 && !became && (fstat(fd, &status) || !(status.st_mode & S_IROTH))) {
        close(fd);
        fd = -1;
        cause = EACCES;
    }
    errno = cause;
    return fd;
}

static int open_in_view(const struct view *view, const struct owner *owner, const char *path,
                        bool follow_last)
{
    int root = root_of(view);
    if (root < 0)
        return -1;
    return !owner || owner->reads_everything ? open_beneath(root, path, follow_last)
                                             : open_as(owner, root, path, follow_last);
}

int view_open(const struct view *view, const struct owner *owner, const char *path)
{
    return open_in_view(view, owner, path, true);
}

int view_open_unlinked(const struct view *view, const struct owner *owner, const char *path)
{
    return open_in_view(view, owner, path, false);
}
