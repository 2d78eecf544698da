#include "stacktop/tally.h"

#include "stacktop/base/map.h"

void tally_add(struct tally *tally, const struct sample *sample)
{
    uint32_t kind = (uint32_t)(sample->event << 8 | sample->stop << 4 | sample->state);
    const uint64_t key[2] = {map_pair(sample->stack, sample->thread),
                             map_pair(tally->by_cpu ? sample->cpu : 0, kind)};
    struct tally_entry *entry;
    HASH_FIND(hh, tally->entries, key, sizeof key, entry);
    if (entry) {
        entry->sample.time = sample->time;
        entry->sample.weight += sample->weight;
        entry->sample.count += MIN(sample->count, UINT32_MAX - entry->sample.count);
        return;
    }
    entry = NEW(struct tally_entry);
    entry->sample = *sample;
    entry->sample.has_detail = false;
    memcpy(entry->key, key, sizeof key);
    HASH_ADD(hh, tally->entries, key, sizeof key, entry);
}

void tally_deinit(struct tally *tally)
{
    TABLE_FREE(tally->entries, free);
}
