#include "object.h"

#include "debug_info.h"
#include "demangle.h"
#include "stacktop/base/file.h"

#include <lzma.h>
#include <sys/mman.h>

enum { MAX_MINI_DEBUG = 256 << 20, MAX_GO_TEXT = 1024 };

#define MAX_CHECKSUMMED (UINT64_C(4) << 30)

static bool read_file(void *context, uint64_t offset, void *bytes, size_t size)
{
    return file_read_at(((const struct elf_file *)context)->fd, bytes, size, offset);
}

static bool read_go_table(void *context, uint64_t offset, void *bytes, size_t size)
{
    struct object *object = context;
    const struct paged_file file = {read_file, &object->elf, object->elf.size};
    return page_cache_read(&object->go_pages, &file, offset, bytes, size);
}

struct object *object_open(int fd, const char *path, const struct file_source *source)
{
    struct object *object = NEW(struct object);
    object->path = mem_strdup(path);
    object->source = source;
    object->debug = object->mini_debug = ELF_CLOSED;
    if (!elf_open(&object->elf, fd))
        return object;
    object->damaged = !elf_load_sections(&object->elf);
    object->go_pages.page_count = 512;
    go_table_init(&object->go, &object->elf, read_go_table, object);
    if (!elf_section_named(&object->elf, ".debug_info") ||
        !elf_section_of_type(&object->elf, SHT_SYMTAB))
        debug_file_open(&object->debug, &object->elf, path, source, MAX_CHECKSUMMED,
                        &object->debug_path);
    return object;
}

static void forget_go_texts(struct object *object)
{
    ARRAY_EACH (text, &object->go_texts)
        free(*text);
    ARRAY_FREE(&object->go_texts);
}

void object_close(struct object *object)
{
    forget_go_texts(object);
    debug_info_close(object->dwarf);
    symbol_table_deinit(&object->symbols);
    map_deinit(&object->slots);
    page_cache_deinit(&object->go_pages);
    elf_close(&object->elf);
    elf_close(&object->debug);
    elf_close(&object->mini_debug);
    free(object->path);
    free(object->debug_path);
    free(object);
}

/* Fedora and its relatives keep the local symbols in a small ELF file, packed with xz. */
static int unpack_mini_debug(const struct elf_file *elf)
{
    AUTO_BUFFER struct buffer packed = {0};
    lzma_stream stream = LZMA_STREAM_INIT;
    if (!elf_read_section(elf, elf_section_named(elf, ".gnu_debugdata"), MAX_MINI_DEBUG, &packed) ||
        lzma_stream_decoder(&stream, MAX_MINI_DEBUG, 0) != LZMA_OK)
        return -1;
    int fd = memfd_create("symbols", MFD_CLOEXEC);
    stream.next_in = packed.bytes;
    stream.avail_in = packed.size;
    for (bool more = true; more && stream.total_out < MAX_MINI_DEBUG;) {
        uint8_t piece[1 << 15];
        stream.next_out = piece;
        stream.avail_out = sizeof piece;
        more = lzma_code(&stream, LZMA_FINISH) == LZMA_OK;
        more &= file_write(fd, piece, sizeof piece - stream.avail_out);
    }
    lzma_end(&stream);
    return fd;
}

static void add_section(struct elf_file *elf, uint32_t type, uint64_t address, uint64_t size)
{
    const struct elf_segment *segment = elf_segment_at(elf, address);
    uint64_t offset = segment ? segment->offset + (address - segment->address) : UINT64_MAX;
    ARRAY_PUSH(&elf->sections, {.name = "", .type = type, .offset = offset, .size = size});
}

/* Without section headers, the exported symbols are found as the loader finds them. They end where
 * its next table starts. */
static void restore_exports(struct elf_file *elf)
{
    static const uint64_t tables[] = {DT_STRTAB, DT_HASH, DT_GNU_HASH, DT_VERSYM};
    uint64_t start = elf_dynamic_value(elf, DT_SYMTAB), end = UINT64_MAX;
    for (size_t i = 0; start && i < COUNT_OF(tables); i++) {
        uint64_t address = elf_dynamic_value(elf, tables[i]);
        end = address > start ? MIN(end, address) : end;
    }
    if (end == UINT64_MAX)
        return;
    add_section(elf, SHT_STRTAB, elf_dynamic_value(elf, DT_STRTAB),
                elf_dynamic_value(elf, DT_STRSZ));
    add_section(elf, SHT_DYNSYM, start, end - start);
}

static void load_symbols(struct object *object)
{
    struct symbol_table *table = &object->symbols;
    const struct elf_file *fullest = &object->debug;
    if (!object->elf.sections.count)
        restore_exports(&object->elf);
    if (!elf_section_of_type(fullest, SHT_SYMTAB))
        fullest = &object->elf;
    if (!elf_section_of_type(fullest, SHT_SYMTAB) &&
        elf_open(&object->mini_debug, unpack_mini_debug(&object->elf)) &&
        elf_load_sections(&object->mini_debug))
        fullest = &object->mini_debug;
    object->damaged |= !symbol_table_add(table, fullest, SHT_SYMTAB);
    /* A full table repeats the exported symbols, unless it was stripped down to a chosen few. */
    const struct elf_section *exported = elf_section_of_type(&object->elf, SHT_DYNSYM);
    const struct elf_section *full = elf_section_of_type(fullest, SHT_SYMTAB);
    if (exported &&
        (!full || full->size < exported->size || fullest == &object->mini_debug || object->damaged))
        object->damaged |= !symbol_table_add(table, &object->elf, SHT_DYNSYM);
    object->symbols_loaded = true;
}

