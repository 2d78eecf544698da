/* Keeps a profile under its memory ceiling. The newest samples stay as they are. Older ones lose,
 * in this order: their addresses within functions, their exact times, the exited
 * processes' identities, their cold stacks, their CPUs, and their threads. Their weights are all
 * kept. */
#include "index.h"
#include "stacktop/tally.h"

enum {
    BYTES_PER_STACK = 48,  /* with its share of the index */
    BUCKETS_PER_AGE = 512, /* samples of age T are merged over T / 512, and at least a second */
    LEVEL_DROPS_CPUS = 2,
    LEVEL_DROPS_THREADS = 4,
    MAX_LEVEL = 16,
};

#define DETAILED_AGE (600 * SECOND) /* only beyond it do harder levels merge over longer times */

struct trim {
    struct profile *profile;
    struct profile old;  /* holds the former log */
    size_t first, split; /* samples from `split` on stay as they are */
    unsigned level;
    uint32_t *recent_stacks, *old_stacks, *old_threads; /* the new id for each former one */
};

typedef __typeof__(((struct profile *)0)->stacks) stack_table;

size_t profile_size(const struct profile *profile)
{
    const struct profile_index *index = profile->index;
    return profile->sample_count * sizeof(struct sample) + profile->stacks.count * BYTES_PER_STACK +
           (profile->threads.count - index->free_threads.count) * sizeof(struct profile_thread) +
           (profile->processes.count - index->free_processes.count) *
               sizeof(struct profile_process) +
           index->command_bytes + index->detail_bytes;
}

static stack_table take_stacks(struct profile *profile)
{
    stack_table taken = profile->stacks;
    profile->stacks = (stack_table){0};
    ARRAY_RESIZE(&profile->stacks, 1);
    map_deinit(&profile->index->stacks);
    return taken;
}

/* How much of the samples in a range passes through each stack. */
static uint64_t *measure_heat(const struct trim *trim, const stack_table *stacks, size_t from,
                              size_t to, const uint32_t *renumbered)
{
    uint64_t *heat = mem_alloc(stacks->count, sizeof *heat);
    for (size_t i = from; i < to; i++) {
        const struct sample *sample = profile_sample(&trim->old, i);
        uint64_t period = MAX(trim->profile->events.items[sample->event].period, 1);
        heat[renumbered ? renumbered[sample->stack] : sample->stack] +=
            1 + MIN(sample->weight / period, UINT32_MAX);
    }
    for (size_t id = stacks->count; id-- > 1;)
        heat[stacks->items[id].parent] += heat[id];
    return heat;
}

/* Interns anew the stacks that a range uses, with whole functions as frames if `by_function`. */
static uint32_t *copy_stacks(const struct trim *trim, const stack_table *stacks, size_t from,
                             size_t to, bool by_function)
{
    struct profile *profile = trim->profile;
    AUTO_FREE uint64_t *heat = measure_heat(trim, stacks, from, to, NULL);
    uint32_t *ids = mem_alloc(stacks->count, sizeof *ids);
    for (size_t id = 1; id < stacks->count; id++) {
        if (!heat[id])
            continue;
        uint32_t frame = stacks->items[id].frame;
        if (by_function && profile->frames.items[frame].revision)
            frame = profile_named_frame(profile, profile->frames.items[frame].function);
        ids[id] = profile_stack(profile, ids[stacks->items[id].parent], frame);
    }
    return ids;
}

/* The least heat, a power of two, that at most `room` stacks reach. */
static uint64_t least_heat(const uint64_t *heat, size_t count, size_t room)
{
    size_t counts[64] = {0}, kept = 0;
    for (size_t id = 1; id < count; id++)
        counts[63 - __builtin_clzll(heat[id] | 1)]++;
    for (unsigned bit = 63; bit-- > 0;)
        if ((kept += counts[bit]) > room)
            return UINT64_C(2) << bit;
    return 0;
}

