#include "page_cache.h"

#include "stacktop/base/array.h"
#include "stacktop/base/map.h"

enum { PAGE = 512 };

struct page_label {
    const void *file;
    uint64_t number;
};

void page_cache_deinit(struct page_cache *cache)
{
    free(cache->labels);
    free(cache->pages);
}

static const uint8_t *load_page(const struct page_cache *cache, const struct paged_file *file,
                                uint64_t number)
{
    size_t slot = (map_hash((uintptr_t)file->context) + number) & (cache->page_count - 1);
    struct page_label *label = &cache->labels[slot];
    uint8_t *page = cache->pages + slot * PAGE;
    if (label->file != file->context || label->number != number) {
        size_t size = MIN(PAGE, file->size - number * PAGE);
        bool read = file->read(file->context, number * PAGE, page, size);
        *label = (struct page_label){read ? file->context : NULL, number};
    }
    return label->file ? page : NULL;
}

bool page_cache_read(struct page_cache *cache, const struct paged_file *file, uint64_t offset,
                     void *bytes, size_t size)
{
    if (offset > file->size || size > file->size - offset)
        return false;
    if (size > PAGE)
        return file->read(file->context, offset, bytes, size);
    if (!cache->pages) {
        cache->labels = mem_alloc(cache->page_count, sizeof *cache->labels);
        cache->pages = mem_resize(NULL, cache->page_count, PAGE);
    }
    while (size) {
        const uint8_t *page = load_page(cache, file, offset / PAGE);
        if (!page)
            return false;
        size_t piece = MIN(size, PAGE - offset % PAGE);
        bytes = mempcpy(bytes, page + offset % PAGE, piece);
        offset += piece;
        size -= piece;
    }
    return true;
}
