/* Running without the UI. */
#ifndef CLI_BATCH_H
#define CLI_BATCH_H

#include "stacktop/session.h"

/* A line on standard error, with anything that is not text made harmless. */
PRINTF_LIKE(1, 2) void say(const char *format, ...);

/* Drives a started session until it stops, its reader goes or `quit_fd` is readable. */
void batch_run(struct session *session, int quit_fd, size_t *notes_said);
/* What the saver has to tell. */
void batch_say_messages(struct session *session);
/* The profile's notes from `*said` on. */
void batch_say_notes(const struct profile *profile, size_t *said);

#endif
