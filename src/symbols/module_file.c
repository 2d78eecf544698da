/* Finds the file behind a mapping, and keeps a bounded number of such files open. */
#include "registry.h"
#include "stacktop/base/clock.h"
#include "stacktop/base/file.h"
#include "stacktop/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>

enum { MAX_OPEN_FILES = 512, MAX_DESCRIPTORS_SEARCHED = 1024 };

struct search {
    struct module_file *file;
    const struct mapping_origin *origin;
    enum search_result result; /* the most telling so far */
};

/* Overlayfs and btrfs give stat() other device numbers than a mapping has, and overlayfs may keep
 * a layer's number in the inode's high bits. Their devices have no major number. */
static bool is_same_inode(const struct stat *status, const struct mapping_origin *origin)
{
    if (!major(status->st_dev))
        return (uint32_t)status->st_ino == (uint32_t)origin->inode;
    return status->st_ino == origin->inode &&
           (!origin->major || status->st_dev == makedev(origin->major, origin->minor));
}

/* The kernel and perf.data pad or cut a build id to 20 bytes. */
static bool is_same_build(const struct build_id *id, const struct mapping_origin *origin)
{
    return id->size && memcmp(id->bytes, origin->build_id, origin->build_id_size) == 0;
}

static enum search_result judge(struct module_file *file, const struct mapping_origin *origin,
                                int fd)
{
    if (fd < 0)
        return errno == EACCES ? FILE_DENIED : FILE_GONE;
    bool same_inode = !fstat(fd, &file->status) && is_same_inode(&file->status, origin);
    bool is_elf = elf_open(&file->elf, fd);
    if (origin->build_id_size ? is_same_build(&file->elf.build_id, origin)
                              : same_inode || !origin->inode)
        return is_elf ? FILE_FOUND : FILE_NOT_ELF;
    elf_close(&file->elf);
    return FILE_REPLACED;
}

static bool try_file(struct search *search, int fd)
{
    enum search_result result = judge(search->file, search->origin, fd);
    search->result = MIN(search->result, result);
    return result == FILE_FOUND;
}

/* These links lead to other files too, so a miss says nothing. */
static bool try_link(struct search *search, char *path)
{
    enum search_result result = judge(search->file, search->origin, open_regular(path));
    free(path);
    if (result <= FILE_NOT_ELF)
        search->result = result;
    return result == FILE_FOUND;
}

static bool try_descriptors(struct search *search, int32_t task)
{
    AUTO_FREE char *folder = mem_printf("/proc/%d/fd", task);
    DIR *list = opendir(folder);
    if (!list)
        return false;
    bool found = false;
    struct dirent *entry;
    for (int i = 0; !found && i < MAX_DESCRIPTORS_SEARCHED && (entry = readdir(list)); i++) {
        char target[256] = "";
        if (readlinkat(dirfd(list), entry->d_name, target, sizeof target - 1) > 0 &&
            text_starts_with(target, search->origin->path))
            found = try_link(search, mem_printf("%s/%s", folder, entry->d_name));
    }
    closedir(list);
    return found;
}

/* Only the privileged may follow map_files. Others can still reach a deleted program, and a memfd
 * for as long as it is open. */
static bool try_process(struct search *search)
{
    const struct mapping_origin *origin = search->origin;
    const struct view *view = &search->file->view;
    return try_link(search, mem_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, view->task,
                                       origin->start, origin->start + origin->size)) ||
           try_file(search, view_open(view, NULL, origin->path)) ||
           try_link(search, mem_printf("/proc/%d/exe", view->task)) ||
           try_descriptors(search, view->task);
}

static bool try_views(struct search *search, bool live)
{
    const struct mapping_origin *origin = search->origin;
    struct view *view = &search->file->view;
    if (live && view_init(view, origin->pid) && try_process(search))
        return true;
    view_let_go(view);
    if (live && view_init(view, origin->parent_pid) && view->contained &&
        try_file(search, view_open(view, NULL, origin->path)))
        return true;
    view_let_go(view);
    *view = OWN_VIEW;
    return try_file(search, view_open(view, NULL, origin->path));
}

static struct owner owner_for(const struct module_file *file, bool live)
{
    struct owner owner = owner_of_uid(geteuid());
    if (live && file->origin.pid && !owner_of_process(&owner, file->origin.pid, NULL) &&
        !owner_of_process(&owner, file->origin.parent_pid, NULL) && owner.uid == 0)
        owner = owner_of_uid(file->status.st_uid ? file->status.st_uid : NOBODY);
    /* Whoever owns the file chose the paths in it, so root lends it no rights. */
    return owner.uid == 0 && file->status.st_uid != 0 ? owner_of_uid(file->status.st_uid) : owner;
}

enum search_result module_file_search(struct module_file *file, const struct mapping_origin *origin,
                                      bool live)
{
    *file = (struct module_file){.elf = ELF_CLOSED, .view = OWN_VIEW, .origin = *origin};
    struct search search = {file, origin, FILE_GONE};
    if (!try_views(&search, live))
        return search.result;
    file->pinned = file->status.st_nlink == 0;
    file->owner = owner_for(file, live);
    return FILE_FOUND;
}

void module_file_deinit(struct module_file *file)
{
    elf_close(&file->elf);
    view_let_go(&file->view);
}

