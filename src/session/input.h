/* A file or stream given to -i. */
#ifndef SESSION_INPUT_H
#define SESSION_INPUT_H

#include "stacktop/formats.h"

struct input {
    int fd;
    const char *name;
    uint64_t size, offset;     /* the size is 0 for a stream */
    struct importer *importer; /* NULL for perf.data */
    bool ended;
};

/* Reads the first bytes to tell the format. A readable `quit_fd` ends the wait for them. */
bool input_open(struct input *input, const char *path, struct profile *profile, int quit_fd,
                struct error *error);
/* Imports one piece. `more` says whether the next can be had without waiting. */
bool input_read(struct input *input, bool *more, struct error *error);
/* Ends the import with what has been read. */
bool input_end(struct input *input, struct error *error);
void input_deinit(struct input *input);

#endif
