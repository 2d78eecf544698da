/* The container of perf.data: its header, sections, tool records and compression. */
#include "perfdata_file.h"
#include "stacktop/base/file.h"

#include <errno.h>
#include <poll.h>
#include <zstd.h>

enum {
    PIPE_HEADER_SIZE = 16,
    PIECE = 256 << 10,
    SMALL_PIECE = 2 << 10, /* holds the fields on either side of a stack copy */
    LARGE_SAMPLE = 16 << 10,
    MAX_SECTION = 256 << 20,
    MAX_INFLATION = 1 << 30, /* of one compressed record, which holds at most one ring */
    TYPE_ATTR = 64,
    TYPE_TRACING_DATA = 66,
    TYPE_BUILD_ID = 67,
    TYPE_AUXTRACE = 71,
    TYPE_FEATURE = 80,
    TYPE_COMPRESSED = 81,
    TYPE_COMPRESSED_2 = 83,
};

struct reader {
    int fd, cancel_fd;
    struct buffer input; /* read, and from `used` on not yet consumed */
    size_t used;
    uint64_t offset; /* in the file, of input.bytes[used] */
    bool cancelled;
    bool can_seek;
    bool skipping;        /* the last record of any size was a large sample */
    struct buffer sample; /* its bytes, but for the unused part of its stack copy */
    ZSTD_DStream *inflater;
    struct buffer inflated;
    struct replay replay;
};

bool perfdata_recognise(const void *start, size_t size)
{
    return size >= PERFDATA_MAGIC_SIZE && memcmp(start, PERFDATA_MAGIC, PERFDATA_MAGIC_SIZE) == 0;
}

/* The next `size` bytes, not yet consumed; failed if the input ends first. Valid until the next
 * call. */
static struct cursor peek(struct reader *reader, size_t size)
{
    struct buffer *input = &reader->input;
    while (input->size - reader->used < size) {
        buffer_consume(input, reader->used);
        reader->used = 0;
        struct pollfd ready[] = {{reader->fd, POLLIN}, {reader->cancel_fd, POLLIN}};
        TEMP_FAILURE_RETRY(poll(ready, COUNT_OF(ready), -1));
        reader->cancelled = ready[1].revents;
        if (reader->cancelled)
            break;
        size_t piece = reader->skipping ? MAX(size, SMALL_PIECE) : PIECE;
        off_t position = (off_t)(reader->offset + input->size);
        uint8_t *room = buffer_extend(input, piece);
        ssize_t got = reader->can_seek ? pread(reader->fd, room, piece, position)
                                       : read(reader->fd, room, piece);
        input->size -= piece - (size_t)MAX(got, 0);
        if (got == 0 || (got < 0 && errno != EINTR && errno != EAGAIN))
            break;
    }
    struct cursor available = cursor_of(input->bytes, input->size);
    cursor_take(&available, reader->used);
    return cursor_split(&available, size);
}

static struct cursor take(struct reader *reader, size_t size)
{
    struct cursor bytes = peek(reader, size);
    reader->used += bytes.left;
    reader->offset += bytes.left;
    return bytes;
}

/* Most of a file with stack copies is their unused part, so that is not read. Fails, and takes
 * nothing, unless the sample has the usual shape. */
static struct cursor take_used_part(struct reader *reader, size_t size)
{
    const struct cursor none = {.failed = true};
    struct cursor head = peek(reader, SMALL_PIECE / 2);
    size_t buffered = reader->input.size - reader->used, tail = size - SMALL_PIECE / 8;
    reader->sample.size = 0;
    uint8_t *bytes = buffer_extend(&reader->sample, size + SMALL_PIECE);
    if (head.failed || buffered >= tail)
        return none;
    memcpy(bytes, head.at, buffered);
    /* With its end comes the start of what follows. */
    ssize_t got =
        pread(reader->fd, bytes + tail, size - tail + SMALL_PIECE, (off_t)(reader->offset + tail));
    struct record record;
    if (got < (ssize_t)(size - tail) ||
        !record_parse(&reader->replay.facts.layouts, cursor_of(bytes, size), &record) ||
        record.sample.stack_from + 8 > buffered || record.sample.stack_to < tail + 8)
        return none;
    size_t used_end = MAX(record.sample.stack_from + 8 + record.sample.stack.left, buffered);
    if (!file_read_at(reader->fd, bytes + buffered, used_end - buffered, reader->offset + buffered))
        return none;
    reader->offset += size;
    reader->input.size = reader->used = 0;
    buffer_add(&reader->input, bytes + size, (size_t)got - (size - tail));
    return cursor_of(bytes, size);
}

