/* The input is a .gopclntab section. */
#include "stacktop/base/file.h"
#include "symbols/go_table.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool read_input(void *context, uint64_t offset, void *bytes, size_t size)
{
    memcpy(bytes, (const uint8_t *)context + offset, size); /* ASan checks the table's bounds */
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("input", 0);
    file_write(fd, data, size);
    struct elf_segment segment = {.type = PT_LOAD, .size = size};
    struct elf_section section = {.name = ".gopclntab", .size = size};
    struct elf_file elf = {
        .fd = fd, .size = size, .word = 8, .segments = {&segment, 1}, .sections = {&section, 1}};
    struct go_table table;
    go_table_init(&table, &elf, read_input, (void *)data);
    table.function_data = 1;
    for (uint64_t offset = 0; offset < 256; offset += 5) {
        struct go_function function;
        char text[64];
        uint32_t frame_size;
        if (!go_table_find(&table, table.text + offset, &function))
            continue;
        go_name(&table, function.name, text, sizeof text);
        go_inlined_call(&table, &elf, &function, table.text + offset, &(struct go_inlined_call){0});
        go_frame_size(&table, &function, table.text + offset, &frame_size);
        go_position(&table, &function, table.text + offset, text, sizeof text);
    }
    return 0;
}
