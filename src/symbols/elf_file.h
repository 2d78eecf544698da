/* The headers of an untrusted little-endian ELF file, 32-bit or 64-bit. Everything is read with
 * pread() and within fixed limits, because the privileged process uses this too. */
#ifndef SYMBOLS_ELF_FILE_H
#define SYMBOLS_ELF_FILE_H

#include "stacktop/base/array.h"
#include "stacktop/base/buffer.h"
#include "stacktop/base/cursor.h"

#include <elf.h>

enum { ELF_MAX_SEGMENTS = 256, ELF_MAX_SECTIONS = 16384, ELF_MAX_BUILD_ID = 64 };

struct build_id {
    uint8_t size;
    uint8_t bytes[ELF_MAX_BUILD_ID];
};

struct elf_segment {
    uint32_t type, flags;
    uint64_t offset, address, size, alignment; /* `size` counts the bytes in the file */
};

struct elf_section {
    const char *name;
    uint32_t type, link;
    uint64_t flags, address, offset, size, entry_size;
};

struct elf_file {
    int fd;
    uint64_t size, entry;
    uint8_t word; /* 4 or 8 */
    uint16_t machine;
    struct build_id build_id;
    ARRAY(struct elf_segment) segments;

    /* Filled by elf_load_sections(). */
    ARRAY(struct elf_section) sections;
    char *section_names;
    uint64_t section_table;
    uint16_t section_count, names_index;
};

#define ELF_CLOSED ((struct elf_file){.fd = -1})

/* Takes over `fd`, which may be -1. On failure the file is left closed. */
bool elf_open(struct elf_file *elf, int fd);
void elf_close(struct elf_file *elf);
/* False if the file claims to have section headers and they cannot be read. */
bool elf_load_sections(struct elf_file *elf);

/* These two find only sections that have bytes in the file. ".debug_x" also finds ".zdebug_x". */
const struct elf_section *elf_section_named(const struct elf_file *elf, const char *name);
const struct elf_section *elf_section_of_type(const struct elf_file *elf, uint32_t type);
/* The executable section that holds an address. */
const struct elf_section *elf_code_section_at(const struct elf_file *elf, uint64_t address);
const struct elf_segment *elf_segment_of_type(const struct elf_file *elf, uint32_t type);
const struct elf_segment *elf_segment_at(const struct elf_file *elf, uint64_t address);

/* Reads what is loaded at a virtual address. */
bool elf_read(const struct elf_file *elf, uint64_t address, void *bytes, size_t size);
bool elf_section_is_compressed(const struct elf_section *section);
/* Replaces `into` with the section's contents, decompressed. Fails for NULL, and beyond `limit`. */
bool elf_read_section(const struct elf_file *elf, const struct elf_section *section, size_t limit,
                      struct buffer *into);

/* Visits the entries of a table section, a piece at a time. False if it could not be read. */
typedef void elf_entry_visitor(void *context, struct cursor entry);
bool elf_each_entry(const struct elf_file *elf, const struct elf_section *section,
                    size_t entry_size, elf_entry_visitor *visit, void *context);

struct build_id build_id_of(const uint8_t *bytes, size_t size);
bool build_id_equal(const struct build_id *a, const struct build_id *b);
/* A new string. */
char *build_id_text(const struct build_id *id);
/* Of an entry such as DT_SYMTAB; 0 if there is none. */
uint64_t elf_dynamic_value(const struct elf_file *elf, uint64_t tag);

#endif
