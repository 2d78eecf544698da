/* One compilation unit: its functions, and the calls inlined into each. */
#ifndef SYMBOLS_DWARF_UNIT_H
#define SYMBOLS_DWARF_UNIT_H

#include "dwarf_lines.h"
#include "dwarf_scan.h"

/* A function, or a call inlined into one. */
struct scope {
    uint64_t offset; /* of its entry */
    uint32_t parent; /* 0 for a function */
    uint32_t call_file, call_line;
    const char *name;  /* of an inlined call; NULL until that and the place of the call are read */
    range_list *calls; /* of a function: the ranges of all that is inlined; NULL until read */
};

struct unit {
    uint64_t id; /* that a skeleton shares with its split unit */
    bool loaded;
    struct unit_bases bases;
    struct line_table lines;

    /* In the main file, until a skeleton has been exchanged for its split unit. */
    struct dwarf_file *file;
    Dwarf_Die top;

    struct unit_layout layout;
    ARRAY(struct scope) scopes; /* from 1; a scope comes after its parent */
    range_list functions;
};

void unit_deinit(struct unit *unit);
/* The innermost scope at an address, or 0. */
uint32_t unit_find_scope(struct unit *unit, uint64_t address);

#endif
