/* Finds the few entries of a unit that have code, in one pass. libdwarf then reads those. Asking it
 * for each entry in turn takes several times as long, since it allocates every one and passes over
 * a subtree again for each level above it. */
#ifndef SYMBOLS_DWARF_SCAN_H
#define SYMBOLS_DWARF_SCAN_H

#include "dwarf_entry.h"

/* How a unit's entries are encoded. A zeroed one is empty. */
struct unit_layout {
    struct cursor section;                    /* up to the unit's end */
    ARRAY(struct abbreviation) abbreviations; /* by code */
    ARRAY(struct field) fields;
};

/* `start` and `length` are the unit's, with its header. */
bool unit_layout_load(struct unit_layout *layout, const struct dwarf_file *file, uint64_t start,
                      uint64_t length, const struct unit_bases *bases);
void unit_layout_deinit(struct unit_layout *layout);

struct code_entry {
    uint64_t offset;
    unsigned depth;           /* below the entry at which the scan started */
    unsigned enclosing_depth; /* entries visited earlier enclose this one up to this depth */
    Dwarf_Half tag;           /* DW_TAG_subprogram or DW_TAG_inlined_subroutine */
    struct code_attributes code;
};

typedef void code_entry_visitor(void *context, const struct code_entry *entry);

/* Visits, in order, what has code within the entry at `offset`; inlined calls only if they are
 * wanted. False if the entries are damaged. */
bool unit_scan(const struct unit_layout *layout, uint64_t offset, bool wants_calls,
               code_entry_visitor *visit, void *context);

#endif
