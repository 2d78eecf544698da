/* uthash as this project configures it. Include this, never <uthash.h>. */
#ifndef STACKTOP_BASE_TABLE_H
#define STACKTOP_BASE_TABLE_H

#include "stacktop/base/alloc.h"

unsigned table_hash(const void *key, size_t size);

#define uthash_fatal(message) mem_exhausted()
#define HASH_FUNCTION(key, size, hash) ((hash) = table_hash(key, size))
#include <uthash.h>

/* The length of a chain at which a table grows. At uthash's 10, a look-up among tens of thousands
 * of entries follows three or four, and each is a cache miss. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 7U

/* Empties a table whose handle is named `hh`, passing each entry to `release`. */
#define TABLE_FREE(head, release) \
    do { \
        __typeof__(head) entry_ = (head); \
        HASH_CLEAR(hh, head); \
        while (entry_) { \
            __typeof__(head) next_ = entry_->hh.next; \
            release(entry_); \
            entry_ = next_; \
        } \
    } while (0)

#endif