static void close_file(struct modules *modules, struct module_file *file)
{
    ARRAY_EACH (open, &modules->open_files)
        if (*open == file)
            *open = modules->open_files.items[--modules->open_files.count];
    cleanup_close(&file->elf.fd);
    file->elf.fd = -1;
    view_let_go(&file->view);
}

static void count_as_open(struct modules *modules, struct module_file *file)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (modules->open_files.count >= MAX(MIN(limit.rlim_cur / 8, MAX_OPEN_FILES), 1)) {
        struct module_file *idlest = modules->open_files.items[0];
        ARRAY_EACH (open, &modules->open_files)
            if ((*open)->pinned != idlest->pinned ? idlest->pinned
                                                  : (*open)->last_use < idlest->last_use)
                idlest = *open;
        close_file(modules, idlest);
    }
    file->last_use = ++modules->uses;
    ARRAY_PUSH(&modules->open_files, file);
}

void module_file_register(struct modules *modules, struct module_file *file)
{
    pthread_mutex_lock(&modules->files_lock);
    count_as_open(modules, file);
    pthread_mutex_unlock(&modules->files_lock);
}

static bool is_unchanged(const struct stat *now, const struct stat *then)
{
    return now->st_dev == then->st_dev && now->st_ino == then->st_ino &&
           now->st_size == then->st_size &&
           memcmp(&now->st_mtim, &then->st_mtim, sizeof now->st_mtim) == 0;
}

/* A file that was written over in place is closed: it no longer holds the code that ran. */
static bool is_held(struct modules *modules, struct module_file *file)
{
    struct stat status;
    if (file->elf.fd >= 0 &&
        (fstat(file->elf.fd, &status) || !is_unchanged(&status, &file->status)))
        close_file(modules, file);
    return file->elf.fd >= 0;
}

bool module_file_is_held(struct module_entry *entry, bool check)
{
    pthread_mutex_lock(&entry->modules->files_lock);
    bool held = check ? is_held(entry->modules, entry->file) : entry->file->elf.fd >= 0;
    pthread_mutex_unlock(&entry->modules->files_lock);
    return held;
}

static void adopt(struct modules *modules, struct module_file *file, struct module_file *found)
{
    bool same_file = is_unchanged(&found->status, &file->status);
    if (!same_file && !(file->elf.build_id.size && found->elf.size == file->elf.size &&
                        build_id_equal(&found->elf.build_id, &file->elf.build_id)))
        return;
    /* A build id can be forged, so a file from elsewhere does not inherit the view. */
    if (!same_file && (found->view.contained || found->status.st_uid != file->status.st_uid))
        file->view = (struct view){.contained = true, .root = -1};
    file->status = found->status;
    file->elf.fd = found->elf.fd;
    found->elf.fd = -1;
    count_as_open(modules, file);
}

static bool hold(struct modules *modules, struct module_file *file)
{
    if (!is_held(modules, file) && clock_now() >= file->next_search) {
        struct module_file found;
        if (module_file_search(&found, &file->origin, modules->live) == FILE_FOUND)
            adopt(modules, file, &found);
        module_file_deinit(&found);
        file->next_search = file->elf.fd < 0 ? clock_now() + SECOND : 0;
    }
    file->last_use = ++modules->uses;
    return file->elf.fd >= 0;
}

void module_file_offer(struct module_entry *entry, struct module_file *found)
{
    pthread_mutex_lock(&entry->modules->files_lock);
    if (!hold(entry->modules, entry->file))
        adopt(entry->modules, entry->file, found);
    entry->file->origin = found->origin;
    entry->file->origin.path = entry->module.path;
    pthread_mutex_unlock(&entry->modules->files_lock);
}

bool module_file_read(struct module_entry *entry, uint64_t offset, void *bytes, size_t size)
{
    struct module_file *file = entry->file;
    pthread_mutex_lock(&entry->modules->files_lock);
    /* Reads come in runs, and a look at the file's state costs half as much as one of them. */
    uint64_t now = clock_now();
    if (file->elf.fd < 0 || now >= file->next_check) {
        hold(entry->modules, file);
        file->next_check = now + MILLISECOND;
    }
    bool read = file->elf.fd >= 0 && file_read_at(file->elf.fd, bytes, size, offset);
    pthread_mutex_unlock(&entry->modules->files_lock);
    return read;
}

int module_file_duplicate(struct module_entry *entry)
{
    pthread_mutex_lock(&entry->modules->files_lock);
    bool held = entry->file && hold(entry->modules, entry->file);
    int fd = held ? fcntl(entry->file->elf.fd, F_DUPFD_CLOEXEC, 0) : -1;
    pthread_mutex_unlock(&entry->modules->files_lock);
    return fd;
}

int module_open_path(struct module_entry *entry, const char *path)
{
    pthread_mutex_lock(&entry->modules->files_lock);
    struct view view = entry->file->view;
    if (view.root >= 0)
        view.root = fcntl(view.root, F_DUPFD_CLOEXEC, 0);
    pthread_mutex_unlock(&entry->modules->files_lock);
    int fd = view_open(&view, &entry->file->owner, path);
    view_let_go(&view);
    return fd;
}

int open_installed_debug_file(const struct build_id *id)
{
    AUTO_FREE char *path = debug_file_path(id);
    return open_regular(path);
}
