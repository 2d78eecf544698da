/* What the unwinder reads from a module. */
#include "registry.h"
#include "stacktop/base/file.h"

enum { MAX_DEBUG_FRAME = 64 << 20, MAX_CHECKSUMMED = 64 << 20 };

static bool read_file(void *entry, uint64_t offset, void *bytes, size_t size)
{
    return module_file_read(entry, offset, bytes, size);
}

static bool read_through(struct page_cache *cache, struct module_entry *entry, uint64_t offset,
                         void *bytes, size_t size)
{
    const struct paged_file file = {read_file, entry, entry->file->elf.size};
    return page_cache_read(cache, &file, offset, bytes, size);
}

static bool read_go_table(void *context, uint64_t offset, void *bytes, size_t size)
{
    struct module_entry *entry = context;
    return read_through(&entry->modules->table_pages, entry, offset, bytes, size);
}

static bool read_loaded(struct page_cache *cache, struct module_entry *entry, uint64_t address,
                        void *bytes, size_t size)
{
    const struct elf_segment *segment =
        entry->file ? elf_segment_at(&entry->file->elf, address) : NULL;
    return segment && size <= segment->size - (address - segment->address) &&
           read_through(cache, entry, segment->offset + (address - segment->address), bytes, size);
}

bool module_read(struct module *module, uint64_t address, void *bytes, size_t size)
{
    struct module_entry *entry = entry_of(module);
    return read_loaded(&entry->modules->code_pages, entry, address, bytes, size);
}

/* The index starts with a version, three encodings and a pointer to the table, for which every
 * linker uses a signed 32-bit distance. */
static struct module_extent eh_frame_by_index(const struct elf_file *elf, uint64_t index)
{
    enum { RELATIVE_SIGNED_32 = 0x1b };
    struct {
        uint8_t version, encodings[3];
        int32_t distance;
    } header;
    if (!elf_read(elf, index, &header, sizeof header) || header.encodings[0] != RELATIVE_SIGNED_32)
        return (struct module_extent){0};
    uint64_t address = index + 4 + (uint64_t)header.distance;
    const struct elf_segment *segment = elf_segment_at(elf, address);
    return (struct module_extent){address,
                                  segment ? segment->address + segment->size - address : 0};
}

/* Section headers are needed only for a moment, so they are read into a copy. */
static bool open_with_sections(struct elf_file *elf, struct module_entry *entry)
{
    if (!elf_open(elf, module_file_duplicate(entry)))
        return false;
    elf_load_sections(elf);
    return true;
}

static struct module_parts *parts_of(struct module_entry *entry)
{
    struct module_parts *parts = &entry->parts;
    struct elf_file elf;
    if (parts->searched || !open_with_sections(&elf, entry))
        return parts;
    parts->searched = true;
    const struct elf_segment *index = elf_segment_of_type(&elf, PT_GNU_EH_FRAME);
    const struct elf_section *table = elf_section_named(&elf, ".eh_frame");
    if (index)
        parts->eh_frame_hdr = (struct module_extent){index->address, index->size};
    if (table && elf_segment_at(&elf, table->address))
        parts->eh_frame = (struct module_extent){table->address, table->size};
    else if (index)
        parts->eh_frame = eh_frame_by_index(&elf, index->address);
    go_table_init(&parts->go, &elf, read_go_table, entry);
    elf_close(&elf);
    return parts;
}

static int open_path(void *context, const char *path)
{
    return module_open_path(context, path);
}

static int open_build(__attribute__((unused)) void *context, const struct build_id *id)
{
    return open_installed_debug_file(id);
}

static bool read_debug_frame(const struct elf_file *elf, struct buffer *into)
{
    if (!elf_read_section(elf, elf_section_named(elf, ".debug_frame"), MAX_DEBUG_FRAME, into))
        buffer_deinit(into);
    return into->size > 0;
}

static void load_debug_frame(struct module_entry *entry)
{
    struct elf_file elf, debug;
    if (!open_with_sections(&elf, entry))
        return;
    entry->parts.debug_frame_searched = true;
    struct file_source source = {open_path, open_build, entry};
    if (!read_debug_frame(&elf, &entry->parts.debug_frame) &&
        debug_file_open(&debug, &elf, entry->module.path, &source, MAX_CHECKSUMMED, NULL)) {
        read_debug_frame(&debug, &entry->parts.debug_frame);
        elf_close(&debug);
    }
    elf_close(&elf);
    entry->modules->memory_used += entry->parts.debug_frame.size;
}

bool module_find_part(struct module *module, enum module_part part, struct module_extent *extent)
{
    const struct module_parts *parts = parts_of(entry_of(module));
    if (part == PART_DEBUG_FRAME) {
        if (parts->searched && !parts->debug_frame_searched &&
            entry_of(module)->modules->memory_used < MAX_MODULE_MEMORY)
            load_debug_frame(entry_of(module));
        *extent = (struct module_extent){0, parts->debug_frame.size};
    } else {
        *extent = part == PART_EH_FRAME ? parts->eh_frame : parts->eh_frame_hdr;
    }
    return extent->size > 0;
}

bool module_read_part(struct module *module, enum module_part part, uint64_t offset, void *bytes,
                      size_t size)
{
    struct module_entry *entry = entry_of(module);
    struct module_extent extent;
    if (!module_find_part(module, part, &extent) || offset > extent.size ||
        size > extent.size - offset)
        return false;
    if (part != PART_DEBUG_FRAME)
        return read_loaded(&entry->modules->table_pages, entry, extent.address + offset, bytes,
                           size);
    memcpy(bytes, entry->parts.debug_frame.bytes + offset, size);
    return true;
}

bool module_find_go(struct module *module, uint64_t address, struct go_frame *frame)
{
    const struct go_table *table = &parts_of(entry_of(module))->go;
    struct go_function function;
    char name[32];
    *frame = (struct go_frame){0};
    if (!go_table_find(table, address, &function) ||
        !go_frame_size(table, &function, address, &frame->frame_size))
        return false;
    go_name(table, function.name, name, sizeof name);
    frame->function_start = function.start;
    /* Go's own tracebacks end at a signal handler, but the stack does not. */
    frame->outermost = (function.flags & GO_TOP_FRAME) && strcmp(name, "runtime.sigtramp") != 0;
    frame->switches_stack = function.flags & GO_WRITES_SP;
    frame->interrupts = !strcmp(name, "runtime.asyncPreempt") || !strcmp(name, "runtime.sigpanic");
    return true;
}
