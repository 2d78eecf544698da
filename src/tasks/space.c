/* Address spaces. The kernel reports no unmapping, so a mapping lasts until another covers it. */
#include "stacktop/tasks.h"

/* The first mapping that ends above `address`. */
static size_t first_above(const struct address_space *space, uint64_t address)
{
    size_t low = 0, high = space->mappings.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (space->mappings.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct mapping *space_find(const struct address_space *space, uint64_t address)
{
    size_t at = space ? first_above(space, address) : 0;
    if (!space || at == space->mappings.count || address < space->mappings.items[at].start)
        return NULL;
    return &space->mappings.items[at];
}

struct address_space *space_share(struct address_space *space)
{
    if (space)
        space->users++;
    return space;
}

void space_release(struct address_space *space)
{
    if (!space || --space->users)
        return;
    free(space->mappings.items);
    free(space);
}

static struct address_space *unshare_space(struct address_space *space)
{
    if (space && space->users == 1)
        return space;
    struct address_space *own = NEW(struct address_space);
    own->users = 1;
    if (space)
        ARRAY_EACH (mapping, &space->mappings)
            ARRAY_PUSH(&own->mappings, *mapping);
    space_release(space);
    return own;
}

void space_map(struct address_space **shared, const struct mapping *mapping)
{
    if (mapping->end <= mapping->start)
        return;
    struct address_space *space = *shared = unshare_space(*shared);
    size_t count = space->mappings.count, first = first_above(space, mapping->start), after = first;
    struct mapping *all = ARRAY_RESERVE(&space->mappings, count + 2);
    while (after < count && all[after].start < mapping->end)
        after++;

    /* What is left of the first and the last that it overlaps stays, on either side. */
    struct mapping pieces[3];
    size_t used = 0;
    if (first < after && all[first].start < mapping->start) {
        pieces[used] = all[first];
        pieces[used++].end = mapping->start;
    }
    pieces[used++] = *mapping;
    if (first < after && all[after - 1].end > mapping->end) {
        pieces[used] = all[after - 1];
        pieces[used++].start = mapping->end;
    }
    memmove(all + first + used, all + after, (count - after) * sizeof *all);
    memcpy(all + first, pieces, used * sizeof *all);
    space->mappings.count = count - (after - first) + used;
}
