/* The table of file formats, behind -o, -i and the export prompt. */
#ifndef STACKTOP_FORMATS_H
#define STACKTOP_FORMATS_H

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
    /* Errors of the stream itself are left for its owner to find. */
    bool (*write)(const struct export_job *job, FILE *out, struct error *error);
};

const struct format *format_table(size_t *count);
/* The errors list what there is. */
const struct format *format_named(const char *name, struct error *error);
const struct format *format_of_path(const char *path, struct error *error);

/* Writes a file whole or not at all. */
bool format_save(const struct format *format, const struct export_job *job, const char *path,
                 struct error *error);

/* The report for tickets and the clipboard; also the "text" entry of the table. */
bool report_write(const struct export_job *job, FILE *out, struct error *error);

/* Reads a recording or folded stacks, told apart by content, into an empty profile, from bytes that
 * come in pieces of any size. The profile can be viewed between pieces. */
struct importer;

struct importer *importer_create(struct profile *profile);
bool importer_feed(struct importer *importer, const void *bytes, size_t size, struct error *error);
/* At the end of the input. What is cut short but usable succeeds and leaves a note. */
bool importer_finish(struct importer *importer, struct error *error);
void importer_destroy(struct importer *importer);

#endif
