/* How long woken threads wait for a CPU. Switch records do not mark a wake-up, but the kernel sums
 * each thread's time in the run queue. What preemptions do not explain of that followed wake-ups.
 *
 * The receiver needs the figure before the switches that it is for. So a thread's first wake-up in
 * a batch reserves a record, which is filled in when the batch is sent. */
#include "sampler.h"

/* Between two readings of one thread, for each thread that there is. */
#define READING_PAUSE (500 * MICROSECOND)
/* After such a delay, a thread is for a while looked for in the queue before each cut. */
#define LONG_DELAY (20 * MILLISECOND)
#define WATCHED_FOR (10 * SECOND)

void wakeups_forget(struct capture *capture)
{
    MEMBERS_EACH (member, &capture->targets)
        member->queued = (struct queued_time){0};
}

void wakeups_note_birth(struct member *member, uint64_t time)
{
    member->queued = (struct queued_time){.known = true, .since = time};
}

/* The time that has not been explained yet, which from now on is. */
static uint64_t read_delay(struct member *member)
{
    struct queued_time *queued = &member->queued;
    uint64_t total;
    if (!procfs_queued_time(member->family->pid, member->tid, &total))
        return 0;
    /* Explaining too much is made up for next time, unless the kernel does not count that wait. */
    queued->explained = queued->known ? MIN(queued->explained, total + LONG_DELAY) : total;
    queued->known = true;
    /* The total may already have some of a wait whose end is still in a ring. */
    uint64_t explained = queued->explained + (queued->since ? clock_now() - queued->since : 0);
    uint64_t delay = total - MIN(total, explained);
    queued->explained += delay;
    return delay;
}

void wakeups_note_sleeper(struct member *member)
{
    if (!member->queued.known)
        read_delay(member);
}

void wakeups_follow(struct capture *capture, struct member *member, const struct record *record)
{
    struct queued_time *queued = &member->queued;
    uint64_t since = queued->since;
    bool woken = queued->asleep || !since;
    queued->since = record->switched.out && record->switched.preempted ? record->time : 0;
    queued->asleep = record->switched.out && !record->switched.preempted;
    if (record->switched.out)
        return;
    queued->explained += since ? record->time - MIN(record->time, since) : 0;
    if (!woken)
        return;
    if (queued->wakeups) {
        queued->wakeups++;
    } else if (record->time >= queued->read_at + capture->targets.alive * READING_PAUSE) {
        queued->wakeups = 1;
        queued->read_at = record->time;
        ARRAY_PUSH(&capture->reservations, {capture->batch.size, member->tid});
        stream_add(capture, (struct record){RECORD_WAKEUPS, .pid = record->pid, .tid = record->tid,
                                            .own.wakeups.count = 1});
    }
}

void wakeups_fill_in(struct capture *capture)
{
    AUTO_BUFFER struct buffer bytes = {0};
    ARRAY_EACH (reservation, &capture->reservations) {
        struct member *member = targets_find(&capture->targets, reservation->tid);
        if (!member || !member->queued.wakeups)
            continue;
        struct record record = {RECORD_WAKEUPS, .time = member->queued.read_at,
                                .pid = member->family->pid, .tid = member->tid,
                                .own.wakeups = {member->queued.wakeups, read_delay(member)}};
        if (record.own.wakeups.delay >= LONG_DELAY * record.own.wakeups.count)
            member->queued.late_at = record.time;
        member->queued.wakeups = 0;
        bytes.size = 0;
        record_write(&bytes, &record, 0);
        memcpy(capture->batch.bytes + reservation->at, bytes.bytes, bytes.size);
    }
    capture->reservations.count = 0;
}

void wakeups_find_late(struct capture *capture)
{
    MEMBERS_EACH (member, &capture->targets) {
        struct queued_time *queued = &member->queued;
        struct record record = {RECORD_WAKEUPS, .pid = member->family->pid, .tid = member->tid};
        bool watched = queued->late_at && capture->horizon < queued->late_at + WATCHED_FOR;
        if (!watched || !queued->asleep || queued->since ||
            !procfs_is_running(record.pid, record.tid))
            continue;
        queued->since = queued->late_at = capture->horizon;
        stream_add(capture, record);
    }
}
