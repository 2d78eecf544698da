/* Writing messages. A task is told of only once it has samples. */
#include "state.h"

enum {
    BATCH_SIZE = 256 << 10,
    LIVE_HELPING = 1 << 20,
    LIVE_BACKLOG = 64 << 20,
    FILE_BACKLOG = 2 << 20
};

struct thread_state *thread_state(struct thread *thread)
{
    if (!thread->extra)
        thread->extra = NEW(struct thread_state);
    return thread->extra;
}

struct process_state *process_state(struct process *process)
{
    if (!process->extra)
        process->extra = NEW(struct process_state);
    return process->extra;
}

void send_batch(struct analysis *analysis, bool wake)
{
    queue_send(analysis->out, &analysis->batch, wake);
    if (analysis->live)
        analysis->congested = queue_backlog(analysis->out) > LIVE_BACKLOG;
    else if (wake)
        analysis->closed = !queue_await_room(analysis->out, FILE_BACKLOG);
}

size_t send_begin(struct analysis *analysis, enum message_kind kind, const void *body, size_t size)
{
    size_t start = analysis->batch.size;
    buffer_add(&analysis->batch, &(struct message_header){kind}, sizeof(struct message_header));
    buffer_add(&analysis->batch, body, size);
    return start;
}

void send_text(struct analysis *analysis, const char *text)
{
    buffer_add(&analysis->batch, text ? text : "", text ? strlen(text) + 1 : 1);
}

void send_end(struct analysis *analysis, size_t start)
{
    struct buffer *batch = &analysis->batch;
    buffer_pad(batch, 8);
    uint32_t size = (uint32_t)(batch->size - start - sizeof(struct message_header));
    memcpy(batch->bytes + start + offsetof(struct message_header, size), &size, sizeof size);
    /* Taken in by larger helpings, samples need fewer rounds of naming. */
    if (batch->size >= BATCH_SIZE)
        send_batch(analysis, !analysis->live || queue_backlog(analysis->out) >= LIVE_HELPING);
}

void send_message(struct analysis *analysis, enum message_kind kind, const void *body, size_t size)
{
    send_end(analysis, send_begin(analysis, kind, body, size));
}

static void send_gone(struct analysis *analysis, uint32_t thread, uint32_t process)
{
    if (thread || process)
        send_message(analysis, MESSAGE_GONE, &(struct message_gone){thread, process},
                     sizeof(struct message_gone));
}

static void send_process(struct analysis *analysis, struct process *process)
{
    struct process_state *state = process_state(process);
    if (state->announced.serial == process->serial &&
        state->announced.revision == process->revision)
        return;
    if (state->announced.serial != process->serial) {
        send_gone(analysis, state->any_thread, state->announced.serial);
        state->any_thread = 0;
    }
    state->announced = (struct announced){process->serial, process->revision};
    struct message_task task = {.serial = process->serial, .id = process->pid};
    memcpy(task.name, process->name, sizeof task.name);
    size_t start = send_begin(analysis, MESSAGE_PROCESS, &task, sizeof task);
    send_text(analysis, process->command);
    send_text(analysis, process->cgroup);
    send_end(analysis, start);
}

uint32_t send_thread(struct analysis *analysis, struct thread *thread)
{
    struct announced *announced = &thread_state(thread)->announced;
    if (announced->serial != thread->serial)
        send_gone(analysis, announced->serial, 0);
    send_process(analysis, thread->process);
    if (announced->serial != thread->serial || announced->revision != thread->revision) {
        *announced = (struct announced){thread->serial, thread->revision};
        struct message_task task = {thread->serial, thread->process->serial, thread->tid};
        memcpy(task.name, thread->name, sizeof task.name);
        send_message(analysis, MESSAGE_THREAD, &task, sizeof task);
    }
    return thread->serial;
}

uint32_t send_any_thread(struct analysis *analysis, struct process *process)
{
    struct thread *leader = tasks_find_thread(&analysis->tasks, process->pid);
    if (leader && leader->process == process && process->threads == 1)
        return send_thread(analysis, leader);
    struct process_state *state = process_state(process);
    send_process(analysis, process);
    if (!state->any_thread) {
        state->any_thread = ++analysis->tasks.serials;
        struct message_task task = {state->any_thread, process->serial, 0, "[any thread]"};
        send_message(analysis, MESSAGE_THREAD, &task, sizeof task);
    }
    return state->any_thread;
}

void send_changes(struct analysis *analysis, struct thread *thread)
{
    if (thread_state(thread)->announced.serial == thread->serial)
        send_thread(analysis, thread);
    else if (process_state(thread->process)->announced.serial == thread->process->serial)
        send_process(analysis, thread->process);
}

size_t send_begin_sample(struct analysis *analysis, struct message_sample message,
                         const struct call_stack *stack)
{
    /* Room is left for the two labels. */
    message.frame_count = stack ? (uint32_t)MIN(stack->frames.count, PROFILE_MAX_DEPTH - 2) : 0;
    message.sample.stop = stack ? stack->stop : STOP_WHOLE;
    size_t start = send_begin(analysis, MESSAGE_SAMPLE, &message, sizeof message);
    if (stack)
        buffer_add(&analysis->batch, stack->frames.items,
                   message.frame_count * sizeof(struct code_address));
    return start;
}

void send_thread_gone(void *analysis, struct thread *thread)
{
    struct thread_state *state = thread_state(thread);
    send_gone(analysis, state->announced.serial, 0);
    waits_free(state->wait);
    free(state);
}

void send_process_gone(void *analysis, struct process *process)
{
    struct process_state *state = process_state(process);
    ledger_close(analysis, process);
    send_gone(analysis, state->any_thread, state->announced.serial);
    free(state);
}
