/* The conversation between the namer and a helper process. The namer sends a job; the helper may
 * ask for files, which it cannot open itself, and then answers. */
#ifndef SYMBOLS_CHANNEL_H
#define SYMBOLS_CHANNEL_H

#include "stacktop/base/buffer.h"

#include <stdbool.h>

/* A helper is this program, started with HELPER_NAME, a role, and its socket as standard input. */
#define HELPER_NAME "stacktop-names"
#define ROLE_READ "read"
#define ROLE_DISASSEMBLE "disassemble" /* and read */
#define ROLE_DOWNLOAD "download"

/* Text ends in a NUL. A job for a module is its id (u32), its edition (u32), which changes when
 * there is reason to look for debug files again, its path, and pairs of offset (u64) and tag (u32).
 * The answer starts with a problem, a remedy, and whether a debug file might help (u8). */
enum message_type {
    /* For each address: a name or "", and where its function starts (u64). */
    JOB_NAMES,
    /* For each address: a count (u32) of name, file and line (u32), from the outermost inwards. */
    JOB_LINES,
    /* A count (u32) of offset (u64), size (u32), line (u32) and text; the file; the number of its
     * first line (u32); and the lines. */
    JOB_LISTING,
    /* The job is a build id. For each file fetched: its build id's size (u8), that, and its path.
     */
    JOB_DOWNLOAD,

    ASK_MODULE,
    ASK_PATH,  /* a path */
    ASK_BUILD, /* a build id */
    GIVE_FILE, /* with a descriptor, if the file could be opened */
    PROGRESS,  /* percent (u8) */
    ANSWER,
};

enum { MAX_MESSAGE = 64 << 20 };

struct channel {
    int socket;
    /* Unless NULL: asked now and then during a transfer, which fails once it says no. */
    bool (*may_go_on)(void *context);
    void *context;
};

/* `fd` is -1, or a descriptor to pass on. */
bool channel_send(const struct channel *channel, enum message_type type, const void *bytes,
                  size_t size, int fd);
/* With `fd` NULL no descriptor is accepted. */
bool channel_receive(const struct channel *channel, enum message_type *type, struct buffer *body,
                     int *fd);

/* NULL is sent as "". */
void message_add_text(struct buffer *message, const char *text);
void message_start_answer(struct buffer *message, const char *problem, const char *remedy,
                          bool lacks_debug_file);

#endif
