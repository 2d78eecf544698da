/* From the rings to the queue: filtering, trimming, and shedding under pressure. */
#include "sampler.h"
#include "wire.h"

#include <stdarg.h>

enum {
    BATCH_SIZE = 256 << 10,
    /* Backlogs at which stacks are cut short, samples are dropped, and everything is. */
    SHORTEN_AT = 32 << 20,
    DROP_AT = 48 << 20,
    FULL_AT = 64 << 20,
    SHORT_STACK = 2048,
    REMEMBERED_FILES = 512,
    LARGEST_TASK_RECORD = 4352,
};

#define TITLE_AGE \
    (2 * SECOND) /* servers rewrite their command lines to say what they are doing \
                  */

static void send_batch(struct capture *capture)
{
    wakeups_fill_in(capture);
    queue_send(capture->queue, &capture->batch, true);
    capture->backlog = queue_backlog(capture->queue);
    capture->has_loans = capture->has_mappings = capture->has_new_file = false;
}

void stream_add(struct capture *capture, struct record record)
{
    record.time = capture->horizon;
    size_t layout =
        plan_layout(&capture->plan, record.kind == RECORD_LOST ? ROLE_EVENT : ROLE_TASKS);
    record_write(&capture->batch, &record, layout + 1);
}

void stream_note(struct capture *capture, const char *remedy, const char *format, ...)
{
    struct error note;
    va_list args;
    va_start(args, format);
    vsnprintf(note.text, sizeof note.text, format, args);
    va_end(args);
    stream_add(capture, (struct record){RECORD_NOTE, .own = {.text = note.text, .remedy = remedy}});
}

void stream_flush(struct capture *capture, bool settle)
{
    stream_add(capture, (struct record){RECORD_TICK, .own.tick = {settle, capture->dropped}});
    capture->dropped = 0;
    send_batch(capture);
}

static void report_loss(struct capture *capture, struct ring *ring, uint64_t count)
{
    ring->lost += count;
    capture->tasks_lost |= ring->role == ROLE_TASKS;
    if (ring->role == ROLE_SWITCHES)
        wakeups_forget(capture);
    /* Lost switches and their stacks cost detail, but the time still goes to the thread. */
    if (ring->role == ROLE_EVENT)
        stream_add(capture, (struct record){RECORD_LOST, .cpu = ring->cpu, .lost = count});
}

void stream_add_totals(struct capture *capture)
{
    ARRAY_EACH (entry, &capture->counters.rings) {
        struct ring *ring = *entry;
        const struct counter_totals *totals = &capture->counters.totals.items[ring->cpu];
        if (ring->role != ROLE_EVENT)
            continue;
        if (totals->lost > ring->lost) {
            ring->lost_unreported += totals->lost - ring->lost;
            report_loss(capture, ring, totals->lost - ring->lost);
        }
        struct record record = {RECORD_RING,
                                .own.ring = {ring->cpu, ring->peak_fill * 100 / ring->size,
                                             ring->records, ring->bytes, totals->count_at_start,
                                             MAX(totals->count, totals->count_at_start)}};
        if (!capture->running || ring->records != ring->records_told)
            stream_add(capture, record);
        ring->records_told = ring->records;
    }
}

static bool is_duplicate(struct member *member, const struct record *record, uint32_t source)
{
    __typeof__(member->source[0]) *known = &member->source[record->layout->role];
    if (source > known->number) {
        known->number = source;
        known->since = record->time;
    }
    return source < known->number && record->time >= known->since;
}

/* A process that has ceased to match, by an exec for example, is seen off. */
static bool admit_family(struct capture *capture, struct family *family, uint64_t time)
{
    if (targets_admit(&capture->targets, family, time))
        return true;
    if (family->introduced)
        MEMBERS_EACH (member, &capture->targets)
            if (member->family == family && !member->exited_at)
                stream_add(capture,
                           (struct record){RECORD_EXIT, .pid = family->pid, .tid = member->tid,
                                           .parent.pid = RECORD_LEFT_TARGET});
    family->described = family->introduced = false;
    return false;
}

/* Whether to pass on a sample or a switch. Sends first whatever is needed to make sense of it. */
static bool admit_activity(struct capture *capture, const struct record *record, uint32_t source)
{
    struct targets *targets = &capture->targets;
    const struct capture_options *options = capture->options;
    if (record->pid <= 0) /* idle, in another PID namespace, or at the very end of its exit */
        return record->layout->role == ROLE_EVENT && !targets->listed && !options->name &&
               !options->user;
    struct member *member = targets_member(targets, record->pid, record->tid);
    struct family *family = member->family;
    if (!admit_family(capture, family, record->time) || is_duplicate(member, record, source))
        return false;
    if (!family->described)
        describe_family(capture, family);
    if (!family->titled_at || record->time > family->titled_at + TITLE_AGE)
        describe_title(capture, family);

    if (record->kind == RECORD_SWITCH) {
        bool blocked = record->switched.out && !record->switched.preempted;
        member->stackless_since = blocked && !member->has_wait_stack ? record->time : 0;
        capture->switches += record->switched.out;
        wakeups_follow(capture, member, record);
    }
    member->has_wait_stack = record->layout->role == ROLE_WAITS;
    return true;
}

/* The receiver has to open a file while its process lives. */
static void note_mapping(struct capture *capture, const struct mapping_origin *mapping)
{
    uint64_t key = map_pair(table_hash(mapping->path, strlen(mapping->path)),
                            table_hash(mapping->build_id, mapping->build_id_size)) ^
                   mapping->inode;
    capture->has_mappings = true;
    if (map_get(&capture->files, key))
        return;
    if (capture->files.count >= REMEMBERED_FILES)
        map_clear(&capture->files);
    map_put(&capture->files, key, 1);
    capture->has_new_file = true;
}

