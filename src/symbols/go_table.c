#include "go_table.h"

#include "stacktop/base/file.h"

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

enum {
    HEADER_SIZE = 8 + 8 * 8,
    MAX_SEARCHED = 256 << 20,
    MAX_VALUE_BYTES = 1 << 18, /* of one function's run of values */
    MODULE_TEXT_WORD = 22,     /* where runtime.moduledata has the start of the text */
};

struct pointer_search {
    uint64_t address, value;
};

static void match_relocation(void *context, struct cursor entry)
{
    struct pointer_search *search = context;
    if (cursor_u64(&entry) == search->address && cursor_take(&entry, 8))
        search->value = cursor_u64(&entry);
}

/* Some linkers leave a pointer's value only in its relocation. */
static uint64_t read_pointer(const struct elf_file *elf, uint64_t address)
{
    struct pointer_search search = {.address = address};
    const struct elf_section *relocations = elf_section_of_type(elf, SHT_RELA);
    if (elf_read(elf, address, &search.value, elf->word) && !search.value && relocations &&
        relocations->size <= MAX_SEARCHED)
        elf_each_entry(elf, relocations, sizeof(Elf64_Rela), match_relocation, &search);
    return search.value;
}

static bool parse_header(struct go_table *table, struct cursor in, size_t word)
{
    uint32_t magic = cursor_u32(&in);
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_u16(&in))
        return false;
    table->has_start_lines = magic == MAGIC_1_20;
    table->instruction_unit = cursor_u8(&in);
    if (cursor_u8(&in) != word)
        return false;
    uint64_t count = cursor_uint(&in, word);
    cursor_take(&in, 2 * word); /* the number of files, and the start of the text */
    uint64_t *parts[] = {&table->names, &table->units, &table->files, &table->values,
                         &table->functions};
    uint64_t previous = 1;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        *parts[i] = cursor_uint(&in, word);
        if (*parts[i] < previous || *parts[i] > table->size)
            return false;
        previous = *parts[i];
    }
    if (in.failed || count > (table->size - table->functions) / 8)
        return false;
    table->function_count = count;
    return count > 0;
}

/* The table starts its own section, unless a C linker has merged it into another. */
static bool search_section(struct go_table *table, const struct elf_file *elf,
                           const struct elf_section *section, uint64_t reach)
{
    enum { PIECE = 1 << 14 };
    uint8_t piece[PIECE + HEADER_SIZE];
    for (uint64_t done = 0; section && done < MIN(section->size, reach); done += PIECE) {
        size_t size = MIN(sizeof piece, section->size - done);
        if (!file_read_at(elf->fd, piece, size, section->offset + done))
            return false;
        for (size_t at = 0; at < MIN(size, PIECE); at += 4) {
            table->offset = section->offset + done + at;
            table->size = section->size - done - at;
            if (parse_header(table, cursor_of(piece + at, size - at), elf->word)) {
                table->address = section->address + done + at;
                table->text = read_pointer(elf, table->address + 8 + 2 * elf->word);
                return true;
            }
        }
    }
    return false;
}

bool go_table_init(struct go_table *table, const struct elf_file *elf, go_reader *read,
                   void *context)
{
    *table = (struct go_table){.read = read, .context = context};
    if (!search_section(table, elf, elf_section_named(elf, ".gopclntab"), 1) &&
        !search_section(table, elf, elf_section_named(elf, ".data.rel.ro.gopclntab"), 1) &&
        !(elf_section_named(elf, ".go.buildinfo") &&
          search_section(table, elf, elf_section_named(elf, ".data.rel.ro"), MAX_SEARCHED)))
        return false;
    const struct elf_section *module = elf_section_named(elf, ".go.module");
    if (!table->text && module) /* since Go 1.26 the header no longer says */
        table->text = read_pointer(elf, module->address + MODULE_TEXT_WORD * elf->word);
    if (!table->text)
        table->function_count = 0;
    return table->text != 0;
}

/* Up to `room` bytes from an offset in the table. */
static struct cursor read_some(const struct go_table *table, uint64_t at, void *bytes, size_t room)
{
    size_t size = at < table->size ? MIN(room, table->size - at) : 0;
    bool read = size && table->read(table->context, table->offset + at, bytes, size);
    return cursor_of(bytes, read ? size : 0);
}

static uint32_t read_u32(const struct go_table *table, uint64_t at)
{
    uint32_t value = 0;
    return read_some(table, at, &value, sizeof value).left == sizeof value ? value : 0;
}

static void read_text(const struct go_table *table, uint64_t at, char *text, size_t room)
{
    text[read_some(table, at, text, room - 1).left] = '\0';
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
    uint64_t offset = address - table->text, low = 0, high = table->function_count;
    /* The index has pairs of start and record, and then the end of the last function. */
    if (!high || offset >= read_u32(table, table->functions + high * 8))
        return false;
    while (high - low > 1) {
        uint64_t middle = (low + high) / 2;
        *(read_u32(table, table->functions + middle * 8) <= offset ? &low : &high) = middle;
    }
    uint8_t record[44];
    uint64_t at = table->functions + read_u32(table, table->functions + low * 8 + 4);
    struct cursor in = read_some(table, at, record, sizeof record);
    uint32_t start = cursor_u32(&in), end = read_u32(table, table->functions + high * 8);
    *function = (struct go_function){.start = table->text + start, .size = end - start};
    function->name = cursor_u32(&in);
    cursor_take(&in, 8); /* arguments and deferred return */
    function->frame_sizes = cursor_u32(&in);
    function->files = cursor_u32(&in);
    function->lines = cursor_u32(&in);
    function->run_count = cursor_u32(&in);
    function->unit = cursor_u32(&in);
    cursor_take(&in, table->has_start_lines ? 5 : 1); /* and the function's special role */
    function->flags = cursor_u8(&in);
    cursor_take(&in, 1);
    function->data_count = cursor_u8(&in);
    function->extras = at + (uint64_t)(in.at - record);
    /* Go's own linker also lists the C functions that it links in, without any data. */
    return !in.failed && start <= offset && offset < end && function->frame_sizes;
}

