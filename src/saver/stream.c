#include "stream.h"

#include "stacktop/base/file.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>

enum { MAX_BACKLOG = 64 << 20 };
#define UPDATE_PATIENCE (10 * MILLISECOND)
#define STALL (2 * SECOND)

bool stream_open(struct stream *stream, const char *path, struct profile *profile, bool with_args,
                 struct error *error)
{
    *stream = (struct stream){.path = strcmp(path, "-") ? path : "standard output",
                              .file = outfile_open(path, 0666, error)};
    if (!stream->file)
        return false;
    struct stat status;
    stream->is_file = fstat(outfile_fd(stream->file), &status) == 0 && S_ISREG(status.st_mode);
    stream->recorder = recorder_create(profile, with_args, &stream->backlog);
    return true;
}

void stream_close(struct stream *stream)
{
    recorder_destroy(stream->recorder);
    outfile_discard(stream->file);
    buffer_deinit(&stream->backlog);
    stream->recorder = NULL;
    stream->file = NULL;
    stream->sent = 0;
}

static size_t unsent(const struct stream *stream)
{
    return stream->backlog.size - stream->sent;
}

/* After errno. A reader that leaves has had all that it wanted, so that is no failure. */
static void end_on_error(struct stream *stream)
{
    stream->reader_gone = errno == EPIPE || errno == ECONNRESET;
    if (!stream->reader_gone)
        error_set_errno(&stream->failure, "cannot write to %s", stream->path);
    stream_close(stream);
}

static void give_up(struct stream *stream)
{
    error_set(&stream->failure, "the reader of %s has stalled, so the recording is cut short",
              stream->path);
    stream->reader_gone = true;
    stream_close(stream);
}

/* Sends until all is sent or the deadline has passed. True if it sent anything. */
static bool send_until(struct stream *stream, uint64_t deadline)
{
    bool moved = false;
    while (stream->file && unsent(stream)) {
        struct pollfd room = {.fd = outfile_fd(stream->file), .events = POLLOUT};
        if (poll(&room, 1, clock_timeout(deadline)) <= 0)
            break;
        /* A pipe that polls as writable takes PIPE_BUF bytes without blocking. */
        size_t size = stream->is_file ? unsent(stream) : MIN(unsent(stream), PIPE_BUF);
        if (!file_write(room.fd, stream->backlog.bytes + stream->sent, size)) {
            end_on_error(stream);
            break;
        }
        stream->sent += size;
        moved = true;
    }
    if (stream->sent >= unsent(stream)) {
        buffer_consume(&stream->backlog, stream->sent);
        stream->sent = 0;
    }
    return moved;
}

static void publish(struct stream *stream)
{
    if (stream->file && !outfile_publish(stream->file, &stream->failure))
        stream_close(stream);
}

void stream_update(struct stream *stream, bool flush)
{
    if (!stream->file)
        return;
    if (flush)
        recorder_flush(stream->recorder);
    /* A reader that is already behind is not waited for. */
    bool behind = !send_until(stream, 0) && unsent(stream);
    if (!behind)
        send_until(stream, clock_now() + UPDATE_PATIENCE);
    while (unsent(stream) > MAX_BACKLOG)
        if (!send_until(stream, clock_now() + STALL) && stream->file)
            give_up(stream);
    publish(stream);
}

void stream_finish(struct stream *stream, int quit_fd)
{
    if (!stream->file)
        return;
    recorder_finish(stream->recorder);
    while (unsent(stream)) {
        struct pollfd quit = {.fd = quit_fd ? quit_fd : -1, .events = POLLIN};
        if (!send_until(stream, clock_now() + STALL) && stream->file && poll(&quit, 1, 0) > 0)
            give_up(stream);
    }
    publish(stream);
    stream_close(stream);
}
