/* perf.data files: perf's own, and those that --raw writes. Each object is for one thread. */
#ifndef STACKTOP_PERFDATA_H
#define STACKTOP_PERFDATA_H

#include "stacktop/base/error.h"
#include "stacktop/record.h"

enum { PERFDATA_MAGIC_SIZE = 8 };

bool perfdata_recognise(const void *start, size_t size);

/* Where the records go, in time order. `progress` runs from 0 to 1. False stops the reading. */
typedef bool perfdata_visitor(void *context, const struct layouts *layouts,
                              const struct record *record, double progress);

/* Reads the file or pipe form from `fd`, whose magic has been read already, until its end or until
 * `cancel_fd` (or -1) is readable. Damage after the first sample ends it with a RECORD_NOTE. */
bool perfdata_read(int fd, int cancel_fd, perfdata_visitor *visit, void *context,
                   struct error *error);

struct perfdata_writer;

/* The file has mode 0600. `layouts` are those of a live capture and must outlive the writer. */
struct perfdata_writer *perfdata_writer_create(const char *path, const struct layouts *layouts,
                                               struct error *error);
void perfdata_writer_add(struct perfdata_writer *writer, struct cursor record);
/* Adds a sample without the user part of its call chain. */
void perfdata_writer_add_unchained(struct perfdata_writer *writer, struct cursor record,
                                   const struct record_sample *sample);
/* Frees the writer, and keeps the file only if `error` is given and all went well. */
bool perfdata_writer_close(struct perfdata_writer *writer, struct error *error);

#endif
