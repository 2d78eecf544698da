/* The table of file formats, behind -o, -i and the export prompt. */
#ifndef STACKTOP_FORMATS_H
#define STACKTOP_FORMATS_H

#include "stacktop/base/buffer.h"
#include "stacktop/base/error.h"
#include "stacktop/query.h"

#include <stdio.h>

struct export_job {
    struct query *query;    /* what to write; up to date */
    struct query *baseline; /* what to compare it with, or NULL; it may be of another profile */
    bool with_args;
};

struct format {
    const char *name;   /* for --format */
    const char *suffix; /* with its dot */
    const char *summary;
    bool binary;      /* refused on a terminal */
    bool wants_lines; /* has room for source lines */
    bool wants_order; /* shows the samples one by one, not just their sums */
    bool streamed;    /* as an -o file it grows during the run: see struct recorder */
    /* Errors of the stream itself are left for its owner to find. */
    bool (*write)(const struct export_job *job, FILE *out, struct error *error);
};

const struct format *format_table(size_t *count);
/* The errors list what there is. Letter case does not matter. The path "-" is a recording. */
const struct format *format_named(const char *name, struct error *error);
const struct format *format_of_path(const char *path, struct error *error);

bool format_write(const struct format *format, const struct export_job *job, FILE *out,
                  struct error *error);
/* Writes a file whole or not at all. */
bool format_save(const struct format *format, const struct export_job *job, const char *path,
                 struct error *error);

/* The report for tickets and the clipboard; also the "text" entry of the table. */
bool report_write(const struct export_job *job, FILE *out, struct error *error);

/* Turns a growing profile into a recording, whose bytes it appends to `out`. */
struct recorder;

struct recorder *recorder_create(struct profile *profile, bool with_args, struct buffer *out);
/* Records what is new or has changed. The bytes so far then open as a recording. */
void recorder_flush(struct recorder *recorder);
/* Follows every profile_trim(), which in turn must follow recorder_flush() directly. */
void recorder_after_trim(struct recorder *recorder);
/* Flushes for the last time and marks the recording as complete. */
void recorder_finish(struct recorder *recorder);
void recorder_destroy(struct recorder *recorder);

/* Reads a recording or folded stacks, told apart by content, into an empty profile, from bytes that
 * come in pieces of any size. The profile can be viewed and trimmed between pieces. */
struct importer;

struct importer *importer_create(struct profile *profile);
/* Before the first piece: keep only the sums of a recording's samples later than `from`, so that
 * its length costs no memory. They enter the profile at importer_finish(). */
void importer_keep_sums(struct importer *importer, uint64_t from);
/* After a failure the profile holds what came before it, and the importer takes nothing more. */
bool importer_feed(struct importer *importer, const void *bytes, size_t size, struct error *error);
/* At the end of the input. What is cut short but usable succeeds and leaves a note. */
bool importer_finish(struct importer *importer, struct error *error);
void importer_destroy(struct importer *importer);

#endif
