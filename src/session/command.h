/* A launched command. It is forked early and held back, so that its first instruction is sampled.
 */
#ifndef SESSION_COMMAND_H
#define SESSION_COMMAND_H

#include "stacktop/base/buffer.h"
#include "stacktop/session.h"

struct command {
    int32_t pid; /* 0 once it has been waited for */
    const char *program;
    bool has_group;
    int gate_fd;   /* until it is let go */
    int exit_fd;   /* readable once it has exited */
    int output_fd; /* -1 unless its terminal output is kept */
    struct buffer output;
    int status; /* as a shell gives it; -1 until it ends by itself */
};

#define COMMAND_NONE ((struct command){.gate_fd = -1, .exit_fd = -1, .output_fd = -1, .status = -1})

bool command_prepare(struct command *command, const struct session_options *options,
                     struct error *error);
/* Lets it exec. If that fails, `status` is 127 or 126. */
bool command_release(struct command *command, struct error *error);
/* Takes in its output. True if it has exited; it stays a zombie, so /proc still has its CPU time.
 */
bool command_poll(struct command *command);
void command_end(struct command *command);
void command_deinit(struct command *command);

#endif
