#include "stacktop/base/map.h"

#include "stacktop/base/array.h"
#include "stacktop/base/cursor.h"
#include "stacktop/base/table.h"

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = MAX(old.capacity * 2, 16);
    map->slots = mem_alloc(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            *map_probe(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

void map_put(struct map *map, uint64_t key, uint64_t value)
{
    if (map->count * 4 >= map->capacity * 3)
        grow(map);
    struct map_slot *slot = map_probe(map, key);
    map->count += !slot->value;
    *slot = (struct map_slot){key, value};
}

void map_remove(struct map *map, uint64_t key)
{
    if (!map_get(map, key))
        return;
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(map_probe(map, key) - map->slots);
    /* An entry moves back into the hole unless that would put it before its home. */
    for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
        if (((at - map_hash(map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole].value = 0;
    map->count--;
}

void map_clear(struct map *map)
{
    if (map->count)
        memset(map->slots, 0, map->capacity * sizeof *map->slots);
    map->count = 0;
}

void map_deinit(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}

unsigned table_hash(const void *key, size_t size)
{
    struct cursor bytes = cursor_of(key, size);
    uint64_t hash = size;
    while (bytes.left >= 8)
        hash = map_hash(hash ^ cursor_u64(&bytes));
    if (bytes.left)
        hash = map_hash(hash ^ cursor_uint(&bytes, bytes.left));
    return (unsigned)hash;
}
