/* Growable arrays. A zeroed one is empty; growing moves the items. MIN and MAX come with it. */
#ifndef STACKTOP_BASE_ARRAY_H
#define STACKTOP_BASE_ARRAY_H

#include "stacktop/base/alloc.h"

#include <string.h>
#include <sys/param.h>

#define ARRAY(type) \
    struct { \
        type *items; \
        size_t count, capacity; \
    }

NEVER_NULL void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);
/* Zeroes the items from `count` up to `wanted`. */
NEVER_NULL void *array_extend(void *items, size_t *capacity, size_t count, size_t wanted,
                              size_t item_size);
/* qsort() that accepts an array that was never allocated. */
void array_sort(void *items, size_t count, size_t item_size,
                int (*compare)(const void *, const void *));

static inline NEVER_NULL void *array_reserve(void *items, size_t *capacity, size_t wanted,
                                             size_t item_size)
{
    return items && wanted <= *capacity ? items : array_grow(items, capacity, wanted, item_size);
}

#define ARRAY_ITEM_SIZE(array) sizeof(__typeof__(*(array)->items))

#define ARRAY_RESERVE(array, wanted) \
    ((array)->items = \
         array_reserve((array)->items, &(array)->capacity, wanted, ARRAY_ITEM_SIZE(array)))

/* The value is computed before the array grows, so it may be read from the array itself. */
#define ARRAY_PUSH(array, ...) \
    do { \
        __typeof__(*(array)->items) pushed_ = __VA_ARGS__; \
        ARRAY_RESERVE(array, (array)->count + 1); \
        (array)->items[(array)->count++] = pushed_; \
    } while (0)

/* Sets the count. New items are zeroed. */
#define ARRAY_RESIZE(array, wanted) \
    do { \
        size_t wanted_ = (wanted); \
        (array)->items = array_extend((array)->items, &(array)->capacity, (array)->count, wanted_, \
                                      ARRAY_ITEM_SIZE(array)); \
        (array)->count = wanted_; \
    } while (0)

#define ARRAY_SORT(array, compare) \
    array_sort((array)->items, (array)->count, ARRAY_ITEM_SIZE(array), compare)

#define ARRAY_FREE(array) \
    do { \
        free((array)->items); \
        (array)->items = NULL; \
        (array)->count = (array)->capacity = 0; \
    } while (0)

/* Declares `item` as a pointer to each item in turn. The array must not grow meanwhile. */
#define ARRAY_EACH(item, array) \
    for (__typeof__(*(array)->items) *item = (array)->items; \
         (item) && (item) < (array)->items + (array)->count; (item)++)

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
