/* One compilation unit: its functions, and the calls inlined into each. Entries are kept once they
 * have been found, because libdwarf searches through all units to find one by its offset. */
#ifndef SYMBOLS_DWARF_UNIT_H
#define SYMBOLS_DWARF_UNIT_H

#include "dwarf_lines.h"

/* A function, or a call inlined into one. */
struct scope {
    Dwarf_Die entry;
    uint32_t parent; /* 0 for a function */
    uint32_t call_file, call_line;
    const char *name;  /* of an inlined call; NULL until that and the place of the call are read */
    range_list *calls; /* of a function: the ranges of all that is inlined; NULL until read */
};

struct unit {
    uint64_t id; /* that a skeleton shares with its split unit */
    bool loaded, searched_deeply;
    struct unit_bases bases;
    struct line_table lines;

    /* In the main file, until a skeleton has been exchanged for its split unit. */
    const struct dwarf_file *file;
    Dwarf_Die top;

    ARRAY(struct scope) scopes; /* from 1; a scope comes after its parent */
    range_list functions;
};

void unit_deinit(struct unit *unit);
/* The innermost scope at an address, or 0. */
uint32_t unit_find_scope(struct unit *unit, uint64_t address);

#endif
