/* Records samples and their stacks, and decides where blocks end. */
#include "recorder.h"

enum { FULL_BLOCK = 1 << 20 };

struct recorder *recorder_create(struct profile *profile, bool with_args, struct buffer *out)
{
    struct recorder *recorder = NEW(struct recorder);
    recorder->profile = profile;
    recorder->stack_source = profile;
    recorder->with_args = with_args;
    recorder->blocks = block_writer_create(out);
    return recorder;
}

void recorder_destroy(struct recorder *recorder)
{
    if (!recorder)
        return;
    block_writer_destroy(recorder->blocks);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        buffer_deinit(&recorder->columns[i]);
    free(recorder->strings.numbers.items);
    free(recorder->functions.numbers.items);
    free(recorder->frames.numbers.items);
    free(recorder->stacks.numbers.items);
    free(recorder->modules.items);
    free(recorder->last_offsets.items);
    free(recorder->processes.items);
    free(recorder->threads.items);
    free(recorder->new_stacks.items);
    free(recorder->callee_counts.items);
    map_deinit(&recorder->callee_ranks);
    buffer_deinit(&recorder->last_run);
    free(recorder);
}

static size_t block_size(const struct recorder *recorder)
{
    size_t size = 0;
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        size += recorder->columns[i].size;
    return size;
}

/* `now` is how far the recording is complete with this block. */
static void end_block(struct recorder *recorder, uint64_t now)
{
    bool filled = block_size(recorder) || recorder->flags & BLOCK_IS_LAST;
    if (recorder_describe_run(recorder, now) || filled) {
        block_write(recorder->blocks, recorder->flags, recorder->columns);
        recorder->flags = 0;
    }
    recorder->columns[COLUMN_RUN].size = 0;
}

static void end_block_early(struct recorder *recorder)
{
    end_block(recorder, MIN(recorder->previous.time, recorder->profile->now));
}

void recorder_make_room(struct recorder *recorder)
{
    if (block_size(recorder) >= FULL_BLOCK)
        end_block_early(recorder);
}

/* The block being filled must have no samples. */
static void forget_stacks(struct recorder *recorder)
{
    recorder->flags |= BLOCK_FORGETS;
    recorder->stacks.numbers.count = recorder->stacks.last = 0;
    recorder->callee_counts.count = 0;
    map_clear(&recorder->callee_ranks);
}

/* Lists the part of a stack that is not recorded yet, innermost first, and records its frames.
 * Returns the stack that it continues. */
static uint32_t collect_new_stacks(struct recorder *recorder, uint32_t stack)
{
    const struct profile_stack *stacks = recorder->stack_source->stacks.items;
    recorder->new_stacks.count = 0;
    for (; stack && !*numbering_slot(&recorder->stacks, stack); stack = stacks[stack].parent)
        ARRAY_PUSH(&recorder->new_stacks, stack);
    for (size_t i = recorder->new_stacks.count; i--;)
        recorder_frame(recorder, stacks[recorder->new_stacks.items[i]].frame);
    return stack;
}

/* A frame calls few others, so a callee is written as its rank among those seen there before. */
static void write_call(struct recorder *recorder, uint32_t caller, uint32_t callee)
{
    uint64_t rank = map_get(&recorder->callee_ranks, map_pair(caller, callee));
    buffer_add_uleb(&recorder->columns[COLUMN_CALLS], rank);
    if (rank)
        return;
    add_step(&recorder->columns[COLUMN_CALLEES], callee, &recorder->steps.callee);
    if (caller >= recorder->callee_counts.count)
        ARRAY_RESIZE(&recorder->callee_counts, caller + 1);
    map_put(&recorder->callee_ranks, map_pair(caller, callee),
            ++recorder->callee_counts.items[caller]);
}

static void write_stack(struct recorder *recorder, uint32_t known)
{
    const struct profile_stack *stacks = recorder->stack_source->stacks.items;
    struct buffer *column = &recorder->columns[COLUMN_STACKS];
    uint32_t number = *numbering_slot(&recorder->stacks, known);
    size_t count = recorder->new_stacks.count;
    if (!count) {
        buffer_add_uleb(column, number);
        return;
    }
    buffer_add_uleb(column, recorder->stacks.last - number);
    buffer_add_uleb(column, count);
    uint32_t caller = known ? recorder_frame(recorder, stacks[known].frame) : 0;
    while (count--) {
        uint32_t stack = recorder->new_stacks.items[count];
        uint32_t callee = recorder_frame(recorder, stacks[stack].frame);
        write_call(recorder, caller, callee);
        *numbering_slot(&recorder->stacks, stack) = ++recorder->stacks.last;
        caller = callee;
    }
}

