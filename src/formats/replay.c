/* Reads a recording's blocks, and their samples and stacks. */
#include "replay.h"

#include "stacktop/base/text.h"

#include <inttypes.h>

struct replay *replay_create(struct profile *profile, bool sums_only, uint64_t sums_from)
{
    struct replay *replay = NEW(struct replay);
    replay->profile = profile;
    replay->blocks = block_reader_create();
    replay->epoch = profile->epoch;
    replay->sums_only = sums_only;
    replay->sums_from = sums_from;
    ARRAY_RESIZE(&replay->strings, 1);
    ARRAY_RESIZE(&replay->modules, 1);
    ARRAY_RESIZE(&replay->functions, 1);
    ARRAY_RESIZE(&replay->frames, 1);
    ARRAY_RESIZE(&replay->stacks, 1);
    return replay;
}

void replay_destroy(struct replay *replay)
{
    if (!replay)
        return;
    block_reader_destroy(replay->blocks);
    ARRAY_EACH (entry, &replay->processes)
        free(entry->process.command);
    free(replay->strings.items);
    free(replay->modules.items);
    free(replay->functions.items);
    free(replay->frames.items);
    free(replay->last_offsets.items);
    free(replay->processes.items);
    free(replay->threads.items);
    free(replay->stacks.items);
    free(replay->unresolved.items);
    free(replay->callee_counts.items);
    map_deinit(&replay->process_slots);
    map_deinit(&replay->thread_slots);
    map_deinit(&replay->callees);
    tally_deinit(&replay->sums);
    free(replay);
}

static uint32_t read_callee(struct replay *replay, struct cursor *columns, uint32_t caller)
{
    uint32_t rank = replay_u32(replay, &columns[COLUMN_CALLS]);
    if (rank)
        return (uint32_t)map_get(&replay->callees, map_pair(caller, rank));
    uint64_t callee = read_step(&columns[COLUMN_CALLEES], &replay->steps.callee);
    if (!replay_id(replay, &replay->frames, callee) || columns[COLUMN_CALLS].failed)
        return 0;
    if (caller >= replay->callee_counts.count)
        ARRAY_RESIZE(&replay->callee_counts, caller + 1);
    map_put(&replay->callees, map_pair(caller, ++replay->callee_counts.items[caller]), callee);
    return (uint32_t)callee;
}

/* Returns the recording's number for it. */
static uint32_t read_stack(struct replay *replay, struct cursor *columns, bool is_new)
{
    uint32_t stack =
        (uint32_t)replay_check(replay, cursor_uleb(&columns[COLUMN_STACKS]), replay->stacks.count,
                               "it refers to a stack that does not exist");
    if (!is_new)
        return stack;
    stack = (uint32_t)replay->stacks.count - 1 - stack;
    struct replay_stack last = replay->stacks.items[stack];
    uint64_t count = replay_check(replay, cursor_uleb(&columns[COLUMN_STACKS]),
                                  PROFILE_MAX_DEPTH + 1 - last.depth,
                                  "a stack is deeper than the limit of 16384 frames");
    replay_require(replay, replay->stacks.count + count <= RECORDING_MAX_STACKS + 1,
                   "it has more than the limit of 2^22 stacks at a time");
    while (count-- && !replay->fault) {
        last =
            (struct replay_stack){stack, read_callee(replay, columns, last.frame), last.depth + 1};
        replay_require(replay, last.frame, "a stack has an unknown frame");
        stack = (uint32_t)replay->stacks.count;
        ARRAY_PUSH(&replay->stacks, last);
    }
    return stack;
}

static uint32_t resolve_stack(struct replay *replay, uint32_t number)
{
    struct replay_stack *stacks = replay->stacks.items;
    for (; number && !stacks[number].id; number = stacks[number].parent)
        ARRAY_PUSH(&replay->unresolved, number);
    uint32_t id = stacks[number].id;
    while (replay->unresolved.count) {
        struct replay_stack *stack = &stacks[replay->unresolved.items[--replay->unresolved.count]];
        id = stack->id = profile_stack(replay->profile, id, replay->frames.items[stack->frame]);
    }
    return id;
}

static char *clean_lines(const char *text)
{
    size_t size = strnlen(text, RECORDING_MAX_ARGUMENTS);
    struct buffer lines = {0};
    for (size_t at = 0, length; at < size; at += length + 1) {
        length = MIN(strcspn(text + at, "\n"), size - at);
        AUTO_FREE char *line = text_clean(text + at, length);
        buffer_add_text(&lines, line);
        buffer_add(&lines, "\n", at + length < size);
    }
    return buffer_text(&lines);
}

/* For the sample that was appended last, if `keep`. */
static void read_detail(struct replay *replay, struct cursor *column, bool keep)
{
    const char *arguments = cursor_string(column);
    struct profile_branch branches[RECORDING_MAX_BRANCHES];
    size_t count = replay_check(replay, cursor_uleb(column), RECORDING_MAX_BRANCHES + 1,
                                "a sample has more than the limit of 1024 branches");
    for (size_t i = 0; i < count; i++) {
        uint32_t from = replay_id(replay, &replay->frames, cursor_uleb(column));
        uint32_t to = replay_id(replay, &replay->frames, cursor_uleb(column));
        uint64_t outcome = cursor_uleb(column);
        branches[i] = (struct profile_branch){from, to, (uint32_t)(outcome >> 1), outcome & 1};
    }
    if (replay_require(replay, !column->failed, "a record is cut short") && keep) {
        AUTO_FREE char *clean = clean_lines(arguments);
        profile_attach(replay->profile, *clean ? clean : NULL, branches, count);
    }
}