/* Whether to pass on a fork, name, mapping or exit. */
static bool admit_task_change(struct capture *capture, const struct record *record)
{
    struct targets *targets = &capture->targets;
    bool is_fork = record->kind == RECORD_FORK;
    if (record->pid <= 0)
        return false;
    if (is_fork && record->parent.pid > 0) {
        struct family *parent =
            targets_member(targets, record->parent.pid, record->parent.tid)->family;
        if (!parent->described && targets_admit(targets, parent, record->time))
            describe_family(capture, parent);
    }
    capture->before_exec &= !(record->kind == RECORD_NAME && record->name.exec);
    targets_follow(targets, record);
    struct member *member = targets_member(targets, record->pid, record->tid);
    struct family *family = member->family;
    if (is_fork)
        wakeups_note_birth(member, record->time);
    if (is_fork && member->bystander) /* it would seem to wait for a CPU ever after */
        return false;
    if (record->kind == RECORD_EXIT)
        return family->introduced || family->described;
    if (!admit_family(capture, family, record->time))
        return false;
    if (capture->backlog > FULL_AT) {
        capture->tasks_lost = true;
        family->described = false;
    }
    family->introduced |= family->described;
    if (family->described && record->kind == RECORD_MAPPING)
        note_mapping(capture, &record->mapping);
    return family->described;
}

static bool admit(struct capture *capture, struct ring *ring, const struct record *record,
                  uint32_t source)
{
    switch (record->kind) {
    case RECORD_SAMPLE:
    case RECORD_SWITCH:
        if (!admit_activity(capture, record, source))
            return false;
        capture->samples += ring->role == ROLE_EVENT;
        capture->dropped += ring->role == ROLE_EVENT && capture->backlog > DROP_AT;
        return capture->backlog <= DROP_AT;
    case RECORD_THROTTLE:
        return true;
    case RECORD_LOST: {
        uint64_t known = MIN(record->lost, ring->lost_unreported);
        ring->lost_unreported -= known;
        if (record->lost > known)
            report_loss(capture, ring, record->lost - known);
        return false;
    }
    case RECORD_DATA_MAPPING:
        return record->mapping.path[0] == '/' && record->mapping.path[1] != '/' &&
               admit_task_change(capture, record);
    case RECORD_OTHER:
        return false;
    default:
        return admit_task_change(capture, record);
    }
}

static void add_sample(struct capture *capture, struct ring *ring, struct cursor bytes,
                       const struct record *record)
{
    struct cursor stack = record->sample.stack;
    size_t limit = record->pid <= 0 ? 0 : capture->backlog > SHORTEN_AT ? SHORT_STACK : SIZE_MAX;
    /* After a late drain, the kernel needs its room back at once. */
    bool lent = capture->lending && ring->role == ROLE_EVENT && limit && stack.left &&
                ring_contains(ring, bytes) && ring->head - ring->tail <= ring->size / 2;
    if (lent)
        loans_add(capture->loans, ring, bytes.left, stack);
    capture->has_loans |= lent;
    wire_add_trimmed(&capture->batch, bytes, &record->sample, lent ? 0 : limit,
                     lent ? WIRE_MISC_LENT : WIRE_MISC_SHORTENED);
}

static void visit(void *context, struct ring *ring, struct cursor bytes)
{
    struct capture *capture = context;
    uint64_t id;
    memcpy(&id, bytes.at + wire_id_offset(bytes), sizeof id);
    uint64_t origin = map_get(&capture->counters.ids, id);
    /* Outside the sampler an event is known by its layout alone. */
    uint64_t layout_id = origin ? (uint32_t)origin : plan_layout(&capture->plan, ring->role) + 1;
    struct record record;
    if (!record_parse_as(&capture->plan.layouts.all.items[layout_id - 1], bytes, &record))
        return;
    capture->horizon = MAX(capture->horizon, record.time);
    if (!admit(capture, ring, &record, (uint32_t)(origin >> 32)))
        return;

    size_t start = capture->batch.size;
    if (record.kind == RECORD_SAMPLE)
        add_sample(capture, ring, bytes, &record);
    else
        buffer_add(&capture->batch, bytes.at, bytes.left);
    memcpy(capture->batch.bytes + start + wire_id_offset(bytes), &layout_id, sizeof layout_id);
    if (capture->batch.size >= BATCH_SIZE)
        send_batch(capture);
}

void stream_gather(struct capture *capture, uint64_t horizon)
{
    struct counters *counters = &capture->counters;
    capture->backlog = queue_backlog(capture->queue);
    if (!capture->has_loans) {
        bool keeps_up = loans_recall(capture->loans) == 0 && capture->backlog < BATCH_SIZE;
        capture->lending = keeps_up && !capture->options->raw && counters_pace(counters);
    }
    ring_merge(counters->rings.items, counters->rings.count, horizon, visit, capture);
    capture->horizon = MAX(capture->horizon, horizon);

    /* The kernel tells of a loss only with the next record, which may never come. */
    ARRAY_EACH (ring, &counters->rings)
        capture->tasks_lost |=
            (*ring)->role == ROLE_TASKS && (*ring)->fill + LARGEST_TASK_RECORD > (*ring)->size;
    if (capture->tasks_lost) {
        MEMBERS_EACH (member, &capture->targets)
            member->family->described = false;
        capture->tasks_lost = false;
        capture->scan_at = horizon;
    }
    if (capture->has_new_file)
        send_batch(capture);
}

void stream_drain(struct capture *capture, uint64_t horizon)
{
    stream_gather(capture, horizon);
    if (capture->has_loans || capture->has_mappings)
        send_batch(capture);
}
