/* The `write` functions of the format table. */
#ifndef FORMATS_WRITERS_H
#define FORMATS_WRITERS_H

#include "stacktop/formats.h"

bool folded_write(const struct export_job *job, FILE *out, struct error *error);
bool pprof_write(const struct export_job *job, FILE *out, struct error *error);
bool speedscope_write(const struct export_job *job, FILE *out, struct error *error);
bool chrome_write(const struct export_job *job, FILE *out, struct error *error);
bool fuchsia_write(const struct export_job *job, FILE *out, struct error *error);
bool svg_write(const struct export_job *job, FILE *out, struct error *error);
bool html_write(const struct export_job *job, FILE *out, struct error *error);
bool recording_write(const struct export_job *job, FILE *out, struct error *error);

#endif