void go_name(const struct go_table *table, uint32_t name, char *text, size_t room)
{
    read_text(table, table->names + name, text, room);
}

/* A run of values is pairs of varints: a zigzag change of value, and how far the value holds. */
static bool value_at(const struct go_table *table, uint32_t run, uint64_t distance, uint32_t *value)
{
    enum { LONGEST_PAIR = 10 };
    uint8_t piece[256];
    uint64_t reached = 0;
    *value = UINT32_MAX;
    for (uint64_t done = 0; run && done < MAX_VALUE_BYTES;) {
        struct cursor in = read_some(table, table->values + run + done, piece, sizeof piece);
        do {
            uint32_t change = (uint32_t)cursor_uleb(&in);
            uint64_t length = cursor_uleb(&in) * table->instruction_unit;
            if (in.failed || (!change && reached))
                return false;
            *value += change & 1 ? ~(change >> 1) : change >> 1;
            reached += length;
            if (distance < reached)
                return *value <= INT32_MAX;
        } while (in.left >= LONGEST_PAIR);
        done += (uint64_t)(in.at - piece);
    }
    return false;
}

bool go_frame_size(const struct go_table *table, const struct go_function *function,
                   uint64_t address, uint32_t *size)
{
    return value_at(table, function->frame_sizes, address - function->start, size);
}

uint32_t go_position(const struct go_table *table, const struct go_function *function,
                     uint64_t address, char *file, size_t room)
{
    uint32_t index, line;
    *file = '\0';
    if (!value_at(table, function->files, address - function->start, &index) ||
        !value_at(table, function->lines, address - function->start, &line))
        return 0;
    uint32_t name = read_u32(table, table->units + ((uint64_t)function->unit + index) * 4);
    read_text(table, table->files + name, file, room);
    return line;
}

struct module_search {
    const struct go_table *table;
    const struct elf_file *elf;
    uint64_t at, found;
    unsigned candidates;
};

/* runtime.moduledata starts with a pointer to the table. */
static void consider_pointer(struct module_search *search, uint64_t address, uint64_t value)
{
    const struct elf_file *elf = search->elf;
    if (value == search->table->address && !search->found && search->candidates++ < 8 &&
        read_pointer(elf, address + MODULE_TEXT_WORD * elf->word) == search->table->text)
        search->found = address;
}

static void consider_word(void *context, struct cursor word)
{
    struct module_search *search = context;
    consider_pointer(search, search->at, cursor_uint(&word, word.left));
    search->at += search->elf->word;
}

static void consider_relocation(void *context, struct cursor entry)
{
    uint64_t address = cursor_u64(&entry);
    cursor_take(&entry, 8);
    consider_pointer(context, address, cursor_u64(&entry));
}

void go_table_find_inlining(struct go_table *table, const struct elf_file *elf)
{
    enum { DATA_WORD_1_18 = 38, DATA_WORD_1_20 = 40 };
    const struct elf_section *data = elf_section_named(elf, ".go.module");
    const struct elf_section *relocations = elf_section_of_type(elf, SHT_RELA);
    data = data ? data : elf_section_named(elf, ".noptrdata");
    if (!table->function_count || !data)
        return;
    struct module_search search = {table, elf, data->address};
    elf_each_entry(elf, data, elf->word, consider_word, &search);
    if (!search.found && relocations)
        elf_each_entry(elf, relocations, sizeof(Elf64_Rela), consider_relocation, &search);
    uint64_t word = table->has_start_lines ? DATA_WORD_1_20 : DATA_WORD_1_18;
    if (search.found)
        table->function_data = read_pointer(elf, search.found + word * elf->word);
}

bool go_inlined_call(const struct go_table *table, const struct elf_file *elf,
                     const struct go_function *function, uint64_t address,
                     struct go_inlined_call *call)
{
    enum { INDEX_RUN = 2, TREE_DATA = 3 };
    uint32_t index, fields[5];
    if (!table->function_data || function->run_count <= INDEX_RUN ||
        function->data_count <= TREE_DATA ||
        !value_at(table, read_u32(table, function->extras + INDEX_RUN * 4),
                  address - function->start, &index))
        return false;
    uint64_t tree =
        read_u32(table, function->extras + ((uint64_t)function->run_count + TREE_DATA) * 4);
    size_t size = table->has_start_lines ? 16 : 20, name_field = table->has_start_lines ? 1 : 3;
    if (!elf_read(elf, table->function_data + tree + index * size, fields, size))
        return false;
    *call = (struct go_inlined_call){fields[name_field], function->start + fields[name_field + 1]};
    /* Should a later Go move this data, what is read will not be the start of a name. */
    return call->name && call->made_at - function->start < function->size &&
           (uint8_t)read_u32(table, table->names + call->name - 1) == '\0';
}