static void renumber_stacks(struct trim *trim, size_t room)
{
    struct profile *profile = trim->profile;
    stack_table former = take_stacks(profile);
    trim->old_stacks = copy_stacks(trim, &former, trim->first, trim->split, true);
    stack_table coarse = take_stacks(profile);

    AUTO_FREE uint64_t *heat =
        measure_heat(trim, &coarse, trim->first, trim->split, trim->old_stacks);
    AUTO_FREE uint32_t *ids = mem_alloc(coarse.count, sizeof *ids);
    uint64_t least = least_heat(heat, coarse.count, room);
    uint32_t folded = least ? profile_label(profile, PROFILE_FOLDED) : 0;
    profile->meta.folded |= least > 0;
    for (size_t id = 1; id < coarse.count; id++) {
        struct profile_stack stack = coarse.items[id];
        uint32_t parent = ids[stack.parent];
        /* An outermost frame stays, as it may say why the stack is incomplete. */
        if (heat[id] >= least || !stack.parent)
            ids[id] = profile_stack(profile, parent, stack.frame);
        else if (profile->stacks.items[parent].frame == folded)
            ids[id] = parent;
        else
            ids[id] = profile_stack(profile, parent, folded);
    }
    for (size_t id = 1; id < former.count; id++)
        trim->old_stacks[id] = ids[trim->old_stacks[id]];
    trim->recent_stacks = copy_stacks(trim, &former, trim->split, trim->old.sample_count, false);
    free(former.items);
    free(coarse.items);
}

enum use { UNUSED, USED_BY_OLD, PINNED };

/* The id that stands for all with this key: the first that was offered. */
static uint32_t stand_in(struct map *first_ids, uint64_t key, uint32_t id)
{
    if (!map_get(first_ids, key))
        map_put(first_ids, key, id);
    return (uint32_t)map_get(first_ids, key);
}

/* Merges exited processes of one name that only old samples know, and frees unknown ones. */
static uint32_t *merge_processes(struct profile *profile, const uint8_t *thread_uses)
{
    AUTO_FREE uint8_t *uses = mem_alloc(profile->processes.count, 1);
    for (size_t id = 1; id < profile->threads.count; id++) {
        uint8_t *use = &uses[profile->threads.items[id].process];
        *use = MAX(*use, thread_uses[id]);
    }
    uint32_t *ids = mem_alloc(profile->processes.count, sizeof *ids);
    struct map by_name = {0};
    for (uint32_t id = 1; id < profile->processes.count; id++) {
        struct profile_process *process = &profile->processes.items[id];
        ids[id] = id;
        if (!process->members || !process->exited || uses[id] == PINNED)
            continue;
        ids[id] = uses[id] ? stand_in(&by_name, map_pair(process->name, process->cgroup), id) : 0;
        if (ids[id] == id)
            continue;
        if (ids[id]) {
            profile->processes.items[ids[id]].members += process->members;
            profile_set_command(profile, ids[id], NULL);
        }
        profile_set_command(profile, id, NULL);
        *process = (struct profile_process){0};
        ARRAY_PUSH(&profile->index->free_processes, id);
    }
    map_deinit(&by_name);
    return ids;
}

static void merge_tasks(struct trim *trim)
{
    struct profile *profile = trim->profile;
    AUTO_FREE uint8_t *uses = mem_alloc(profile->threads.count, 1);
    for (size_t i = trim->first; i < trim->old.sample_count; i++)
        uses[profile_sample(&trim->old, i)->thread] = i < trim->split ? USED_BY_OLD : PINNED;
    for (size_t id = 1; id < profile->threads.count; id++)
        if (profile->threads.items[id].process && !profile->threads.items[id].exited)
            uses[id] = PINNED;

    AUTO_FREE uint32_t *processes = merge_processes(profile, uses);
    struct map alike = {0};
    trim->old_threads = mem_alloc(profile->threads.count, sizeof *trim->old_threads);
    for (uint32_t id = 1; id < profile->threads.count; id++) {
        struct profile_thread *thread = &profile->threads.items[id];
        if (!thread->process)
            continue;
        thread->process = processes[thread->process];
        bool any = trim->level >= LEVEL_DROPS_THREADS;
        uint64_t key = map_pair(thread->process, any ? 0 : thread->name);
        trim->old_threads[id] = !uses[id]                    ? 0
                                : uses[id] == PINNED && !any ? id
                                                             : stand_in(&alike, key, id);
        if (trim->old_threads[id] != id && uses[id] != PINNED) {
            *thread = (struct profile_thread){0};
            ARRAY_PUSH(&profile->index->free_threads, id);
        }
    }
    map_deinit(&alike);
}

