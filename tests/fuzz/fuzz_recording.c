/* The contents of a recording. The input is a byte of variants, then columns that each end in two
 * bytes of 0xfe. It is given valid blocks, since no mutation would get past their checksums. */
#include "formats/recording.h"
#include "imports.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_of(data, size);
    uint8_t variant = cursor_u8(&input);
    AUTO_BUFFER struct buffer bytes = {0};
    struct block_writer *writer = block_writer_create(&bytes);
    struct buffer columns[COLUMN_COUNT] = {0};
    size_t last_block = 0;
    while (input.left) {
        for (size_t i = 0; i < COLUMN_COUNT && input.left; i++) {
            const uint8_t *end = memmem(input.at, input.left, "\xfe\xfe", 2);
            size_t length = end ? (size_t)(end - input.at) : input.left;
            buffer_add(&columns[i], cursor_take(&input, length), length);
            cursor_take(&input, 2);
        }
        last_block = bytes.size;
        block_write(writer, variant >> 5 & BLOCK_FORGETS, columns);
    }
    block_writer_destroy(writer);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        buffer_deinit(&columns[i]);
    import_and_export(bytes.bytes, bytes.size, last_block, variant);
    return 0;
}
