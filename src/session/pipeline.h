/* The unwinding thread, fed by a live capture or by a perf.data file, and the way from it into the
 * profile. */
#ifndef SESSION_PIPELINE_H
#define SESSION_PIPELINE_H

#include "stacktop/analysis.h"
#include "stacktop/capture.h"
#include "stacktop/perfdata.h"

#include <pthread.h>

struct pipeline {
    struct modules *modules;
    struct namer *namer;
    struct ingest *ingest;
    struct queue *records, *messages;
    struct buffer batch;
    pthread_t thread;
    bool has_thread;
    int cancel_fd;

    /* The thread's, while it runs. */
    struct analysis *analysis;
    const struct layouts *layouts; /* of a capture */
    struct perfdata_writer *raw;
    bool raw_with_args;
    int file_fd;
};

/* `loans` are those of a live capture, or NULL for a file. */
struct pipeline *pipeline_create(struct profile *profile, struct loans *loans);
/* Reads what a capture sends to `records`. `raw_path` may be NULL. */
bool pipeline_run_live(struct pipeline *pipeline, const struct layouts *layouts,
                       const char *raw_path, bool with_args, struct error *error);
bool pipeline_run_file(struct pipeline *pipeline, int fd, struct error *error);
/* Takes what has come into the profile, but returns once `deadline` has passed. */
void pipeline_pump(struct pipeline *pipeline, uint64_t deadline);
/* Waits for the next batch and takes it in. */
void pipeline_await(struct pipeline *pipeline);
/* Ends the thread, once a live capture has stopped, and takes in all that it sent. Completes
 * the raw file if `error` is given. */
bool pipeline_finish(struct pipeline *pipeline, struct error *error);
void pipeline_destroy(struct pipeline *pipeline);

#endif
