/* Allocation that ends the program when memory runs out, so callers have no such branch. */
#ifndef STACKTOP_BASE_ALLOC_H
#define STACKTOP_BASE_ALLOC_H

#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define NEVER_NULL __attribute__((returns_nonnull))

/* Zeroed. */
NEVER_NULL void *mem_alloc(size_t count, size_t size);
/* What is added is not zeroed. */
NEVER_NULL void *mem_resize(void *old, size_t count, size_t size);
NEVER_NULL void *mem_copy(const void *bytes, size_t size);
NEVER_NULL char *mem_strdup(const char *text);
NEVER_NULL PRINTF_LIKE(1, 2) char *mem_printf(const char *format, ...);
_Noreturn void mem_exhausted(void);

#define NEW(type) ((type *)mem_alloc(1, sizeof(type)))

static inline void cleanup_free(void *pointer)
{
    free(*(void **)pointer);
}

static inline void cleanup_close(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

#define AUTO_FREE __attribute__((cleanup(cleanup_free)))
#define AUTO_CLOSE __attribute__((cleanup(cleanup_close), unused))

#endif
