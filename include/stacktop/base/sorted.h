/* Arrays of structures that start with a 64-bit address and are sorted by it. */
#ifndef STACKTOP_BASE_SORTED_H
#define STACKTOP_BASE_SORTED_H

#include "stacktop/base/array.h"

#include <stdint.h>

static inline uint64_t address_of_item(const void *item)
{
    uint64_t address;
    memcpy(&address, item, sizeof address);
    return address;
}

static inline int compare_addresses(const void *a, const void *b)
{
    return COMPARE(address_of_item(a), address_of_item(b));
}

static inline size_t count_up_to(const void *items, size_t count, size_t item_size,
                                 uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (address_of_item((const char *)items + middle * item_size) <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* How many items start at or below the address. */
#define COUNT_UP_TO(array, address) \
    count_up_to((array)->items, (array)->count, ARRAY_ITEM_SIZE(array), address)

#endif
