#include "input.h"

#include "stacktop/perfdata.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

enum { PIECE = 64 << 10 };

static bool failed(struct input *input, struct error *error)
{
    input->ended = true;
    error_prefix(error, "cannot read %s", input->name);
    return false;
}

static bool failed_errno(struct input *input, struct error *error)
{
    input->ended = true;
    return FAIL_ERRNO(error, "cannot read %s", input->name);
}

bool input_open(struct input *input, const char *path, struct profile *profile, int quit_fd,
                struct error *error)
{
    bool standard = strcmp(path, "-") == 0;
    input->name = standard ? "standard input" : path;
    input->fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                         : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    if (input->fd < 0 || fstat(input->fd, &status))
        return failed_errno(input, error);
    if (isatty(input->fd))
        return FAIL(error, "%s is a terminal; pipe a profile into it or name a file", input->name);
    input->size = S_ISREG(status.st_mode) ? (uint64_t)MAX(status.st_size, 1) : 0;

    char start[PERFDATA_MAGIC_SIZE];
    for (ssize_t got = 1; got > 0 && input->offset < sizeof start; input->offset += (uint64_t)got) {
        struct pollfd ready[] = {{input->fd, POLLIN}, {quit_fd ? quit_fd : -1, POLLIN}};
        TEMP_FAILURE_RETRY(poll(ready, COUNT_OF(ready), -1));
        got = ready[0].revents
                  ? read(input->fd, start + input->offset, sizeof start - input->offset)
                  : 0;
        if (got < 0)
            return failed_errno(input, error);
    }
    if (perfdata_recognise(start, input->offset))
        return true;
    input->importer = importer_create(profile);
    return importer_feed(input->importer, start, input->offset, error) || failed(input, error);
}

bool input_read(struct input *input, bool *more, struct error *error)
{
    *more = poll(&(struct pollfd){input->fd, POLLIN}, 1, 0) > 0;
    if (!*more)
        return true;
    char piece[PIECE];
    ssize_t got = TEMP_FAILURE_RETRY(read(input->fd, piece, sizeof piece));
    *more = got > 0;
    if (got <= 0)
        return got == 0 ? input_end(input, error) : failed_errno(input, error);
    input->offset += (uint64_t)got;
    return importer_feed(input->importer, piece, (size_t)got, error) || failed(input, error);
}

bool input_end(struct input *input, struct error *error)
{
    input->ended = true;
    return importer_finish(input->importer, error) || failed(input, error);
}

void input_deinit(struct input *input)
{
    if (input->importer)
        importer_destroy(input->importer);
    cleanup_close(&input->fd);
}
