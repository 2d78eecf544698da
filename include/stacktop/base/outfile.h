/* A file that stacktop saves. It appears whole or not at all, belongs to the user who ran sudo, and
 * is never written through a link that someone else could have planted. The path "-" is standard
 * output; devices and pipes are written in place. */
#ifndef STACKTOP_BASE_OUTFILE_H
#define STACKTOP_BASE_OUTFILE_H

#include "stacktop/base/error.h"

#include <stdio.h>
#include <sys/types.h>

struct outfile;

/* Whether outfile_open() would work now. Leaves nothing behind. */
bool outfile_check(const char *path, struct error *error);
struct outfile *outfile_open(const char *path, mode_t mode, struct error *error);
/* Owned by the outfile. Write errors need no check here: outfile_commit() reports the first. */
FILE *outfile_stream(struct outfile *file);
/* For those who must not block: the descriptor to poll and write, in place of the stream. */
int outfile_fd(const struct outfile *file);
/* For files that grow while others may read them: flushes, and gives the file its real name if it
 * has not got it yet. From then on it stays, whatever happens. */
bool outfile_publish(struct outfile *file, struct error *error);
/* Publishes and frees. */
bool outfile_commit(struct outfile *file, struct error *error);
/* Frees, and removes the file unless it was published. Accepts NULL. */
void outfile_discard(struct outfile *file);
/* Removes a file that was saved earlier, under the same rule for links. */
bool outfile_remove(const char *path, struct error *error);

#endif