static void write_detail(struct recorder *recorder, const struct profile_detail *detail,
                         size_t branches)
{
    struct buffer *column = &recorder->columns[COLUMN_DETAILS];
    if (detail->arguments)
        buffer_add(column, detail->arguments, strnlen(detail->arguments, RECORDING_MAX_ARGUMENTS));
    buffer_add(column, "", 1);
    buffer_add_uleb(column, branches);
    for (const struct profile_branch *branch = detail->branches; branches--; branch++) {
        buffer_add_uleb(column, recorder_frame(recorder, branch->from));
        buffer_add_uleb(column, recorder_frame(recorder, branch->to));
        buffer_add_uleb(column, (uint64_t)branch->cycles << 1 | branch->mispredicted);
    }
}

static uint64_t kind_of(const struct sample *sample)
{
    return (uint64_t)sample->event << 7 | (uint64_t)sample->state << 4 | sample->stop;
}

static void write_sample(struct recorder *recorder, const struct sample *sample, unsigned flags)
{
    const struct sample *previous = &recorder->previous;
    /* In the order of enum sample_flag. */
    const uint64_t is[] = {sample->thread, sample->cpu, kind_of(sample), sample->weight,
                           sample->count};
    const uint64_t was[] = {previous->thread, previous->cpu, kind_of(previous), previous->weight,
                            previous->count};
    struct buffer *column = &recorder->columns[COLUMN_SAMPLES];
    for (size_t i = 0; i < COUNT_OF(is); i++)
        flags |= (unsigned)(is[i] != was[i]) << i;
    buffer_add_uleb(column, flags);
    for (size_t i = 0; i < COUNT_OF(is); i++)
        if (is[i] != was[i])
            buffer_add_uleb(column, is[i]);
    add_step(&recorder->columns[COLUMN_TIMES], sample->time,
             steps_expected_time(&recorder->steps, recorder->profile, sample));
    recorder->previous = *sample;
}

void recorder_add(struct recorder *recorder, const struct sample *sample,
                  const struct profile_detail *detail)
{
    if (recorder->stacks.last > RECORDING_MAX_STACKS - PROFILE_MAX_DEPTH) {
        end_block_early(recorder);
        forget_stacks(recorder);
    }
    /* First all that the sample refers to, since that may end the block. */
    recorder_make_room(recorder);
    recorder_thread(recorder, sample->thread);
    uint32_t known = collect_new_stacks(recorder, sample->stack);
    size_t branches = detail ? MIN(detail->branch_count, RECORDING_MAX_BRANCHES) : 0;
    for (size_t i = 0; i < branches; i++) {
        recorder_frame(recorder, detail->branches[i].from);
        recorder_frame(recorder, detail->branches[i].to);
    }
    write_sample(recorder, sample,
                 (recorder->new_stacks.count ? SAMPLE_NEW_STACK : 0) |
                     (detail ? SAMPLE_DETAIL : 0));
    write_stack(recorder, known);
    if (detail)
        write_detail(recorder, detail, branches);
}

static void catch_up(struct recorder *recorder)
{
    const struct profile *profile = recorder->profile;
    if (!recorder->started) {
        recorder->started = profile->sample_count || profile->periods.count;
        recorder->meta_at_start = profile->meta;
        recorder->origin = MIN(profile->origin, profile->meta.start);
    }
    recorder_revise(recorder);
    for (; recorder->next_sample < profile->sample_count; recorder->next_sample++)
        recorder_add(recorder, profile_sample(profile, recorder->next_sample),
                     profile_detail(profile, recorder->next_sample));
}

void recorder_flush(struct recorder *recorder)
{
    catch_up(recorder);
    end_block(recorder, recorder->profile->now);
}

void recorder_after_trim(struct recorder *recorder)
{
    const struct profile *profile = recorder->profile;
    forget_stacks(recorder);
    recorder->next_sample = profile->sample_count;
    /* The entries of exited tasks may since have been given to others. */
    ARRAY_EACH (process, &recorder->processes)
        process->recorded &= !process->exited;
    for (size_t id = 0; id < recorder->threads.count; id++) {
        struct recorded_thread *thread = &recorder->threads.items[id];
        thread->recorded &=
            !thread->exited && id < profile->threads.count && profile->threads.items[id].process;
    }
}

void recorder_finish(struct recorder *recorder)
{
    if (!recorder->excerpt)
        catch_up(recorder);
    recorder->flags |= BLOCK_IS_LAST;
    end_block(recorder, recorder->profile->now);
}
