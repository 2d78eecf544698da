/* One profiling run, or one opened file. The UI, batch mode and the tests all drive this interface,
 * from one thread. The profile changes only inside these calls.
 *
 *   unconfigured --configure--> stopped <--start, stop--> running
 *
 * A file that is still being read counts as running. Any other transition is an error. */
#ifndef STACKTOP_SESSION_H
#define STACKTOP_SESSION_H

#include "stacktop/saver.h"

struct capture_options;

struct session_options {
    const struct capture_options *capture; /* what to sample, unless `input` is set */
    char *const *command;                  /* to launch, or NULL */
    bool keep_command_output;              /* collect what it would write to the terminal */
    bool command_to_stderr;                /* standard output carries a profile */
    const char *input;                     /* a file to open, "-" for standard input, or NULL */
    const char *raw_path;
    const struct saver_options *saving;
    uint64_t duration; /* stop by itself after this long; 0 for never */
    size_t memory;     /* the profile's ceiling in bytes; 0 for the default */
    double budget;     /* percent of one core; 0 for no limit */
};

enum session_state { SESSION_UNCONFIGURED, SESSION_STOPPED, SESSION_RUNNING };
enum session_source { SOURCE_ATTACHED, SOURCE_LAUNCHED, SOURCE_FILE, SOURCE_STREAM };

struct session_status {
    enum session_state state;
    enum session_source source;
    bool ended;         /* the target or the input has; nothing more can come */
    bool output_closed; /* the reader of a streamed output has gone */
    bool awaiting;      /* --name has no match at the moment */
    bool waits;         /* context switches are being measured */
    int exit_status;    /* of a launched command that ended by itself, as a shell gives it; or -1 */
    double progress;    /* through a file, from 0 to 1 */
    const char *failure; /* why the input ended early, or NULL */
};

struct session;

struct session *session_create(void);
/* Ends a launched command that is still running. */
void session_destroy(struct session *session);

/* `options` must outlive the session. */
bool session_configure(struct session *session, const struct session_options *options,
                       struct error *error);
bool session_start(struct session *session, struct error *error);
/* Returns once the rings are drained and the profile, with its statistics, is complete. */
bool session_stop(struct session *session, struct error *error);
/* Moves the profile's origin to now and leaves sampling as it was. To undo it, hand the former
 * origin to session_undo_reset(), which fails if that data has since had to make room. */
bool session_reset(struct session *session, struct error *error);
bool session_undo_reset(struct session *session, uint64_t origin, struct error *error);
/* Starts or stops measuring context switches. */
bool session_measure_waits(struct session *session, bool on, struct error *error);

/* Stops if need be, and writes all that the options ask to have saved. After it the session can
 * only be looked at and destroyed. */
bool session_finish(struct session *session, struct query *baseline, struct error *error);
/* Ends a launched command: TERM to its group, and KILL if that is not enough. */
void session_end_command(struct session *session);

/* Call session_update() when this is readable, and before each refresh. It never waits for long.
 * It returns true when something has happened that should not wait for the next refresh: the first
 * named samples, names that came late, a listing, or a change of status. */
int session_fd(const struct session *session);
bool session_update(struct session *session);

const struct session_status *session_status(const struct session *session);
struct profile *session_profile(const struct session *session);
/* NULL for a profile that came with its names. */
struct namer *session_namer(const struct session *session);
struct saver *session_saver(const struct session *session);
/* The end of what a launched command has written to the terminal: raw, untrusted bytes. */
const char *session_command_output(const struct session *session, size_t *size);

#endif