static struct cursor take_record(struct reader *reader, uint32_t type, size_t size)
{
    struct cursor bytes = {.failed = true};
    if (type == PERF_RECORD_SAMPLE && size > LARGE_SAMPLE && reader->can_seek &&
        !reader->replay.is_own) {
        reader->skipping = true;
        bytes = take_used_part(reader, size);
    } else if (size > SMALL_PIECE) {
        reader->skipping = false;
    }
    return bytes.failed ? take(reader, size) : bytes;
}

/* From what lies before the records, which a pipe has too, or else from elsewhere in a file. */
static struct cursor load(struct reader *reader, struct cursor head,
                          struct perfdata_section section, struct buffer *storage)
{
    cursor_take(&head, section.offset - reader->offset);
    struct cursor bytes = cursor_split(&head, section.size);
    uint8_t last;
    storage->size = 0;
    if (bytes.failed && section.size <= MAX_SECTION &&
        file_read_at(reader->fd, &last, 1, section.offset + section.size - 1) &&
        file_read_at(reader->fd, buffer_extend(storage, section.size), section.size,
                     section.offset))
        return cursor_of(storage->bytes, storage->size);
    return bytes;
}

static struct perfdata_section read_section(struct cursor *bytes)
{
    uint64_t offset = cursor_u64(bytes);
    return (struct perfdata_section){offset, cursor_u64(bytes)};
}

static bool read_sections(struct reader *reader, const struct perfdata_header *header,
                          struct error *error)
{
    struct perfdata_facts *facts = &reader->replay.facts;
    AUTO_BUFFER struct buffer table = {0}, storage = {0};
    uint64_t head_size = header->data.offset - reader->offset;
    struct cursor head =
        head_size <= MAX_SECTION ? peek(reader, head_size) : (struct cursor){.failed = true};
    struct cursor attrs = load(reader, head, header->attrs, &table);
    if (head.failed || attrs.failed || !attrs.left ||
        header->attr_size <= sizeof(struct perfdata_section))
        return FAIL(error, "its header is damaged or cut short");
    while (attrs.left) {
        struct cursor attr =
            cursor_split(&attrs, header->attr_size - sizeof(struct perfdata_section));
        if (!facts_add_attr(facts, attr, load(reader, head, read_section(&attrs), &storage), error))
            return false;
    }
    struct perfdata_section entry = {header->data.offset + header->data.size, sizeof entry};
    for (unsigned feature = 0; header->data.size && feature < 64; feature++) {
        if (!(header->features[0] >> feature & 1))
            continue;
        struct cursor place = load(reader, head, entry, &table);
        if (place.failed) /* in a pipe, or cut off */
            break;
        facts_add_feature(facts, feature, load(reader, head, read_section(&place), &storage));
        entry.offset += sizeof entry;
    }
    take(reader, head_size);
    return true;
}

/* Records can straddle the compressed ones, so one stream runs through the whole file. */
static bool inflate(struct reader *reader, struct cursor body, struct error *error)
{
    if (!reader->inflater && !(reader->inflater = ZSTD_createDStream()))
        mem_exhausted();
    struct buffer *inflated = &reader->inflated;
    ZSTD_inBuffer in = {body.at, body.left, 0};
    for (size_t total = 0, got = PIECE;
         !reader->replay.stopped && (in.pos < in.size || got == PIECE); total += got) {
        ZSTD_outBuffer out = {buffer_extend(inflated, PIECE), PIECE, 0};
        bool failed = ZSTD_isError(ZSTD_decompressStream(reader->inflater, &out, &in));
        got = out.pos;
        inflated->size -= PIECE - got;
        struct cursor rest = cursor_of(inflated->bytes, inflated->size);
        size_t left = rest.left;
        for (struct cursor bytes; !failed && !(bytes = record_next(&rest)).failed; left = rest.left)
            failed = !replay_add(&reader->replay, bytes);
        if (failed || left > UINT16_MAX || total > MAX_INFLATION)
            return FAIL(error, "its compressed data is damaged");
        buffer_consume(inflated, inflated->size - left);
    }
    return true;
}

