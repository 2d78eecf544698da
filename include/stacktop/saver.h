/* Everything that the command line asks to have saved: -o files, the streamed recording, rotation
 * and the flight recorder. The session drives it, on the thread that owns the profile. */
#ifndef STACKTOP_SAVER_H
#define STACKTOP_SAVER_H

#include "stacktop/formats.h"
#include "stacktop/namer.h"

#define SAVER_DEFAULT_AFTER (2 * SECOND)
enum { SAVER_DEFAULT_KEEP = 100 };

struct saver_output {
    const char *path;
    const struct format *format;
};

struct saver_options {
    ARRAY(struct saver_output) outputs;
    bool inlined, with_args;
    enum measure measure;
    bool has_measure; /* it replaces the one that a file opens with */
    /* With one of these, each output's path is a pattern that gets a time stamp. */
    uint64_t rotate;              /* --rotate: nanoseconds a file */
    uint64_t flight;              /* --flight: nanoseconds kept before a trigger */
    uint64_t flight_after;        /* --after: nanoseconds saved after it */
    unsigned keep;                /* --keep: files of each output; 0 for the default */
    double trigger_cpu;           /* --trigger-cpu: percent of one core; 0 for none */
    const char *trigger_function; /* the NAME of --trigger-function NAME:PERCENT, or NULL */
    double trigger_share;         /* its PERCENT, of the target's samples */
    /* Readable once the user has asked to quit, after which a stalled pipe is not waited for. Never
     * read. 0 for none. */
    int quit_fd;
};

/* What a run saves of a range of time. */
struct selection saver_selection(const struct saver_options *options, const struct profile *profile,
                                 uint64_t from, uint64_t to);

struct saver;

/* Whether the options make sense together. */
bool saver_check(const struct saver_options *options, struct error *error);
/* Checks the options and every path. `namer` is NULL for a profile that came with its names. All
 * three arguments must outlive the saver. */
struct saver *saver_create(const struct saver_options *options, struct profile *profile,
                           struct namer *namer, struct error *error);
void saver_destroy(struct saver *saver);

/* Called whenever the profile has moved on, and at least once a second while sampling. False when a
 * stream's reader has gone, which ends a batch run. Failures wait for saver_finish(). */
bool saver_update(struct saver *saver);
/* Called directly before and after every profile_trim(), so that the outputs lose nothing to it. */
void saver_before_trim(struct saver *saver);
void saver_after_trim(struct saver *saver);
/* Samples up to this time are of no more use to the saver; 0 if it needs them all. */
uint64_t saver_done_with(const struct saver *saver);
/* SIGUSR1. */
void saver_trigger(struct saver *saver);
/* The next line to tell the user, such as "saved x.pb.gz: CPU at 180%"; NULL if there is none.
 * Valid until the next call. */
const char *saver_next_message(struct saver *saver);
/* Writes what is left. One failed output does not keep the others from being written. */
bool saver_finish(struct saver *saver, struct query *baseline, struct error *error);

#endif
