#include "elf_file.h"

#include "stacktop/base/file.h"
#include "stacktop/base/text.h"

#include <libdeflate.h>
#include <sys/stat.h>
#include <zstd.h>

enum {
    MAX_NOTES = 4096,
    MAX_SECTION_NAMES = 1 << 20,
    MAX_TABLE_ENTRIES = 1 << 25,
    MAX_EXPANSION = 1032,     /* the most that zlib can reach */
    COMPRESSED_WITH_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older C libraries lack */
};

struct build_id build_id_of(const uint8_t *bytes, size_t size)
{
    struct build_id id = {0};
    if (bytes && size <= sizeof id.bytes) {
        id.size = (uint8_t)size;
        memcpy(id.bytes, bytes, size);
    }
    return id;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

char *build_id_text(const struct build_id *id)
{
    char *text = mem_alloc(2 * (size_t)id->size + 1, 1);
    for (size_t i = 0; i < 2 * (size_t)id->size; i++)
        text[i] = "0123456789abcdef"[id->bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return text;
}

static bool within_file(const struct elf_file *elf, uint64_t offset, uint64_t size)
{
    return offset <= elf->size && size <= elf->size - offset;
}

static bool read_range(const struct elf_file *elf, uint64_t offset, uint64_t size,
                       struct buffer *into)
{
    into->size = 0;
    return within_file(elf, offset, size) &&
           file_read_at(elf->fd, buffer_extend(into, size), size, offset);
}

static void find_build_id(struct elf_file *elf, uint64_t offset, uint64_t size, uint64_t alignment)
{
    AUTO_BUFFER struct buffer notes = {0};
    if (elf->build_id.size || !read_range(elf, offset, MIN(size, MAX_NOTES), &notes))
        return;
    size_t mask = alignment == 8 ? 7 : 3;
    struct cursor in = cursor_of(notes.bytes, notes.size);
    while (in.left && !elf->build_id.size) {
        uint32_t name_size = cursor_u32(&in), value_size = cursor_u32(&in), type = cursor_u32(&in);
        const uint8_t *name = cursor_take(&in, name_size);
        cursor_take(&in, (in.left - notes.size) & mask);
        const uint8_t *value = cursor_take(&in, value_size);
        if (!in.failed && type == NT_GNU_BUILD_ID && name_size == 4 && !memcmp(name, "GNU", 4))
            elf->build_id = build_id_of(value, value_size);
        cursor_take(&in, (in.left - notes.size) & mask);
    }
}

static struct elf_segment parse_segment(struct cursor *in, size_t word)
{
    struct elf_segment segment = {.type = cursor_u32(in)};
    if (word == 8)
        segment.flags = cursor_u32(in);
    segment.offset = cursor_uint(in, word);
    segment.address = cursor_uint(in, word);
    cursor_take(in, word); /* physical address */
    segment.size = cursor_uint(in, word);
    cursor_take(in, word); /* size in memory */
    if (word == 4)
        segment.flags = cursor_u32(in);
    segment.alignment = cursor_uint(in, word);
    return segment;
}

static bool load_segments(struct elf_file *elf, uint64_t table, size_t count)
{
    AUTO_BUFFER struct buffer bytes = {0};
    size_t entry_size = elf->word == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
    if (count > ELF_MAX_SEGMENTS || !read_range(elf, table, count * entry_size, &bytes))
        return false;
    for (struct cursor in = cursor_of(bytes.bytes, bytes.size); in.left;) {
        struct elf_segment segment = parse_segment(&in, elf->word);
        if (segment.type == PT_NOTE)
            find_build_id(elf, segment.offset, segment.size, segment.alignment);
        else if (segment.type == PT_LOAD || segment.type == PT_GNU_EH_FRAME ||
                 segment.type == PT_DYNAMIC)
            ARRAY_PUSH(&elf->segments, segment);
    }
    return true;
}

static bool load_header(struct elf_file *elf)
{
    uint8_t header[sizeof(Elf64_Ehdr)];
    struct stat status;
    if (elf->fd < 0 || fstat(elf->fd, &status) ||
        !file_read_at(elf->fd, header, sizeof header, 0) || memcmp(header, ELFMAG, SELFMAG) != 0 ||
        header[EI_DATA] != ELFDATA2LSB)
        return false;
    elf->size = (uint64_t)status.st_size;
    elf->word = header[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    struct cursor in = cursor_of(header, sizeof header);
    cursor_take(&in, EI_NIDENT + 2); /* and the type */
    elf->machine = cursor_u16(&in);
    cursor_take(&in, 4); /* version */
    elf->entry = cursor_uint(&in, elf->word);
    uint64_t segment_table = cursor_uint(&in, elf->word);
    elf->section_table = cursor_uint(&in, elf->word);
    cursor_take(&in, 8); /* flags, and sizes that the class implies */
    uint16_t segment_count = cursor_u16(&in);
    cursor_take(&in, 2);
    elf->section_count = cursor_u16(&in);
    elf->names_index = cursor_u16(&in);
    return load_segments(elf, segment_table, segment_count);
}

static void forget_sections(struct elf_file *elf)
{
    ARRAY_FREE(&elf->sections);
    free(elf->section_names);
    elf->section_names = NULL;
}

bool elf_open(struct elf_file *elf, int fd)
{
    *elf = (struct elf_file){.fd = fd};
    if (!load_header(elf)) {
        elf_close(elf);
        return false;
    }
    if (!elf->build_id.size) { /* Go's linker and dwz leave the note outside any segment */
        elf_load_sections(elf);
        forget_sections(elf);
    }
    return true;
}

void elf_close(struct elf_file *elf)
{
    cleanup_close(&elf->fd);
    free(elf->segments.items);
    forget_sections(elf);
    *elf = ELF_CLOSED;
}

static struct elf_section parse_section(struct cursor *in, size_t word, uint32_t *name)
{
    struct elf_section section = {0};
    *name = cursor_u32(in);
    section.type = cursor_u32(in);
    section.flags = cursor_uint(in, word);
    section.address = cursor_uint(in, word);
    section.offset = cursor_uint(in, word);
    section.size = cursor_uint(in, word);
    section.link = cursor_u32(in);
    cursor_take(in, 4 + word); /* info and alignment */
    section.entry_size = cursor_uint(in, word);
    return section;
}

static void load_sections(struct elf_file *elf)
{
    AUTO_BUFFER struct buffer table = {0}, names = {0};
    size_t entry_size = elf->word == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
    if (elf->section_count > ELF_MAX_SECTIONS || elf->names_index >= elf->section_count ||
        !read_range(elf, elf->section_table, elf->section_count * entry_size, &table))
        return;
    uint32_t name;
    struct cursor in = cursor_of(table.bytes + elf->names_index * entry_size, entry_size);
    struct elf_section strings = parse_section(&in, elf->word, &name);
    if (!elf_read_section(elf, &strings, MAX_SECTION_NAMES, &names))
        return;
    elf->section_names = mem_copy(buffer_text(&names), names.size + 1);
    for (in = cursor_of(table.bytes, table.size); in.left;) {
        struct elf_section section = parse_section(&in, elf->word, &name);
        section.name = elf->section_names + MIN(name, names.size);
        ARRAY_PUSH(&elf->sections, section);
    }
    const struct elf_section *note = elf_section_named(elf, ".note.gnu.build-id");
    if (note)
        find_build_id(elf, note->offset, note->size, 4);
}

bool elf_load_sections(struct elf_file *elf)
{
    if (!elf->section_names)
        load_sections(elf);
    return elf->sections.count == elf->section_count;
}

static bool has_old_compressed_name(const struct elf_section *section)
{
    return section->name && text_starts_with(section->name, ".zdebug_");
}

const struct elf_section *elf_section_named(const struct elf_file *elf, const char *name)
{
    ARRAY_EACH (section, &elf->sections) {
        size_t skip = has_old_compressed_name(section);
        if (section->type != SHT_NOBITS && section->size &&
            strcmp(section->name + 2 * skip, name + skip) == 0)
            return section;
    }
    return NULL;
}

const struct elf_section *elf_section_of_type(const struct elf_file *elf, uint32_t type)
{
    ARRAY_EACH (section, &elf->sections)
        if (section->type == type && section->size)
            return section;
    return NULL;
}

const struct elf_section *elf_code_section_at(const struct elf_file *elf, uint64_t address)
{
    ARRAY_EACH (section, &elf->sections)
        if ((section->flags & SHF_EXECINSTR) && address - section->address < section->size)
            return section;
    return NULL;
}

const struct elf_segment *elf_segment_of_type(const struct elf_file *elf, uint32_t type)
{
    ARRAY_EACH (segment, &elf->segments)
        if (segment->type == type)
            return segment;
    return NULL;
}

const struct elf_segment *elf_segment_at(const struct elf_file *elf, uint64_t address)
{
    ARRAY_EACH (segment, &elf->segments)
        if (segment->type == PT_LOAD && address - segment->address < segment->size)
            return segment;
    return NULL;
}

bool elf_read(const struct elf_file *elf, uint64_t address, void *bytes, size_t size)
{
    const struct elf_segment *segment = elf_segment_at(elf, address);
    return segment && size <= segment->size - (address - segment->address) &&
           file_read_at(elf->fd, bytes, size, segment->offset + (address - segment->address));
}

bool elf_section_is_compressed(const struct elf_section *section)
{
    return (section->flags & SHF_COMPRESSED) || has_old_compressed_name(section);
}

static bool decompress(const struct elf_file *elf, const struct elf_section *section,
                       struct cursor in, size_t limit, struct buffer *into)
{
    uint32_t method = ELFCOMPRESS_ZLIB;
    uint64_t size;
    if (section->flags & SHF_COMPRESSED) {
        method = (uint32_t)cursor_uint(&in, elf->word);
        size = cursor_uint(&in, elf->word);
        cursor_take(&in, elf->word); /* alignment */
    } else {
        cursor_take(&in, strlen("ZLIB"));
        size = __builtin_bswap64(cursor_u64(&in));
    }
    into->size = 0;
    if (in.failed || size > limit || size / MAX_EXPANSION > in.left)
        return false;
    uint8_t *out = buffer_extend(into, size);
    if (method == COMPRESSED_WITH_ZSTD)
        return ZSTD_decompress(out, size, in.at, in.left) == size;
    /* libdeflate is more than twice as fast as zlib here, and most debug packages are compressed.
     */
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool made =
        inflater && method == ELFCOMPRESS_ZLIB &&
        libdeflate_zlib_decompress(inflater, in.at, in.left, out, size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return made;
}

bool elf_read_section(const struct elf_file *elf, const struct elf_section *section, size_t limit,
                      struct buffer *into)
{
    if (!section || section->size > limit)
        return false;
    if (!elf_section_is_compressed(section))
        return read_range(elf, section->offset, section->size, into);
    AUTO_BUFFER struct buffer packed = {0};
    return read_range(elf, section->offset, section->size, &packed) &&
           decompress(elf, section, cursor_of(packed.bytes, packed.size), limit, into);
}

bool elf_each_entry(const struct elf_file *elf, const struct elf_section *section,
                    size_t entry_size, elf_entry_visitor *visit, void *context)
{
    enum { PIECE = 2048 };
    AUTO_BUFFER struct buffer piece = {0};
    uint64_t count = section->size / entry_size;
    if (count > MAX_TABLE_ENTRIES)
        return false;
    for (uint64_t done = 0; done < count; done += PIECE) {
        if (!read_range(elf, section->offset + done * entry_size,
                        MIN(count - done, PIECE) * entry_size, &piece))
            return false;
        for (size_t at = 0; at < piece.size; at += entry_size)
            visit(context, cursor_of(piece.bytes + at, entry_size));
    }
    return true;
}

uint64_t elf_dynamic_value(const struct elf_file *elf, uint64_t tag)
{
    enum { MAX_DYNAMIC = 64 << 10 };
    const struct elf_segment *dynamic = elf_segment_of_type(elf, PT_DYNAMIC);
    AUTO_BUFFER struct buffer table = {0};
    if (!dynamic || !read_range(elf, dynamic->offset, MIN(dynamic->size, MAX_DYNAMIC), &table))
        return 0;
    for (struct cursor in = cursor_of(table.bytes, table.size); in.left && !in.failed;) {
        uint64_t found = cursor_uint(&in, elf->word), value = cursor_uint(&in, elf->word);
        if (found == tag)
            return value;
    }
    return 0;
}
