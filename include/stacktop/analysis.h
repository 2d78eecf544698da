/* From records to a profile, in two halves joined by a queue, so that neither thread ever waits
 * for the other and the profile needs no lock. Live and replayed records take this one path. */
#ifndef STACKTOP_ANALYSIS_H
#define STACKTOP_ANALYSIS_H

#include "stacktop/base/queue.h"
#include "stacktop/loans.h"
#include "stacktop/namer.h"
#include "stacktop/record.h"

/* The unwinding thread's half: follows tasks, unwinds, and times waits. */
struct analysis;

/* `loans` are those of a live capture, or NULL for a file. When the queue is full, a live analysis
 * drops samples and counts them; any other waits. */
struct analysis *analysis_create(struct modules *modules, struct queue *out, struct loans *loans);
/* False once the queue is closed. `progress` is through a file. */
bool analysis_add(struct analysis *analysis, const struct layouts *layouts,
                  const struct record *record, double progress);
/* Whether the last sample needed the user part of the kernel's frame-pointer chain. */
bool analysis_used_chain(const struct analysis *analysis);
/* Sends what is left, then the news that nothing will follow, with the reason if it is a failure.
 */
void analysis_finish(struct analysis *analysis, const char *failure);
void analysis_destroy(struct analysis *analysis);

/* The half of the thread that owns the profile. */
struct ingest;

struct ingest_status {
    bool sampling, finished;
    uint64_t changed_at; /* the time of the last RECORD_SAMPLING */
    enum target_state target;
    double progress;
    char *failure;
};

struct ingest *ingest_create(struct profile *profile, struct namer *namer);
void ingest_destroy(struct ingest *ingest);
void ingest_batch(struct ingest *ingest, const struct buffer *batch);
const struct ingest_status *ingest_status(const struct ingest *ingest);

#endif
