/* A unit's line table. libdwarf lists the files, but the rows are decoded here: it allocates each
 * one separately, which takes half of all the time, and its 2021 release starts a sequence of DWARF
 * 5 in the wrong file. A zeroed table is empty. */
#ifndef SYMBOLS_DWARF_LINES_H
#define SYMBOLS_DWARF_LINES_H

#include "dwarf_entry.h"

struct line_row {
    uint64_t address;
    uint32_t file, line;
};

struct line_table {
    uint16_t version;
    ARRAY(char *) files; /* by the number that rows and calls use */
    ARRAY(struct line_row) rows;
    ARRAY(uint32_t) starts; /* each sequence's first row, and then the end of the last */
    range_list sequences;   /* owned by an index into `starts` */
};

/* `top` is the unit's entry in the main file. False if the table is damaged. */
bool line_table_load(struct line_table *table, const struct dwarf_file *file, Dwarf_Die top);
/* Its first step: the rows of the table that starts at `in`. */
bool line_table_decode(struct line_table *table, struct cursor in);
void line_table_deinit(struct line_table *table);
const struct line_row *line_table_find(const struct line_table *table, uint64_t address);
const char *line_table_file(const struct line_table *table, uint32_t number);

#endif
