/* Parsing records. The bytes may come from any file, so nothing in them is trusted. */
#include "wire.h"

enum { HEADER_SIZE = sizeof(struct perf_event_header), FIRST_TOOL_TYPE = 64 };
enum { FORMAT_LOST = 1 << 4, BRANCH_COUNTERS = 1 << 19 }; /* newer than some kernel headers */

void layouts_deinit(struct layouts *layouts)
{
    ARRAY_EACH (layout, &layouts->all) {
        free(layout->name);
        free(layout->weight);
        free(layout->format);
    }
    ARRAY_FREE(&layouts->all);
    map_deinit(&layouts->ids);
}

bool layout_is_clock(const struct layout *layout)
{
    return layout->attr.type == PERF_TYPE_SOFTWARE &&
           (layout->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
            layout->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

struct cursor record_next(struct cursor *stream)
{
    struct cursor header = *stream;
    cursor_take(&header, offsetof(struct perf_event_header, size));
    uint16_t size = cursor_u16(&header);
    return cursor_split(stream, size < HEADER_SIZE ? UINT64_MAX : size);
}

/* The size of the 8-byte fields that a mask selects. */
static size_t fields_size(uint64_t mask)
{
    return 8 * (size_t)__builtin_popcountll(mask);
}

static struct cursor split_array(struct cursor *body, uint64_t count, size_t item_size)
{
    return cursor_split(body, MIN(count, UINT32_MAX) * item_size);
}

static void read_task(struct cursor *body, struct record *record)
{
    record->pid = (int32_t)cursor_u32(body);
    record->tid = (int32_t)cursor_u32(body);
}

/* The fields that samples and the trailers of other records share. */
static void read_identity(uint64_t type, struct cursor *body, struct record *record)
{
    if (type & PERF_SAMPLE_TID)
        read_task(body, record);
    if (type & PERF_SAMPLE_TIME)
        record->time = cursor_u64(body);
    cursor_take(body,
                fields_size(type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
    if (type & PERF_SAMPLE_CPU)
        record->cpu = (uint32_t)cursor_u64(body);
}

static void skip_counts(uint64_t format, struct cursor *body)
{
    uint64_t members = format & PERF_FORMAT_GROUP ? cursor_u64(body) : 1;
    cursor_take(body, fields_size(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
                                            PERF_FORMAT_TOTAL_TIME_RUNNING)));
    split_array(body, members, 8 + fields_size(format & (PERF_FORMAT_ID | FORMAT_LOST)));
}

static struct cursor read_branches(uint64_t options, struct cursor *body)
{
    uint64_t count = cursor_u64(body);
    cursor_take(body, fields_size(options & PERF_SAMPLE_BRANCH_HW_INDEX));
    struct cursor branches = split_array(body, count, sizeof(struct perf_branch_entry));
    split_array(body, count, fields_size(options & BRANCH_COUNTERS));
    return branches;
}

static void read_sample(const struct perf_event_attr *attr, uint16_t misc, struct cursor *body,
                        struct record *record)
{
    struct record_sample *sample = &record->sample;
    uint64_t type = attr->sample_type;
    size_t size = HEADER_SIZE + body->left;
    sample->in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    sample->shortened = misc & WIRE_MISC_SHORTENED;
    sample->lent = misc & WIRE_MISC_LENT;
    cursor_take(body, fields_size(type & PERF_SAMPLE_IDENTIFIER));
    if (type & PERF_SAMPLE_IP)
        sample->ip = cursor_u64(body);
    read_identity(type, body, record);
    sample->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(body)
                     : attr->freq              ? 1
                                               : attr->sample_period;
    if (type & PERF_SAMPLE_READ)
        skip_counts(attr->read_format, body);
    if (type & PERF_SAMPLE_CALLCHAIN)
        sample->chain = split_array(body, cursor_u64(body), 8);
    if (type & PERF_SAMPLE_RAW)
        sample->raw = cursor_split(body, cursor_u32(body));
    if (type & PERF_SAMPLE_BRANCH_STACK)
        sample->branches = read_branches(attr->branch_sample_type, body);
    if (type & PERF_SAMPLE_REGS_USER) {
        sample->abi = cursor_u64(body);
        sample->register_mask = sample->abi ? attr->sample_regs_user : 0;
        sample->registers = cursor_split(body, fields_size(sample->register_mask));
    }
    if (type & PERF_SAMPLE_STACK_USER) {
        sample->stack_from = size - body->left;
        struct cursor reserved = cursor_split(body, cursor_u64(body));
        /* Beyond the used size lies whatever the ring held before. */
        uint64_t used = reserved.left ? cursor_u64(body) : 0;
        sample->stack = cursor_of(reserved.at, MIN(used, reserved.left));
        sample->stack_to = size - body->left;
    }
}

static void read_mapping(const struct perf_event_attr *attr, struct perf_event_header header,
                         struct cursor *body, struct record *record)
{
    struct mapping_origin *mapping = &record->mapping;
    read_task(body, record);
    mapping->pid = record->pid;
    mapping->start = cursor_u64(body);
    mapping->size = cursor_u64(body);
    mapping->file_offset = cursor_u64(body);
    if (header.type == PERF_RECORD_MMAP2) {
        /* Another listener's request for build ids can leave the flag set on our records. */
        if (attr->build_id && (header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
            uint8_t size = (uint8_t)cursor_u32(body);
            const uint8_t *id = cursor_take(body, MODULE_MAX_BUILD_ID);
            mapping->build_id_size = id ? MIN(size, MODULE_MAX_BUILD_ID) : 0;
            if (id)
                memcpy(mapping->build_id, id, mapping->build_id_size);
        } else {
            mapping->major = cursor_u32(body);
            mapping->minor = cursor_u32(body);
            mapping->inode = cursor_u64(body);
            cursor_take(body, 8); /* the inode's generation */
        }
        cursor_take(body, 8); /* protection and flags */
    }
    mapping->path = cursor_string(body);
}

static void read_lineage(struct cursor *body, struct record *record)
{
    record->pid = (int32_t)cursor_u32(body);
    record->parent.pid = (int32_t)cursor_u32(body);
    record->tid = (int32_t)cursor_u32(body);
    record->parent.tid = (int32_t)cursor_u32(body);
}

static enum record_kind read_body(const struct perf_event_attr *attr,
                                  struct perf_event_header header, struct cursor *body,
                                  struct record *record)
{
    switch (header.type) {
    case PERF_RECORD_SAMPLE:
        read_sample(attr, header.misc, body, record);
        return RECORD_SAMPLE;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        read_mapping(attr, header, body, record);
        return header.misc & PERF_RECORD_MISC_MMAP_DATA ? RECORD_DATA_MAPPING : RECORD_MAPPING;
    case PERF_RECORD_COMM:
        read_task(body, record);
        record->name.text = cursor_string(body);
        record->name.exec = header.misc & PERF_RECORD_MISC_COMM_EXEC;
        return RECORD_NAME;
    case PERF_RECORD_FORK:
        read_lineage(body, record);
        return RECORD_FORK;
    case PERF_RECORD_EXIT:
        read_lineage(body, record);
        return RECORD_EXIT;
    case PERF_RECORD_LOST:
        cursor_take(body, 8); /* the id */
        record->lost = cursor_u64(body);
        return RECORD_LOST;
    case PERF_RECORD_THROTTLE:
        return RECORD_THROTTLE;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        record->switched.out = header.misc & PERF_RECORD_MISC_SWITCH_OUT;
        record->switched.preempted = header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
        return RECORD_SWITCH;
    default:
        return RECORD_OTHER;
    }
}

static struct perf_event_header read_header(struct cursor *bytes)
{
    struct perf_event_header header = {.type = cursor_u32(bytes)};
    header.misc = cursor_u16(bytes);
    header.size = cursor_u16(bytes);
    return header;
}

bool record_parse_as(const struct layout *layout, struct cursor bytes, struct record *record)
{
    const struct perf_event_attr *attr = &layout->attr;
    struct perf_event_header header = read_header(&bytes);
    memset(record, 0, sizeof *record);
    record->layout = layout;
    if (header.type != PERF_RECORD_SAMPLE && attr->sample_id_all) {
        uint64_t type =
            attr->sample_type & (WIRE_SAMPLE_TYPE | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID);
        struct cursor trailer = bytes;
        bytes = cursor_split(&trailer, bytes.left - fields_size(type));
        read_identity(type, &trailer, record);
    }
    record->kind = read_body(attr, header, &bytes, record);
    return !bytes.failed;
}

static bool parse_own(struct cursor body, struct record *record)
{
    memset(record, 0, sizeof *record);
    if (cursor_u32(&body) != WIRE_OWN_MAGIC)
        return true;
    uint32_t kind = cursor_u32(&body);
    record->kind = kind >= RECORD_SETUP && kind <= RECORD_WAKEUPS ? kind : RECORD_OTHER;
    record->time = cursor_u64(&body);
    read_task(&body, record);
    for (size_t i = 0; i < RECORD_NUMBERS; i++)
        record->own.numbers[i] = cursor_u64(&body);
    for (size_t i = 0; i < RECORD_TEXTS; i++)
        record->own.texts[i] = cursor_string(&body);
    record->own.stack = cursor_split(&body, cursor_u32(&body));
    return !body.failed;
}

/* All of a file's layouts keep the id in the same place, so the first one tells where. */
static uint64_t find_id(uint64_t type, bool is_sample, struct cursor body)
{
    size_t offset;
    if (type & PERF_SAMPLE_IDENTIFIER)
        offset = is_sample ? 0 : body.left - 8;
    else if (!(type & PERF_SAMPLE_ID))
        return 0;
    else if (is_sample)
        offset = fields_size(
            type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
    else
        offset = body.left - 8 - fields_size(type & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
    cursor_take(&body, offset);
    return cursor_u64(&body);
}

bool record_parse(const struct layouts *layouts, struct cursor bytes, struct record *record)
{
    struct cursor body = bytes;
    uint32_t type = read_header(&body).type;
    if (type >= FIRST_TOOL_TYPE)
        return parse_own(type == WIRE_FINISHED_ROUND ? body : cursor_of(NULL, 0), record);
    if (!layouts->all.count)
        return false;
    uint64_t id = find_id(layouts->all.items[0].attr.sample_type, type == PERF_RECORD_SAMPLE, body);
    uint64_t index = map_get(&layouts->ids, id);
    return record_parse_as(&layouts->all.items[index ? index - 1 : 0], bytes, record);
}