/* Leaves the sample, but for its stack, in `replay->previous`. Returns its flags. */
static uint64_t read_values(struct replay *replay, struct cursor *columns)
{
    struct cursor *column = &columns[COLUMN_SAMPLES];
    struct sample *sample = &replay->previous;
    uint64_t flags = cursor_uleb(column);
    if (flags & SAMPLE_THREAD)
        sample->thread = replay_u32(replay, column);
    if (flags & SAMPLE_CPU)
        sample->cpu = (uint16_t)cursor_uleb(column);
    if (flags & SAMPLE_KIND) {
        uint64_t kind = cursor_uleb(column);
        sample->event = (uint8_t)replay_check(replay, kind >> 7, PROFILE_MAX_EVENTS,
                                              "a sample's event is unknown");
        sample->state =
            replay_check(replay, kind >> 4 & 7, STATE_LOST + 1, "a sample's state is unknown");
        sample->stop =
            replay_check(replay, kind & 15, STOP_COUNT, "a sample's stop reason is unknown");
    }
    if (flags & SAMPLE_WEIGHT)
        sample->weight = cursor_uleb(column);
    if (flags & SAMPLE_COUNT)
        sample->count = replay_u32(replay, column);
    uint64_t time = read_step(&columns[COLUMN_TIMES],
                              steps_expected_time(&replay->steps, replay->profile, sample));
    sample->time = replay_check(replay, time, RECORDING_MAX_NUMBER, "a time is out of range");
    replay->weights[sample->event] += replay_check(
        replay, sample->weight, RECORDING_MAX_NUMBER + 1 - replay->weights[sample->event],
        "its weights add up to more than the limit of 2^62");
    replay_require(replay, sample->event < replay->profile->events.count,
                   "a sample's event is unknown");
    return flags;
}

static void read_sample(struct replay *replay, struct cursor *columns)
{
    uint64_t flags = read_values(replay, columns);
    uint32_t stack = read_stack(replay, columns, flags & SAMPLE_NEW_STACK);
    for (size_t i = COLUMN_SAMPLES; i < COLUMN_COUNT; i++)
        replay_more(replay, &columns[i]);
    struct sample sample = replay->previous;
    sample.thread = replay_thread(replay, sample.thread);
    if (!replay_require(replay, sample.thread || !replay->previous.thread,
                        "a sample's thread is unknown"))
        return;
    sample.stack = resolve_stack(replay, stack);
    if (!replay->sums_only)
        profile_append(replay->profile, &sample);
    else if (sample.time > replay->sums_from)
        tally_add(&replay->sums, &sample);
    if (flags & SAMPLE_DETAIL)
        read_detail(replay, &columns[COLUMN_DETAILS], !replay->sums_only);
}

static void read_block(struct replay *replay, struct block *block)
{
    if (replay->epoch != replay->profile->epoch) {
        replay->epoch = replay->profile->epoch;
        replay_drop_exited(replay);
        ARRAY_EACH (stack, &replay->stacks)
            stack->id = 0;
    }
    if (block->flags & BLOCK_FORGETS) {
        replay->stacks.count = 1;
        ARRAY_FREE(&replay->callee_counts);
        map_deinit(&replay->callees);
    }
    replay_tables(replay, block);
    while (replay_more(replay, &block->columns[COLUMN_SAMPLES]))
        read_sample(replay, block->columns);
    replay->ended = block->flags & BLOCK_IS_LAST;
}

static bool read_blocks(struct replay *replay, struct cursor *input, struct error *error)
{
    while (input->left) {
        if (replay->ended)
            return FAIL(error, "something else follows its end");
        struct block block;
        size_t left = input->left;
        enum block_result result = block_read(replay->blocks, input, &block, error);
        if (result == BLOCK_READ)
            read_block(replay, &block);
        if (replay->fault)
            return FAIL(error, "%s", replay->fault);
        replay->position += left - input->left;
        if (result != BLOCK_READ)
            return result == BLOCK_INCOMPLETE;
        replay->has_block = true;
    }
    return true;
}

static void close_profile(struct replay *replay)
{
    struct profile *profile = replay->profile;
    TALLY_EACH (entry, &replay->sums)
        profile_append(profile, &entry->sample);
    if (replay->sums_only)
        profile->meta.coarse_until = profile->now;
    profile_set_sampling(profile, profile->now, false, false);
}

bool replay_read(struct replay *replay, struct buffer *input, bool at_end, struct error *error)
{
    struct cursor rest = cursor_of(input->bytes, input->size);
    bool valid = read_blocks(replay, &rest, error);
    buffer_consume(input, input->size - rest.left);
    if (!valid || at_end)
        close_profile(replay);
    if (!valid) {
        error_prefix(error,
                     replay->has_block ? "the recording can be read only up to byte %" PRIu64
                                       : "the recording cannot be read",
                     replay->position);
        return false;
    }
    if (!at_end || replay->ended)
        return true;
    if (!replay->has_block)
        return FAIL(error, "the recording is cut short before its first samples");
    struct profile *profile = replay->profile;
    AUTO_FREE char *note =
        mem_printf("the recording is cut short; its first %.1f s are shown",
                   (double)(profile->now - MIN(profile->meta.start, profile->now)) / SECOND);
    profile_add_note(profile, note, "");
    return true;
}
