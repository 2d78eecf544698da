/* A flat map from one 64-bit number to another, for indexes that are probed once per stack frame.
 * There an entry takes 16 bytes and one cache line, against 72 bytes and a chain with uthash,
 * which serves everything else (table.h). A zeroed map is empty. */
#ifndef STACKTOP_BASE_MAP_H
#define STACKTOP_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

struct map_slot {
    uint64_t key;
    uint64_t value; /* zero marks a free slot, so it cannot be stored */
};

struct map {
    struct map_slot *slots;
    size_t count, capacity;
};

static inline uint64_t map_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static inline uint64_t map_hash(uint64_t key)
{
    __uint128_t product = (__uint128_t)key * 0x9e3779b97f4a7c15U;
    uint64_t mixed = (uint64_t)product ^ (uint64_t)(product >> 64);
    return mixed ^ mixed >> 32;
}

/* The slot that holds `key`, or the free one where it belongs. The map must have slots. */
static inline struct map_slot *map_probe(const struct map *map, uint64_t key)
{
    size_t mask = map->capacity - 1;
    size_t at = map_hash(key) & mask;
    while (map->slots[at].value && map->slots[at].key != key)
        at = (at + 1) & mask;
    return &map->slots[at];
}

/* Zero if absent. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
    return map->slots ? map_probe(map, key)->value : 0;
}

/* Adds or replaces. `value` must not be zero. */
void map_put(struct map *map, uint64_t key, uint64_t value);
void map_remove(struct map *map, uint64_t key);
/* Empties the map and keeps its memory. */
void map_clear(struct map *map);
void map_deinit(struct map *map);

#endif
