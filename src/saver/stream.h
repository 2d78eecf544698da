/* A recording that grows during the run: an -o file or pipe. Its reader never holds the caller up
 * for long; what a pipe does not take waits in memory, within a limit. */
#ifndef SAVER_STREAM_H
#define SAVER_STREAM_H

#include "stacktop/base/outfile.h"
#include "stacktop/formats.h"

struct stream {
    const char *path;
    struct outfile *file;      /* NULL once it has ended */
    struct recorder *recorder; /* likewise */
    struct buffer backlog;
    size_t sent; /* of the backlog */
    bool is_file;
    bool reader_gone;
    struct error failure; /* empty unless it has ended with one */
};

/* The stream must stay where it is. */
bool stream_open(struct stream *stream, const char *path, struct profile *profile, bool with_args,
                 struct error *error);
/* Records what is new, if `flush`, and sends what can be sent. */
void stream_update(struct stream *stream, bool flush);
/* Waits for a slow reader; for a stalled one only until `quit_fd`, unless that is 0, is readable.
 */
void stream_finish(struct stream *stream, int quit_fd);
void stream_close(struct stream *stream);

#endif
