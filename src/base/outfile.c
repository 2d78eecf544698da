#include "stacktop/base/outfile.h"

#include "stacktop/base/clock.h"
#include "stacktop/base/file.h"
#include "stacktop/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_LINKS = 16, STREAM_BUFFER = 64 * 1024 };

struct outfile {
    char *path;
    char *temporary; /* its name in `folder` until it is published; NULL if written in place */
    int folder, fd;
    int write_error; /* the first errno: stdio keeps only the fact that there was one */
    FILE *stream;
    char *stream_buffer;
};

/* An id of the user who ran sudo, or -1. */
static unsigned sudo_id(const char *variable)
{
    const char *value = geteuid() == 0 ? getenv(variable) : NULL;
    return value && *value ? (unsigned)strtoul(value, NULL, 10) : (unsigned)-1;
}

static bool is_trusted(const struct stat *status)
{
    return status->st_uid == 0 || status->st_uid == geteuid() ||
           status->st_uid == sudo_id("SUDO_UID");
}

/* Opens a folder one name at a time, so that the owner of each link on the way is seen. */
static int open_folder(int base, const char *path, int *links_left)
{
    AUTO_FREE char *names = mem_strdup(path);
    int folder = openat(base, path[0] == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
    char *rest = names;
    for (char *name; folder >= 0 && (name = strtok_r(NULL, "/", &rest));) {
        AUTO_CLOSE int parent = folder;
        folder = openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        struct stat status;
        if (folder < 0 || fstat(folder, &status) || !S_ISLNK(status.st_mode))
            continue;
        AUTO_CLOSE int link = folder;
        char target[PATH_MAX] = "";
        if (!is_trusted(&status) || --*links_left < 0 ||
            readlinkat(link, "", target, sizeof target - 1) < 0) {
            errno = ELOOP;
            return -1;
        }
        folder = open_folder(parent, target, links_left);
    }
    return folder;
}

static int open_parent(const char *path)
{
    AUTO_FREE char *folder = mem_printf("%.*s", (int)(text_basename(path) - path), path);
    int links_left = MAX_LINKS;
    return open_folder(AT_FDCWD, folder, &links_left);
}

static bool create_temporary(struct outfile *file, mode_t mode, struct error *error)
{
    AUTO_FREE char *name = mem_printf(".stacktop-%d-%" PRIx64, getpid(), clock_now());
    file->fd = openat(file->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file->fd < 0)
        return FAIL_ERRNO(error, "cannot write %s", file->path);
    file->temporary = mem_strdup(name);
    /* EPERM and EINVAL come from file systems on which root gives nothing away. */
    if (fchown(file->fd, sudo_id("SUDO_UID"), sudo_id("SUDO_GID")) && errno != EPERM &&
        errno != EINVAL)
        return FAIL_ERRNO(error, "cannot hand %s to the user who ran sudo", file->path);
    return true;
}

static bool open_descriptor(struct outfile *file, mode_t mode, bool checking, struct error *error)
{
    const char *path = file->path, *name = text_basename(path);
    if (strcmp(path, "-") == 0) {
        file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
        return file->fd >= 0 || FAIL_ERRNO(error, "cannot write to standard output");
    }
    file->folder = open_parent(path);
    if (file->folder < 0 && errno == ELOOP)
        return FAIL(error, "cannot write %s: it leads through another user's link or a loop", path);
    if (file->folder < 0)
        return FAIL_ERRNO(error, "cannot write %s", path);

    struct stat entry, target;
    if (fstatat(file->folder, *name ? name : ".", &entry, AT_SYMLINK_NOFOLLOW))
        return errno == ENOENT ? create_temporary(file, mode, error)
                               : FAIL_ERRNO(error, "cannot write %s", path);
    if (S_ISREG(entry.st_mode)) /* a private file stays private */
        return create_temporary(file, mode & (entry.st_mode | S_IRUSR | S_IWUSR), error);
    if (S_ISDIR(entry.st_mode))
        return FAIL(error, "cannot write %s: it is a folder", path);
    if (!is_trusted(&entry) || fstatat(file->folder, name, &target, 0) ||
        !(S_ISCHR(target.st_mode) || S_ISFIFO(target.st_mode)))
        return FAIL(error, "cannot write %s: it is %s; give the name of a file", path,
                    S_ISLNK(entry.st_mode) ? "a symbolic link" : "a special file");
    if (checking) /* opening and closing a pipe would end its reader */
        return true;
    file->fd = openat(file->folder, name, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    return file->fd >= 0 || FAIL_ERRNO(error, "cannot write %s", path);
}

static struct outfile *create(const char *path, mode_t mode, bool checking, struct error *error)
{
    struct outfile *file = NEW(struct outfile);
    *file = (struct outfile){.path = mem_strdup(path), .folder = -1, .fd = -1};
    if (open_descriptor(file, mode, checking, error))
        return file;
    outfile_discard(file);
    return NULL;
}

bool outfile_check(const char *path, struct error *error)
{
    struct outfile *file = create(path, S_IRUSR | S_IWUSR, true, error);
    bool writable = file != NULL;
    outfile_discard(file);
    return writable;
}

static ssize_t stream_write(void *cookie, const char *bytes, size_t size)
{
    struct outfile *file = cookie;
    if (!file->write_error && !file_write(file->fd, bytes, size))
        file->write_error = errno;
    return file->write_error ? 0 : (ssize_t)size;
}

static int stream_seek(void *cookie, off64_t *offset, int whence)
{
    const struct outfile *file = cookie;
    *offset = lseek(file->fd, *offset, whence);
    return *offset < 0 ? -1 : 0;
}

struct outfile *outfile_open(const char *path, mode_t mode, struct error *error)
{
    struct outfile *file = create(path, mode, false, error);
    if (!file)
        return NULL;
    file->stream =
        fopencookie(file, "w", (cookie_io_functions_t){.write = stream_write, .seek = stream_seek});
    if (!file->stream)
        mem_exhausted();
    file->stream_buffer = mem_resize(NULL, STREAM_BUFFER, 1);
    setvbuf(file->stream, file->stream_buffer, _IOFBF, STREAM_BUFFER);
    __fsetlocking(file->stream, FSETLOCKING_BYCALLER);
    return file;
}

FILE *outfile_stream(struct outfile *file)
{
    return file->stream;
}

int outfile_fd(const struct outfile *file)
{
    return file->fd;
}

bool outfile_publish(struct outfile *file, struct error *error)
{
    fflush(file->stream);
    /* Network file systems report a full disk only when a descriptor is closed. */
    if (!file->write_error && file->temporary &&
        (close(dup(file->fd)) ||
         renameat(file->folder, file->temporary, file->folder, text_basename(file->path))))
        file->write_error = errno;
    if (file->write_error) {
        errno = file->write_error;
        return FAIL_ERRNO(error, "cannot write %s",
                          strcmp(file->path, "-") ? file->path : "to standard output");
    }
    free(file->temporary);
    file->temporary = NULL;
    return true;
}

bool outfile_commit(struct outfile *file, struct error *error)
{
    bool published = outfile_publish(file, error);
    outfile_discard(file);
    return published;
}

void outfile_discard(struct outfile *file)
{
    if (!file)
        return;
    int code = errno;
    if (file->stream)
        fclose(file->stream);
    if (file->temporary)
        unlinkat(file->folder, file->temporary, 0);
    cleanup_close(&file->fd);
    cleanup_close(&file->folder);
    free(file->stream_buffer);
    free(file->temporary);
    free(file->path);
    free(file);
    errno = code;
}

bool outfile_remove(const char *path, struct error *error)
{
    AUTO_CLOSE int folder = open_parent(path);
    return (folder >= 0 && unlinkat(folder, text_basename(path), 0) == 0) || errno == ENOENT ||
           FAIL_ERRNO(error, "cannot remove %s", path);
}