/* No bucket reaches across a reset, a start or a stop. */
static uint64_t bucket_end(const struct trim *trim, uint64_t time)
{
    const struct profile *profile = trim->profile;
    uint64_t age = profile->now - MIN(time, profile->now), length = SECOND;
    while (length * 2 <= age / BUCKETS_PER_AGE)
        length *= 2;
    length <<= age > DETAILED_AGE ? MIN(trim->level, 8) : 0;
    uint64_t end = time + MIN((length - time % length) % length, UINT64_MAX - time);
    end = profile->origin >= time ? MIN(end, profile->origin) : end;
    ARRAY_EACH (period, &profile->periods)
        end = period->to >= time ? MIN(end, period->to) : end;
    return end;
}

/* Merges the samples of the bucket that starts at `index`, and returns where the next one does. */
static size_t merge_bucket(struct trim *trim, size_t index)
{
    struct tally tally = {.by_cpu = trim->level < LEVEL_DROPS_CPUS};
    uint64_t from = profile_sample(&trim->old, index)->time, to = from,
             end = bucket_end(trim, from);
    for (; index < trim->split && profile_sample(&trim->old, index)->time <= end; index++) {
        struct sample sample = *profile_sample(&trim->old, index);
        sample.stack = trim->old_stacks[sample.stack];
        sample.thread = trim->old_threads[sample.thread];
        to = sample.time;
        tally_add(&tally, &sample);
    }
    /* Spread out, so that a timeline shows no spike at the end of each bucket. */
    uint64_t step = (to - from) / MAX(HASH_COUNT(tally.entries), 1);
    TALLY_EACH (entry, &tally) {
        struct sample sample = entry->sample;
        sample.time = from += step;
        profile_append(trim->profile, &sample);
    }
    tally_deinit(&tally);
    trim->profile->meta.coarse_until = MAX(trim->profile->meta.coarse_until, to);
    return index;
}

static void rebuild(struct profile *profile, size_t first, size_t recent, unsigned level,
                    size_t size)
{
    size_t count = profile->sample_count;
    struct trim trim = {profile, *profile, first, count - MIN(recent, count - first), level};
    profile->chunks = (__typeof__(profile->chunks)){0};
    profile->details = (__typeof__(profile->details)){0};
    profile->sample_count = profile->index->detail_bytes = 0;

    renumber_stacks(&trim, size / 4 / BYTES_PER_STACK >> (level ? level - 1 : 0));
    merge_tasks(&trim);
    for (size_t index = first; index < trim.split;)
        index = merge_bucket(&trim, index);
    for (size_t index = trim.split; index < count; index++) {
        struct sample sample = *profile_sample(&trim.old, index);
        const struct profile_detail *detail = profile_detail(&trim.old, index);
        sample.stack = trim.recent_stacks[sample.stack];
        profile_append(profile, &sample);
        if (detail)
            profile_attach(profile, detail->arguments, detail->branches, detail->branch_count);
    }
    log_clear(&trim.old);
    free(trim.recent_stacks);
    free(trim.old_stacks);
    free(trim.old_threads);
}

void profile_trim(struct profile *profile, uint64_t keep_from, size_t size)
{
    profile->epoch++;
    size_t first = profile_seek(profile, keep_from);
    if (keep_from && first)
        rebuild(profile, first, SIZE_MAX, 0, size);
    unsigned *level = &profile->index->trim_level;
    /* Half of the room is for the newest samples, at what one costs on average. */
    size_t recent = size / 2 / (profile_size(profile) / MAX(profile->sample_count, 1) + 1);
    for (*level -= *level > 0; profile_size(profile) > size; ++*level, recent /= 2) {
        rebuild(profile, 0, recent, *level, size);
        if (profile_size(profile) <= size || *level == MAX_LEVEL)
            break;
    }
}
