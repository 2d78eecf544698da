/* What the project itself parses of an ELF file's debug data: line rows, entries, range lists and a
 * package's index. libdwarf's own parsing is left out. It is known to crash on damaged input, which
 * is why it runs in a helper process. */
#include "stacktop/base/file.h"
#include "symbols/dwarf_lines.h"
#include "symbols/dwarf_scan.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_ranges(void *context, const struct code_entry *entry)
{
    range_list ranges = {0};
    ranges_add_code(&ranges, context, &entry->code, 1);
    ranges_sort(&ranges);
    ranges_find(&ranges, entry->code.low.value, true);
    free(ranges.items);
}

static void read_first_unit(const struct dwarf_file *file, uint16_t version)
{
    struct unit_bases bases = {
        .version = version,
        .address_size = 8,
        .offset_size = 4,
        .addresses = file->sections[SECTION_ADDR],
        .list_table = 12,
        .lists = file->sections[version >= 5 ? SECTION_RNGLISTS : SECTION_RANGES]};
    struct unit_layout layout = {0};
    if (unit_layout_load(&layout, file, 0, file->sections[SECTION_INFO].left, &bases))
        unit_scan(&layout, version >= 5 ? 12 : 11, true, read_ranges, &bases);
    unit_layout_deinit(&layout);
}

static void read_sections(const struct dwarf_file *file)
{
    struct line_table lines = {0};
    line_table_decode(&lines, file->sections[SECTION_LINE]);
    ARRAY_EACH (row, &lines.rows)
        line_table_find(&lines, row->address);
    line_table_deinit(&lines);
    read_first_unit(file, 4);
    read_first_unit(file, 5);

    struct cursor ids = file->sections[SECTION_CU_INDEX];
    cursor_take(&ids, 16);
    for (int slot = 0; slot < 2; slot++)
        dwarf_file_close(dwarf_file_open_packed(file, cursor_u64(&ids)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct elf_file elf;
    int fd = memfd_create("input", 0);
    file_write(fd, data, size);
    if (elf_open(&elf, fd) && elf_load_sections(&elf)) {
        struct dwarf_file *file = dwarf_file_open(&elf, elf_section_named(&elf, ".debug_info.dwo"));
        if (file)
            read_sections(file);
        dwarf_file_close(file);
    }
    elf_close(&elf);
    return 0;
}