static bool read_record(struct reader *reader, struct cursor bytes, struct error *error)
{
    struct perfdata_facts *facts = &reader->replay.facts;
    bool describes = !reader->replay.begun; /* later, the events are settled */
    struct cursor body = bytes;
    switch ((uint32_t)cursor_u64(&body)) {
    case TYPE_ATTR: {
        struct cursor sizes = body, attr = cursor_split(&body, cursor_u64(&sizes) >> 32);
        return !describes || facts_add_attr(facts, attr, body, error);
    }
    case TYPE_FEATURE: {
        uint64_t feature = cursor_u64(&body);
        facts_add_feature(facts, describes ? feature : 0, body);
        return true;
    }
    case TYPE_BUILD_ID:
        facts_add_feature(facts, FEATURE_BUILD_IDS, bytes);
        return true;
    case TYPE_TRACING_DATA: { /* this and the next are followed by data that their size leaves out
                               */
        uint32_t size = cursor_u32(&body);
        facts_add_feature(facts, describes ? FEATURE_TRACING_DATA : 0,
                          take(reader, MIN(size, MAX_SECTION)));
        return true;
    }
    case TYPE_AUXTRACE:
        for (uint64_t left = cursor_u64(&body); left && !take(reader, MIN(left, PIECE)).failed;)
            left -= MIN(left, PIECE);
        return true;
    case TYPE_COMPRESSED_2:
        return inflate(reader, cursor_split(&body, cursor_u64(&body)), error);
    case TYPE_COMPRESSED:
        return inflate(reader, body, error);
    default:
        return replay_add(&reader->replay, bytes) || FAIL(error, "a record is damaged");
    }
}

/* `end` is 0 for a pipe, and for a file whose writer was killed. */
static bool read_records(struct reader *reader, uint64_t end, struct error *error)
{
    while (!reader->replay.stopped && (!end || reader->offset < end)) {
        struct cursor header = peek(reader, sizeof(struct perf_event_header));
        uint64_t word = cursor_u64(&header);
        size_t size = word >> 48;
        if (reader->cancelled || (header.failed && !end && reader->used == reader->input.size))
            return true;
        if (!header.failed && size < sizeof(struct perf_event_header))
            return FAIL(error, "a record is damaged");
        struct cursor bytes = take_record(reader, (uint32_t)word, size);
        if (header.failed || bytes.failed)
            return reader->cancelled || FAIL(error, "it is cut short");
        reader->replay.progress = end ? (double)reader->offset / (double)end : 0;
        if (!read_record(reader, bytes, error))
            return false;
    }
    return true;
}

static bool read_all(struct reader *reader, struct error *error)
{
    struct perfdata_header header = {0};
    struct cursor size = peek(reader, 8);
    bool is_pipe = cursor_u64(&size) == PIPE_HEADER_SIZE;
    struct cursor bytes = take(reader, is_pipe ? 8 : sizeof header);
    if (bytes.failed)
        return FAIL(error, "its header is cut short");
    memcpy(&header, bytes.at, bytes.left);
    if (header.features[0] >> FEATURE_DIRECTORY & 1)
        return FAIL(error, "it is part of a folder; record without --threads");
    if (!is_pipe && !read_sections(reader, &header, error))
        return false;
    return read_records(reader, header.data.size ? header.data.offset + header.data.size : 0,
                        error);
}

bool perfdata_read(int fd, int cancel_fd, perfdata_visitor *visit, void *context,
                   struct error *error)
{
    struct reader reader = {fd, cancel_fd, .offset = PERFDATA_MAGIC_SIZE,
                            .can_seek = lseek(fd, 0, SEEK_CUR) == PERFDATA_MAGIC_SIZE,
                            .replay = {.visit = visit, .context = context}};
    bool whole = read_all(&reader, error);
    replay_finish(&reader.replay, whole ? NULL : error->text);
    if (whole && !reader.replay.begun && !reader.cancelled)
        whole = FAIL(error, "it holds no records");
    bool usable = whole || reader.replay.samples;
    replay_deinit(&reader.replay);
    ZSTD_freeDStream(reader.inflater);
    buffer_deinit(&reader.input);
    buffer_deinit(&reader.sample);
    buffer_deinit(&reader.inflated);
    return usable;
}
