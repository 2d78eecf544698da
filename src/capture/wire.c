#include "wire.h"

#include <sys/mman.h>

enum { HEADER_SIZE = sizeof(struct perf_event_header), MAX_TEXT = 4096 };

static void add_string(struct buffer *out, const char *text)
{
    buffer_add(out, text, text ? strnlen(text, MAX_TEXT) : 0);
    buffer_add_uint(out, 0, 1);
}

static void add_task(struct buffer *out, int32_t pid, int32_t tid)
{
    buffer_add_uint(out, (uint32_t)pid, 4);
    buffer_add_uint(out, (uint32_t)tid, 4);
}

static void add_own(struct buffer *out, size_t start, const struct record *record)
{
    const struct record_own *own = &record->own;
    buffer_add_uint(out, WIRE_OWN_MAGIC, 4);
    buffer_add_uint(out, record->kind, 4);
    buffer_add_uint(out, record->time, 8);
    add_task(out, record->pid, record->tid);
    buffer_add(out, own->numbers, sizeof own->numbers);
    for (size_t i = 0; i < RECORD_TEXTS; i++)
        add_string(out, own->texts[i]);
    size_t size = MIN(own->stack.left, WIRE_MAX_SIZE - (out->size - start) - 4);
    buffer_add_uint(out, size, 4);
    buffer_add(out, own->stack.at, size);
}

static void add_mapping(struct buffer *out, const struct record *record)
{
    const struct mapping_origin *mapping = &record->mapping;
    add_task(out, record->pid, record->tid);
    buffer_add_uint(out, mapping->start, 8);
    buffer_add_uint(out, mapping->size, 8);
    buffer_add_uint(out, mapping->file_offset, 8);
    buffer_add_uint(out, mapping->major, 4);
    buffer_add_uint(out, mapping->minor, 4);
    buffer_add_uint(out, mapping->inode, 8);
    buffer_add_uint(out, 0, 8); /* the inode's generation */
    buffer_add_uint(out, PROT_READ | (record->kind == RECORD_MAPPING ? PROT_EXEC : 0), 4);
    buffer_add_uint(out, MAP_PRIVATE, 4);
    add_string(out, mapping->path);
}

static struct perf_event_header add_body(struct buffer *out, size_t start,
                                         const struct record *record, uint64_t id)
{
    switch (record->kind) {
    case RECORD_MAPPING:
        add_mapping(out, record);
        return (struct perf_event_header){
            PERF_RECORD_MMAP2, record->pid < 0 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER};
    case RECORD_DATA_MAPPING:
        add_mapping(out, record);
        return (struct perf_event_header){PERF_RECORD_MMAP2,
                                          PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA};
    case RECORD_NAME:
        add_task(out, record->pid, record->tid);
        add_string(out, record->name.text);
        return (struct perf_event_header){PERF_RECORD_COMM,
                                          record->name.exec ? PERF_RECORD_MISC_COMM_EXEC : 0};
    case RECORD_EXIT:
        add_task(out, record->pid, record->parent.pid);
        add_task(out, record->tid, record->parent.tid);
        buffer_add_uint(out, record->time, 8);
        return (struct perf_event_header){PERF_RECORD_EXIT};
    case RECORD_LOST:
        buffer_add_uint(out, id, 8);
        buffer_add_uint(out, record->lost, 8);
        return (struct perf_event_header){PERF_RECORD_LOST};
    default:
        add_own(out, start, record);
        return (struct perf_event_header){WIRE_FINISHED_ROUND};
    }
}

void record_write(struct buffer *out, const struct record *record, uint64_t id)
{
    size_t start = out->size;
    buffer_extend(out, HEADER_SIZE);
    struct perf_event_header header = add_body(out, start, record, id);
    buffer_pad(out, 8);
    if (header.type != WIRE_FINISHED_ROUND) {
        add_task(out, record->pid, record->tid);
        buffer_add_uint(out, record->time, 8);
        buffer_add_uint(out, record->cpu, 8);
        buffer_add_uint(out, id, 8);
    }
    header.size = (uint16_t)(out->size - start);
    memcpy(out->bytes + start, &header, sizeof header);
}

void wire_add_trimmed(struct buffer *out, struct cursor bytes, const struct record_sample *sample,
                      size_t stack_limit, uint16_t mark)
{
    if (sample->stack_from == sample->stack_to) {
        buffer_add(out, bytes.at, bytes.left);
        return;
    }
    size_t start = out->size, kept = MIN(sample->stack.left, stack_limit) & ~(size_t)7;
    buffer_add(out, bytes.at, sample->stack_from);
    buffer_add_uint(out, kept, 8);
    buffer_add(out, sample->stack.at, kept);
    if (kept)
        buffer_add_uint(out, kept, 8);
    buffer_add(out, bytes.at + sample->stack_to, bytes.left - sample->stack_to);

    struct perf_event_header header;
    memcpy(&header, bytes.at, sizeof header);
    header.size = (uint16_t)(out->size - start);
    if (sample->stack.left > stack_limit)
        header.misc |= mark;
    memcpy(out->bytes + start, &header, sizeof header);
}

size_t wire_id_offset(struct cursor bytes)
{
    size_t last = bytes.left - 8;
    return cursor_u32(&bytes) == PERF_RECORD_SAMPLE ? HEADER_SIZE : last;
}

size_t wire_time_offset(const struct perf_event_header *header)
{
    /* A sample starts: id, ip, task, time. Any other record ends: task, time, cpu, id. */
    return header->type == PERF_RECORD_SAMPLE ? HEADER_SIZE + 24 : header->size - 24U;
}