struct stretch {
    uint64_t start, end;
};

static void narrow(struct stretch *stretch, uint64_t address, uint64_t boundary)
{
    if (boundary <= address)
        stretch->start = MAX(stretch->start, boundary);
    else
        stretch->end = MIN(stretch->end, boundary);
}

/* Narrows a stretch to the unwind entry around the address, or to the gap between two. The index
 * has pairs of signed 32-bit distances, to the code and to its entry. */
static void narrow_by_unwind_index(const struct elf_file *elf, uint64_t address,
                                   struct stretch *stretch)
{
    enum { USUAL_ENCODINGS = 0x3b031b01 };
    const struct elf_segment *index = elf_segment_of_type(elf, PT_GNU_EH_FRAME);
    uint32_t header[3], entry[4];
    if (!index || !elf_read(elf, index->address, header, sizeof header) ||
        header[0] != USUAL_ENCODINGS)
        return;
    int32_t pair[2], below[2] = {0};
    for (uint64_t low = 0, high = header[2]; low < high;) {
        uint64_t middle = (low + high) / 2;
        if (!elf_read(elf, index->address + sizeof header + middle * sizeof pair, pair,
                      sizeof pair))
            return;
        uint64_t start = index->address + (uint64_t)pair[0];
        narrow(stretch, address, start);
        if (start <= address) {
            memcpy(below, pair, sizeof pair);
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    /* An entry has its length, its CIE, the distance to its code, and the code's size. */
    if (below[1] && elf_read(elf, index->address + (uint64_t)below[1], entry, sizeof entry) &&
        (uint32_t)below[1] + 8 + entry[2] == (uint32_t)below[0])
        narrow(stretch, address, index->address + (uint64_t)below[0] + entry[3]);
}

/* The code around an address that no symbol's size covers, as far as anything marks it off. */
static struct stretch stretch_around(const struct object *object, uint64_t address)
{
    struct stretch stretch = {0, UINT64_MAX};
    const struct elf_segment *segment = elf_segment_at(&object->elf, address);
    const struct elf_section *section = elf_code_section_at(&object->elf, address);
    if (section)
        stretch = (struct stretch){section->address, section->address + section->size};
    else if (segment)
        stretch = (struct stretch){segment->address, segment->address + segment->size};
    narrow_by_unwind_index(&object->elf, address, &stretch);
    narrow(&stretch, address, symbol_table_next_start(&object->symbols, address));
    const struct symbol *before = symbol_table_preceding(&object->symbols, address);
    if (before)
        narrow(&stretch, address, before->address + before->size);
    return stretch;
}

static struct function_place place_of_symbol(const struct object *object,
                                             const struct symbol *symbol, uint64_t size)
{
    AUTO_FREE char *name = symbol_table_name(&object->symbols, symbol);
    return (struct function_place){symbol->address, size, *name ? demangle_symbol(name) : NULL};
}

struct function_place object_function_at(struct object *object, uint64_t address, uint32_t tag)
{
    struct go_function go;
    if (go_table_find(&object->go, address, &go)) {
        char name[MAX_GO_TEXT];
        go_name(&object->go, go.name, name, sizeof name);
        return (struct function_place){go.start, go.size, *name ? mem_strdup(name) : NULL};
    }
    if (!object->symbols_loaded)
        load_symbols(object);
    struct function_place stub;
    if (plt_find(object, address, &stub))
        return stub;
    const struct symbol *symbol = symbol_table_covering(&object->symbols, address);
    if (symbol)
        return place_of_symbol(object, symbol, symbol->size);
    struct stretch stretch =
        tag ? (struct stretch){address - (tag - 1), address + 1} : stretch_around(object, address);
    symbol = symbol_table_preceding(&object->symbols, address);
    if (symbol && !symbol->size && symbol->address >= stretch.start)
        return place_of_symbol(object, symbol, stretch.end - symbol->address);
    return (struct function_place){stretch.start, stretch.end - stretch.start};
}

static const char *keep_go_text(struct object *object, const char *text)
{
    ARRAY_PUSH(&object->go_texts, mem_strdup(text));
    return object->go_texts.items[object->go_texts.count - 1];
}

static size_t go_positions_at(struct object *object, uint64_t address,
                              struct position positions[static MAX_POSITIONS])
{
    struct go_function function;
    if (!go_table_find(&object->go, address, &function))
        return 0;
    forget_go_texts(object);
    struct position *end = positions + MAX_POSITIONS, *at = end;
    for (bool inlined = true; inlined && at > positions;) {
        char text[MAX_GO_TEXT];
        struct go_inlined_call call;
        *--at = (struct position){
            .line = go_position(&object->go, &function, address, text, sizeof text)};
        at->file = keep_go_text(object, text);
        inlined = go_inlined_call(&object->go, &object->elf, &function, address, &call);
        if (inlined) {
            go_name(&object->go, call.name, text, sizeof text);
            at->function = keep_go_text(object, text);
            address = call.made_at;
        }
    }
    memmove(positions, at, (size_t)(end - at) * sizeof *at);
    return positions[0].line ? (size_t)(end - at) : 0;
}

size_t object_positions_at(struct object *object, uint64_t address,
                           struct position positions[static MAX_POSITIONS])
{
    if (!object->lines_loaded) {
        object->dwarf = debug_info_open(object);
        go_table_find_inlining(&object->go, &object->elf);
        object->lines_loaded = true;
    }
    size_t count = object->dwarf ? debug_info_find(object->dwarf, address, positions) : 0;
    return count ? count : go_positions_at(object, address, positions);
}
