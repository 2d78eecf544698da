/* The context switches and last-branch records of a Chrome trace. */
#include "chrome.h"
#include "layout.h"
#include "output.h"

#include <ctype.h>
#include <inttypes.h>

enum { COMM_SIZE = 16 };

struct task {
    char comm[COMM_SIZE];
    uint32_t pid, tid;
};

/* Readers of ftrace text split it at blanks, brackets and equals signs, and give up on the whole
 * file at a line that they cannot split. What is left needs no escapes in JSON either. */
static struct task task_of(const struct profile *profile, const struct lane *lane)
{
    if (!lane)
        return (struct task){"<idle>"};
    struct task task = {"_", lane->pid, lane->tid};
    const char *name = profile_text(profile, lane->thread->name);
    for (size_t i = 0; name[i] && i < COMM_SIZE - 1; i++)
        task.comm[i] =
            (isascii(name[i]) && isalnum(name[i])) || strchr("./-", name[i]) ? name[i] : '_';
    return task;
}

static void add_task(struct buffer *text, const char *prefix, const struct task *task)
{
    const char *const parts[] = {prefix, "comm=", task->comm, " ", prefix, "pid="};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_add_text(text, parts[i]);
    output_number(text, task->tid);
    ADD_LITERAL(text, " ");
    buffer_add_text(text, prefix);
    ADD_LITERAL(text, "prio=120");
}

static void add_switch(const struct profile *profile, const struct cpu_switch *event,
                       struct buffer *text)
{
    static const char *const states[] = {[SWITCH_PREEMPTED] = "R",
                                         [SWITCH_BLOCKED] = "S",
                                         [SWITCH_EXITED] = "X",
                                         [SWITCH_FROM_OTHER] = "R"};
    struct task out = task_of(profile, event->out), in = task_of(profile, event->in);
    buffer_printf(text, "%s-%" PRIu32 " (%" PRIu32 ") [%03u] .... %" PRIu64 ".%06" PRIu64 ": ",
                  out.comm, out.tid, out.pid, event->cpu, event->time / SECOND,
                  event->time % SECOND / MICROSECOND);
    if (event->kind == SWITCH_WAKEUP) {
        ADD_LITERAL(text, "sched_waking: ");
        add_task(text, "", &in);
        buffer_printf(text, " target_cpu=%03u\\n", event->cpu);
        return;
    }
    ADD_LITERAL(text, "sched_switch: ");
    add_task(text, "prev_", &out);
    ADD_LITERAL(text, " prev_state=");
    buffer_add_text(text, states[event->kind]);
    ADD_LITERAL(text, " ==> ");
    add_task(text, "next_", &in);
    ADD_LITERAL(text, "\\n");
}

void chrome_add_switches(const struct timeline *timeline, struct buffer *text, FILE *out)
{
    size_t count;
    AUTO_FREE struct cpu_switch *switches = timeline_switches(timeline, &count);
    if (!count)
        return;
    ADD_LITERAL(text, ",\n\"systemTraceEvents\":\"# tracer: nop\\n");
    for (size_t i = 0; i < count; i++) {
        add_switch(timeline->profile, &switches[i], text);
        output_drain_if_full(text, out);
    }
    ADD_LITERAL(text, "\"");
}

static void add_branch_end(const struct profile *profile, const struct placement *layout,
                           const char *key, uint32_t id, struct buffer *text)
{
    const struct profile_frame *frame = &profile->frames.items[id];
    buffer_printf(text, "\"%s\":\"0x%" PRIx64 "\",\"%sFunction\":", key,
                  layout_address(layout, frame), key);
    output_json(text, profile_text(profile, profile->functions.items[frame->function].brief));
}

static void add_branch_record(const struct profile *profile, const struct placement *layout,
                              const struct profile_detail *detail, struct buffer *text)
{
    const struct sample *sample = profile_sample(profile, detail->sample);
    const struct profile_thread *thread = &profile->threads.items[sample->thread];
    buffer_printf(text, "{\"cpu\":%u,\"pid\":%" PRId32 ",\"tid\":%" PRId32 ",\"ts\":", sample->cpu,
                  profile->processes.items[thread->process].pid, thread->tid);
    output_microseconds(text, sample->time);
    ADD_LITERAL(text, ",\"branches\":[");
    for (uint32_t i = 0; i < detail->branch_count; i++) {
        const struct profile_branch *branch = &detail->branches[i];
        buffer_add_text(text, i ? ",{" : "{");
        add_branch_end(profile, layout, "from", branch->from, text);
        ADD_LITERAL(text, ",");
        add_branch_end(profile, layout, "to", branch->to, text);
        buffer_printf(text, ",\"cycles\":%" PRIu32 ",\"mispredicted\":%s}", branch->cycles,
                      branch->mispredicted ? "true" : "false");
    }
    ADD_LITERAL(text, "]}");
}

void chrome_add_branches(const struct timeline *timeline, struct buffer *text, FILE *out)
{
    const struct profile *profile = timeline->profile;
    AUTO_FREE struct placement *layout = NULL;
    ARRAY_EACH (detail, &profile->details) {
        if (!detail->branch_count || detail->sample < timeline->extent.first ||
            detail->sample >= timeline->extent.end ||
            !query_node_at(timeline->query, detail->sample))
            continue;
        buffer_add_text(text, layout ? ",\n" : ",\n\"lastBranch\":{\"records\":[\n");
        if (!layout)
            layout = layout_modules(profile);
        add_branch_record(profile, layout, detail, text);
        output_drain_if_full(text, out);
    }
    if (layout)
        ADD_LITERAL(text, "]}");
}
