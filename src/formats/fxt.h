/* The records of the Fuchsia trace format: little-endian 64-bit words behind a header word. */
#ifndef FORMATS_FXT_H
#define FORMATS_FXT_H

#include "stacktop/base/buffer.h"
#include "stacktop/base/map.h"

#include <stdio.h>

enum fxt_record {
    FXT_INIT = 1,
    FXT_STRING = 2,
    FXT_THREAD = 3,
    FXT_EVENT = 4,
    FXT_OBJECT = 7,
    FXT_SCHEDULING = 8,
    FXT_PROFILER = 10,
};

enum fxt_argument { FXT_INT32 = 1, FXT_UINT64 = 4, FXT_TEXT = 6, FXT_KOID = 8 };

enum {
    FXT_CURRENT_THREAD = 1, /* the one entry of the thread table in use: see fxt_set_thread() */
    FXT_MAX_ARGUMENTS = 15,
};

/* Zeroed but for `out`, it is ready. One record is open at a time. */
struct fxt {
    FILE *out;
    struct buffer bytes;
    size_t record;      /* where the open one starts */
    struct map strings; /* by address */
};

void fxt_start(struct fxt *fxt);
/* Writes what is left and frees. */
void fxt_finish(struct fxt *fxt);

/* `fields` are the header's bits from 16 up. */
void fxt_begin(struct fxt *fxt, enum fxt_record type, uint64_t fields);
void fxt_end(struct fxt *fxt);

static inline void fxt_word(struct fxt *fxt, uint64_t word)
{
    buffer_add(&fxt->bytes, &word, sizeof word);
}

/* Pads them to whole words. */
void fxt_bytes(struct fxt *fxt, const void *bytes, size_t size);
/* How much of a text fits into `limit` bytes without cutting a character. */
size_t fxt_fit(const char *text, size_t limit);

/* These two go between records. A text is known by its address, so it must last. The result is the
 * two references as an event's header has them, and is good for the next record. */
uint64_t fxt_names(struct fxt *fxt, const char *category, const char *name);
void fxt_set_thread(struct fxt *fxt, uint64_t pid, uint64_t tid);

/* Within a record. */
void fxt_number_argument(struct fxt *fxt, enum fxt_argument type, const char *name, uint64_t value);
void fxt_text_argument(struct fxt *fxt, const char *name, const char *value);

#endif
