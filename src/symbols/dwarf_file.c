#include "dwarf_file.h"

#include <stdio.h>
#include <sys/mman.h>

#define MAX_SECTION (UINT64_C(8) << 30)

#ifdef DW_LIBDWARF_VERSION
typedef Dwarf_Unsigned section_index;
typedef Dwarf_Obj_Access_Section_a section_description;
typedef Dwarf_Obj_Access_Interface_a access_interface;
typedef Dwarf_Small byte_order;
#define LITTLE_ENDIAN_ORDER DW_END_little
#define DESCRIBE(name, size) ((section_description){.as_name = (name), .as_size = (size)})
#define FINISH(debug) dwarf_object_finish(debug)
#else
typedef Dwarf_Half section_index;
typedef Dwarf_Obj_Access_Section section_description;
typedef Dwarf_Obj_Access_Interface access_interface;
typedef Dwarf_Endianness byte_order;
#define LITTLE_ENDIAN_ORDER DW_OBJECT_LSB
#define DESCRIBE(text, bytes) ((section_description){.name = (text), .size = (bytes)})
#define FINISH(debug) dwarf_object_finish(debug, NULL)
#endif

struct dwarf_backing {
    access_interface interface;
    uint8_t word;
    void *mapping;
    size_t mapping_size;
    struct buffer unpacked[SECTION_COUNT];
    char names[SECTION_COUNT][32];
};

/* Section 0 is empty, as in ELF. */
static int describe_section(void *context, section_index index, section_description *section,
                            __attribute__((unused)) int *error)
{
    const struct dwarf_file *file = context;
    size_t size = index ? file->sections[index - 1].left : 0;
    bool shown = size && index - 1 < SECTION_RANGES;
    *section = DESCRIBE(shown ? file->backing->names[index - 1] : "", shown ? size : 0);
    return DW_DLV_OK;
}

static int load_section(void *context, section_index index, Dwarf_Small **bytes,
                        __attribute__((unused)) int *error)
{
    if (!index) /* one that the file lacks */
        return DW_DLV_NO_ENTRY;
    *bytes = (Dwarf_Small *)((const struct dwarf_file *)context)->sections[index - 1].at;
    return DW_DLV_OK;
}

static byte_order get_byte_order(__attribute__((unused)) void *context)
{
    return LITTLE_ENDIAN_ORDER;
}

static Dwarf_Small get_word_size(void *context)
{
    return ((const struct dwarf_file *)context)->backing->word;
}

static Dwarf_Unsigned get_section_count(__attribute__((unused)) void *context)
{
    return SECTION_COUNT + 1;
}

#ifdef DW_LIBDWARF_VERSION
/* It only serves to check sizes against, and sections grow when they are unpacked. */
static Dwarf_Unsigned get_file_size(__attribute__((unused)) void *context)
{
    return SECTION_COUNT * MAX_SECTION;
}

static const Dwarf_Obj_Access_Methods_a methods = {
    describe_section, get_byte_order,    get_word_size, get_word_size,
    get_file_size,    get_section_count, load_section};
#else
static const Dwarf_Obj_Access_Methods methods = {describe_section, get_byte_order,    get_word_size,
                                                 get_word_size,    get_section_count, load_section};
#endif

static void note_error(__attribute__((unused)) Dwarf_Error error, Dwarf_Ptr context)
{
    ((struct dwarf_file *)context)->damaged = true;
}

static void find_section(struct dwarf_file *file, const struct elf_file *elf,
                         enum dwarf_section index, bool split)
{
    static const char *const names[SECTION_COUNT] = {"info",     "abbrev",   "str",  "str_offsets",
                                                     "line",     "line_str", "addr", "ranges",
                                                     "rnglists", "cu_index"};
    struct dwarf_backing *backing = file->backing;
    snprintf(backing->names[index], sizeof backing->names[index], ".debug_%s%s", names[index],
             split && index != SECTION_CU_INDEX ? ".dwo" : "");
    const struct elf_section *section = elf_section_named(elf, backing->names[index]);
    if (!section)
        return;
    struct buffer *unpacked = &backing->unpacked[index];
    struct cursor whole = cursor_of(backing->mapping, backing->mapping_size);
    cursor_take(&whole, section->offset);
    if (!elf_section_is_compressed(section))
        file->sections[index] = cursor_split(&whole, section->size);
    else if (elf_read_section(elf, section, MAX_SECTION, unpacked))
        file->sections[index] = cursor_of(unpacked->bytes, unpacked->size);
    file->damaged |= !file->sections[index].left;
}

