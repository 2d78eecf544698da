#include "stacktop/base/array.h"

#include <stdarg.h>
#include <stdio.h>

void mem_exhausted(void)
{
    fputs("stacktop: out of memory\n", stderr);
    abort();
}

static void *checked(void *memory)
{
    if (!memory)
        mem_exhausted();
    return memory;
}

void *mem_alloc(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *mem_resize(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, MAX(count, 1), MAX(size, 1)));
}

void *mem_copy(const void *bytes, size_t size)
{
    void *copy = mem_resize(NULL, size, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *mem_strdup(const char *text)
{
    return checked(strdup(text));
}

char *mem_printf(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text;
    int length = vasprintf(&text, format, args);
    va_end(args);
    return checked(length < 0 ? NULL : text);
}

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    *capacity = MAX(wanted, *capacity + *capacity / 2 + 4);
    return mem_resize(items, *capacity, item_size);
}

void *array_extend(void *items, size_t *capacity, size_t count, size_t wanted, size_t item_size)
{
    char *bytes = array_reserve(items, capacity, wanted, item_size);
    if (wanted > count)
        memset(bytes + count * item_size, 0, (wanted - count) * item_size);
    return bytes;
}

void array_sort(void *items, size_t count, size_t item_size,
                int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, item_size, compare);
}
