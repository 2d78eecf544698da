/* The attributes of DWARF's entries, and the address ranges that they describe. */
#ifndef SYMBOLS_DWARF_ENTRY_H
#define SYMBOLS_DWARF_ENTRY_H

#include "dwarf_file.h"

static inline void cleanup_entry(Dwarf_Die *entry)
{
    if (*entry)
        dwarf_dealloc_die(*entry);
}

#define AUTO_ENTRY __attribute__((cleanup(cleanup_entry)))

/* These give NULL or 0 for what is absent or cannot be read. */
Dwarf_Die entry_at(const struct dwarf_file *file, uint64_t offset);
/* A constant, an index, or an offset within a section. `form` may be NULL. */
uint64_t entry_number(Dwarf_Die entry, Dwarf_Half name, Dwarf_Half *form);
/* Lasts as long as the file. */
const char *entry_text(Dwarf_Die entry, Dwarf_Half name);

struct attribute {
    uint64_t value;
    Dwarf_Half form; /* 0 if it is absent */
};

struct code_attributes {
    struct attribute low, high, ranges;
};

struct code_attributes entry_code(Dwarf_Die entry);

/* What the addresses in a unit are relative to. A split unit takes most of it from its skeleton. */
struct unit_bases {
    uint16_t version, address_size, offset_size;
    uint64_t low;
    struct cursor addresses; /* the unit's part of .debug_addr */
    struct cursor lists;     /* what an offset of a range list counts from */
    uint64_t list_table;     /* where in there the table starts that an index refers to */
};

struct unit_bases unit_bases_of(const struct dwarf_file *file, Dwarf_Die top,
                                const struct code_attributes *code);

/* Ranges of addresses, each with the index of what it belongs to. */
struct range {
    uint64_t low, high;
    uint64_t reach; /* once sorted: the highest end so far */
    uint32_t owner;
};

typedef ARRAY(struct range) range_list;

/* Leaves out what is empty, and what the linker has discarded. */
void ranges_add(range_list *ranges, uint64_t low, uint64_t high, uint32_t owner);
/* False if that comes to nothing. */
bool ranges_add_code(range_list *ranges, const struct unit_bases *bases,
                     const struct code_attributes *code, uint32_t owner);
void ranges_sort(range_list *ranges);
/* Of the sorted ranges that hold the address, the one with the lowest or highest owner. */
const struct range *ranges_find(const range_list *ranges, uint64_t address, bool highest);

#endif
