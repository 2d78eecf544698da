/* Spares a system call for most of the many small reads that a search in a file makes. Files are
 * not mapped, since their owner can truncate them. A cache starts zeroed but for its count. */
#ifndef SYMBOLS_PAGE_CACHE_H
#define SYMBOLS_PAGE_CACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct page_cache {
    size_t page_count; /* a power of two */
    struct page_label *labels;
    uint8_t *pages;
};

struct paged_file {
    bool (*read)(void *context, uint64_t offset, void *bytes, size_t size);
    void *context; /* also tells one file from another */
    uint64_t size;
};

void page_cache_deinit(struct page_cache *cache);
bool page_cache_read(struct page_cache *cache, const struct paged_file *file, uint64_t offset,
                     void *bytes, size_t size);

#endif
