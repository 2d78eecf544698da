/* The blocks of a recording. All of them continue one zstd stream. */
#include "recording.h"

#include <inttypes.h>
#include <zlib.h>
#include <zstd.h>

enum {
    MAGIC_SIZE = sizeof RECORDING_MAGIC - 1,
    HEADER_SIZE = MAGIC_SIZE + 4,
    BLOCK_HEADER_SIZE = 12,
    LEVEL = 6,
    WINDOW_LOG = 19,
    TABLE_LOG = 15,
    MAX_WINDOW_LOG = 23,
    /* A column of this size repays entropy tables of its own, which a flush gives it. */
    OWN_TABLES_FROM = 256,
};

struct block_writer {
    ZSTD_CCtx *zstd;
    struct buffer *out;
};

struct block_reader {
    ZSTD_DCtx *zstd;
    bool has_header;
    struct buffer plain;
};

/* A block that compresses too well is padded, so that no small file can demand much memory. */
static size_t stored_size(size_t packed, size_t plain)
{
    return MAX(packed, plain / RECORDING_MAX_EXPANSION);
}

/* Covers all of a block that follows the checksum itself. */
static uint32_t checksum(const uint8_t *block, size_t stored)
{
    return (uint32_t)crc32_z(0, block + 4, BLOCK_HEADER_SIZE - 4 + stored);
}

struct block_writer *block_writer_create(struct buffer *out)
{
    struct block_writer *writer = NEW(struct block_writer);
    *writer = (struct block_writer){ZSTD_createCCtx(), out};
    if (!writer->zstd)
        mem_exhausted();
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_windowLog, WINDOW_LOG);
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_hashLog, TABLE_LOG);
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_chainLog, TABLE_LOG);
    buffer_add_text(out, RECORDING_MAGIC);
    buffer_add_uint(out, RECORDING_VERSION, 4);
    return writer;
}

static void pack(struct block_writer *writer, const struct buffer *plain, ZSTD_EndDirective mode)
{
    ZSTD_inBuffer input = {plain->bytes, plain->size, 0};
    size_t unflushed;
    do {
        size_t room = ZSTD_compressBound(plain->size);
        ZSTD_outBuffer output = {buffer_extend(writer->out, room), room, 0};
        unflushed = ZSTD_compressStream2(writer->zstd, &output, &input, mode);
        if (ZSTD_isError(unflushed)) /* with valid parameters only an allocation can fail */
            mem_exhausted();
        writer->out->size -= room - output.pos;
    } while (input.pos < input.size || (mode != ZSTD_e_continue && unflushed));
}

void block_write(struct block_writer *writer, unsigned flags, struct buffer columns[COLUMN_COUNT])
{
    struct buffer *out = writer->out;
    size_t start = out->size;
    buffer_extend(out, BLOCK_HEADER_SIZE);
    AUTO_BUFFER struct buffer directory = {0};
    buffer_add_uleb(&directory, flags);
    buffer_add_uleb(&directory, COLUMN_COUNT);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        buffer_add_uleb(&directory, columns[i].size);
    pack(writer, &directory, ZSTD_e_continue);
    size_t plain = directory.size;
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        bool flush =
            i + 1 == COLUMN_COUNT || MAX(columns[i].size, columns[i + 1].size) >= OWN_TABLES_FROM;
        pack(writer, &columns[i], flush ? ZSTD_e_flush : ZSTD_e_continue);
        plain += columns[i].size;
        columns[i].size = 0;
    }
    size_t packed = out->size - start - BLOCK_HEADER_SIZE, stored = stored_size(packed, plain);
    memset(buffer_extend(out, stored - packed), 0, stored - packed);
    uint32_t header[3] = {0, (uint32_t)packed, (uint32_t)plain};
    memcpy(out->bytes + start, header, sizeof header);
    header[0] = checksum(out->bytes + start, stored);
    memcpy(out->bytes + start, header, sizeof header);
}

void block_writer_destroy(struct block_writer *writer)
{
    ZSTD_freeCCtx(writer->zstd);
    free(writer);
}

struct block_reader *block_reader_create(void)
{
    struct block_reader *reader = NEW(struct block_reader);
    reader->zstd = ZSTD_createDCtx();
    if (!reader->zstd)
        mem_exhausted();
    ZSTD_DCtx_setParameter(reader->zstd, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);
    return reader;
}

static bool read_header(struct cursor *input, struct error *error)
{
    struct cursor magic = cursor_split(input, MAGIC_SIZE);
    uint32_t version = cursor_u32(input);
    if (!magic.at || memcmp(magic.at, RECORDING_MAGIC, MAGIC_SIZE) != 0)
        return FAIL(error,
                    "its line ends were changed on the way, as by ssh -t or a copy in text mode");
    return version == RECORDING_VERSION ||
           FAIL(error, "it is of version %" PRIu32 ", and this stacktop reads version %d", version,
                RECORDING_VERSION);
}

static bool unpack(struct block_reader *reader, const uint8_t *packed, size_t size, size_t plain)
{
    reader->plain.size = 0;
    ZSTD_inBuffer input = {packed, size, 0};
    /* The spare byte shows a block that holds more than it says. */
    ZSTD_outBuffer output = {buffer_extend(&reader->plain, plain + 1), plain + 1, 0};
    while (input.pos < input.size && output.pos < output.size)
        if (ZSTD_isError(ZSTD_decompressStream(reader->zstd, &output, &input)))
            return false;
    return output.pos == plain;
}

static bool split_columns(struct cursor plain, struct block *block)
{
    *block = (struct block){.flags = (unsigned)cursor_uleb(&plain)};
    uint64_t count = cursor_uleb(&plain), sizes[COLUMN_COUNT] = {0};
    for (uint64_t i = 0; i < count && !plain.failed; i++) {
        uint64_t size = cursor_uleb(&plain);
        if (i < COLUMN_COUNT)
            sizes[i] = size;
    }
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        block->columns[i] = cursor_split(&plain, sizes[i]);
    return !plain.failed;
}

enum block_result block_read(struct block_reader *reader, struct cursor *input, struct block *block,
                             struct error *error)
{
    if (!reader->has_header) {
        if (input->left < HEADER_SIZE)
            return BLOCK_INCOMPLETE;
        if (!read_header(input, error))
            return BLOCK_REFUSED;
        reader->has_header = true;
    }
    struct cursor rest = *input;
    uint32_t expected = cursor_u32(&rest), packed = cursor_u32(&rest), plain = cursor_u32(&rest);
    if (MAX(packed, plain) > RECORDING_MAX_BLOCK) {
        error_set(error, "a block is larger than the limit of %d MiB", RECORDING_MAX_BLOCK >> 20);
        return BLOCK_REFUSED;
    }
    const uint8_t *bytes = cursor_take(&rest, stored_size(packed, plain));
    if (rest.failed)
        return BLOCK_INCOMPLETE;
    if (checksum(input->at, stored_size(packed, plain)) != expected) {
        error_set(error, "a block is damaged: its checksum is wrong");
        return BLOCK_REFUSED;
    }
    if (!unpack(reader, bytes, packed, plain) ||
        !split_columns(cursor_of(reader->plain.bytes, plain), block)) {
        error_set(error, "a block is damaged: it does not unpack to its stated size");
        return BLOCK_REFUSED;
    }
    *input = rest;
    return BLOCK_READ;
}

void block_reader_destroy(struct block_reader *reader)
{
    ZSTD_freeDCtx(reader->zstd);
    buffer_deinit(&reader->plain);
    free(reader);
}
