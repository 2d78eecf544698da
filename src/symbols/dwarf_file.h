/* One file's DWARF, opened with libdwarf. Whatever differs between its releases of 2021 and 2.x is
 * in dwarf_file.c. The sections are loaded here and handed to it, so that every release reads every
 * kind of compression, and a huge file costs only the pages that are looked at. */
#ifndef SYMBOLS_DWARF_FILE_H
#define SYMBOLS_DWARF_FILE_H

#include "elf_file.h"

#include <dwarf.h>
#include <libdwarf.h>

enum dwarf_section {
    SECTION_INFO,
    SECTION_ABBREV,
    SECTION_STR,
    SECTION_STR_OFFSETS,
    SECTION_LINE,
    SECTION_LINE_STR,
    SECTION_ADDR,
    SECTION_RANGES, /* from here on they are withheld from libdwarf */
    SECTION_RNGLISTS,
    SECTION_CU_INDEX,
    SECTION_COUNT,
};

struct dwarf_file {
    Dwarf_Debug debug;
    struct cursor sections[SECTION_COUNT];
    bool damaged; /* libdwarf has reported an error */
    struct dwarf_backing *backing;
};

/* `split` is for a .dwo or .dwp file. NULL if it cannot be read. `elf` may be closed afterwards.
 * Pass NULL for the error of every libdwarf call: a handler sets `damaged`. */
struct dwarf_file *dwarf_file_open(const struct elf_file *elf, bool split);
/* One unit of a .dwp file, as if it were a .dwo file. NULL if there is none with this id. */
struct dwarf_file *dwarf_file_open_packed(const struct dwarf_file *package, uint64_t id);
void dwarf_file_close(struct dwarf_file *file);
/* The next unit's top entry, or NULL. A skeleton or split unit of DWARF 5 sets `id`. */
Dwarf_Die dwarf_file_next_unit(struct dwarf_file *file, uint64_t *id);

#endif
