/* The sample log, and the periods during which it was written. */
#include "index.h"

void profile_append(struct profile *profile, const struct sample *sample)
{
    size_t index = profile->sample_count;
    if (index % PROFILE_CHUNK_SAMPLES == 0)
        ARRAY_PUSH(&profile->chunks, mem_resize(NULL, PROFILE_CHUNK_SAMPLES, sizeof *sample));
    struct sample *slot =
        &profile->chunks.items[index / PROFILE_CHUNK_SAMPLES][index % PROFILE_CHUNK_SAMPLES];
    *slot = *sample;
    slot->has_detail = false;
    if (index)
        slot->time = MAX(slot->time, profile_sample(profile, index - 1)->time);
    profile->sample_count++;
}

void profile_attach(struct profile *profile, const char *arguments,
                    const struct profile_branch *branches, size_t branch_count)
{
    size_t index = profile->sample_count - 1, branch_bytes = branch_count * sizeof *branches;
    profile->chunks.items[index / PROFILE_CHUNK_SAMPLES][index % PROFILE_CHUNK_SAMPLES].has_detail =
        true;
    ARRAY_PUSH(&profile->details,
               {
                   .sample = index,
                   .arguments = arguments ? mem_strdup(arguments) : NULL,
                   .branches = branch_count ? mem_copy(branches, branch_bytes) : NULL,
                   .branch_count = (uint32_t)branch_count,
               });
    profile->index->detail_bytes +=
        sizeof(struct profile_detail) + branch_bytes + (arguments ? strlen(arguments) : 0);
}

static int compare_detail(const void *index, const void *detail)
{
    return COMPARE(*(const size_t *)index, ((const struct profile_detail *)detail)->sample);
}

const struct profile_detail *profile_detail(const struct profile *profile, size_t sample)
{
    if (!profile_sample(profile, sample)->has_detail)
        return NULL;
    return bsearch(&sample, profile->details.items, profile->details.count,
                   sizeof(struct profile_detail), compare_detail);
}

size_t profile_seek(const struct profile *profile, uint64_t time)
{
    size_t low = 0, high = profile->sample_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (profile_sample(profile, middle)->time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void log_clear(struct profile *profile)
{
    ARRAY_EACH (chunk, &profile->chunks)
        free(*chunk);
    ARRAY_EACH (detail, &profile->details) {
        free(detail->arguments);
        free(detail->branches);
    }
    ARRAY_FREE(&profile->chunks);
    ARRAY_FREE(&profile->details);
    profile->sample_count = 0;
}

void profile_set_sampling(struct profile *profile, uint64_t time, bool on, bool waits)
{
    if (profile->periods.count) {
        struct profile_period *last = &profile->periods.items[profile->periods.count - 1];
        if (last->to == UINT64_MAX)
            last->to = MAX(time, last->from);
    }
    if (on)
        ARRAY_PUSH(&profile->periods, {time, UINT64_MAX, waits});
}

uint64_t profile_sampled_time(const struct profile *profile, uint64_t from, uint64_t to, bool waits)
{
    uint64_t total = 0;
    ARRAY_EACH (period, &profile->periods) {
        uint64_t start = MAX(from, period->from), end = MIN(MIN(to, profile->now), period->to);
        if (start < end && (period->waits || !waits))
            total += end - start;
    }
    return total;
}