static struct dwarf_file *new_file(uint8_t word)
{
    struct dwarf_file *file = NEW(struct dwarf_file);
    file->backing = NEW(struct dwarf_backing);
    *file->backing = (struct dwarf_backing){{file, &methods}, word};
    return file;
}

static struct dwarf_file *hand_to_libdwarf(struct dwarf_file *file, bool split)
{
    dwarf_set_de_alloc_flag(0); /* its record of every allocation would double the time */
    if (dwarf_object_init_b(&file->backing->interface, note_error, file,
                            split ? DW_GROUPNUMBER_DWO : DW_GROUPNUMBER_BASE, &file->debug,
                            NULL) == DW_DLV_OK)
        return file;
    file->debug = NULL;
    dwarf_file_close(file);
    return NULL;
}

struct dwarf_file *dwarf_file_open(const struct elf_file *elf, bool split)
{
    /* If the file shrinks, SIGBUS ends only this helper process. */
    void *mapping = mmap(NULL, elf->size, PROT_READ, MAP_PRIVATE, elf->fd, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    struct dwarf_file *file = new_file(elf->word);
    file->backing->mapping = mapping;
    file->backing->mapping_size = elf->size;
    for (enum dwarf_section index = 0; index < SECTION_COUNT; index++)
        find_section(file, elf, index, split);
    return hand_to_libdwarf(file, split);
}

/* The index is a hash table of ids, their rows, each column's section, and then a table of offsets
 * and one of sizes. Neither release of libdwarf reads both of its versions. */
struct dwarf_file *dwarf_file_open_packed(const struct dwarf_file *package, uint64_t id)
{
    static const struct {
        uint32_t column;
        enum dwarf_section section;
    } sliced[] = {{DW_SECT_INFO, SECTION_INFO},
                  {DW_SECT_ABBREV, SECTION_ABBREV},
                  {DW_SECT_STR_OFFSETS, SECTION_STR_OFFSETS},
                  {DW_SECT_RNGLISTS, SECTION_RNGLISTS}};
    struct cursor in = package->sections[SECTION_CU_INDEX];
    cursor_take(&in, 4); /* version */
    uint64_t columns = cursor_u32(&in), units = cursor_u32(&in), slots = cursor_u32(&in), row = 0;
    struct cursor ids = cursor_split(&in, slots * 8), rows = cursor_split(&in, slots * 4);
    while (rows.left && !row)
        row = cursor_u32(&rows) * (uint64_t)(cursor_u64(&ids) == id);
    if (!row)
        return NULL;
    struct cursor names = cursor_split(&in, columns * 4);
    struct cursor offsets = cursor_split(&in, units * columns * 4);
    cursor_take(&offsets, (row - 1) * columns * 4);
    cursor_take(&in, (row - 1) * columns * 4);
    struct dwarf_file *file = new_file(package->backing->word);
    memcpy(file->backing->names, package->backing->names, sizeof file->backing->names);
    file->sections[SECTION_STR] = package->sections[SECTION_STR];
    while (names.left) {
        uint32_t column = cursor_u32(&names), offset = cursor_u32(&offsets), size = cursor_u32(&in);
        for (size_t i = 0; i < COUNT_OF(sliced); i++) {
            struct cursor whole = package->sections[sliced[i].section];
            if (sliced[i].column == column && cursor_take(&whole, offset))
                file->sections[sliced[i].section] = cursor_split(&whole, size);
        }
    }
    return hand_to_libdwarf(file, true);
}

void dwarf_file_close(struct dwarf_file *file)
{
    if (!file)
        return;
    if (file->debug)
        FINISH(file->debug);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        buffer_deinit(&file->backing->unpacked[i]);
    if (file->backing->mapping)
        munmap(file->backing->mapping, file->backing->mapping_size);
    free(file->backing);
    free(file);
}

Dwarf_Die dwarf_file_next_unit(struct dwarf_file *file, uint64_t *id)
{
    Dwarf_Sig8 signature = {0};
    Dwarf_Unsigned next;
    Dwarf_Half type;
    Dwarf_Die top;
    if (dwarf_next_cu_header_d(file->debug, true, NULL, NULL, NULL, NULL, NULL, NULL, &signature,
                               NULL, &next, &type, NULL) != DW_DLV_OK ||
        dwarf_siblingof_b(file->debug, NULL, true, &top, NULL) != DW_DLV_OK)
        return NULL;
    memcpy(id, &signature, sizeof *id);
    return top;
}
