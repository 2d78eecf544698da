/* Finding a module's call-frame information for an address, and serving it to libunwind. */
#ifndef UNWIND_CFI_H
#define UNWIND_CFI_H

#include "stacktop/base/array.h"
#include "stacktop/base/buffer.h"
#include "stacktop/base/cursor.h"
#include "stacktop/module.h"

/* An FDE with its CIE. The cursors last until the next cfi_find(). */
struct cfi_entry {
    uint64_t start, size;
    uint64_t code_alignment, return_column;
    int64_t data_alignment;
    bool signal_frame;
    struct cursor common, own; /* instructions */
};

struct cfi {
    ARRAY(struct cfi_table *) tables; /* for each module, its .eh_frame and its .debug_frame */
    struct buffer cie, fde;
    uint64_t bytes_found; /* in all the entries that cfi_find() has come upon */
};

void cfi_deinit(struct cfi *cfi);
/* If no entry covers the offset, `entry->start` is where the last one before it ends, or 0. */
bool cfi_find(struct cfi *cfi, struct module *module, uint64_t offset, struct cfi_entry *entry);

/* normalise.c: writes an index with one entry, a CIE and an FDE in the one form that libunwind is
 * given. They hold only the state at `offset`, so they are the same wherever that is the same.
 * False if the instructions hold anything that could upset libunwind. */
bool cfi_normalise(const struct cfi_entry *entry, uint64_t offset, struct buffer *out);

#endif
