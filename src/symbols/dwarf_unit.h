/* One compilation unit: its line table, its functions, and the calls inlined into each. */
#ifndef SYMBOLS_DWARF_UNIT_H
#define SYMBOLS_DWARF_UNIT_H

#include "dwarf_entry.h"

struct line_row {
    uint64_t address;
    uint32_t file, line;
};

/* A function, or a call inlined into one. */
struct scope {
    uint64_t offset; /* of its entry */
    uint32_t parent; /* 0 for a function */
    uint32_t call_file, call_line;
    const char *name;  /* of an inlined call; NULL until that and the place of the call are read */
    range_list *calls; /* of a function: the ranges of all that is inlined; NULL until read */
};

struct unit {
    uint64_t offset, id;
    bool loaded, searched_deeply;
    struct unit_bases bases;

    /* Where the entries are: the same file and offset, unless the unit is split. */
    struct dwarf_file *file;
    uint64_t top;

    ARRAY(char *) files; /* by the number that lines and calls use */
    ARRAY(struct line_row) rows;
    range_list sequences; /* owned by an index into the next, which ends with the count of rows */
    ARRAY(uint32_t) sequence_starts;

    ARRAY(struct scope) scopes; /* from 1; a scope comes after its parent */
    range_list functions;
};

void unit_deinit(struct unit *unit);
/* `top` is the entry in the main file. */
void unit_load_lines(struct unit *unit, const struct dwarf_file *file, Dwarf_Die top);
const struct line_row *unit_find_line(const struct unit *unit, uint64_t address);
const char *unit_file_name(const struct unit *unit, uint32_t number);
/* The innermost scope at an address, or 0. */
uint32_t unit_find_scope(struct unit *unit, uint64_t address);

#endif
