/* The function symbols of a module, by address. Names stay in the file until they are needed. A
 * zeroed table is empty. */
#ifndef SYMBOLS_SYMBOL_TABLE_H
#define SYMBOLS_SYMBOL_TABLE_H

#include "elf_file.h"

struct symbol {
    uint64_t address;
    uint32_t name;
    uint32_t size : 30;
    uint32_t is_local : 1;
    uint32_t source : 1;
};

struct symbol_source {
    const struct elf_file *elf;
    const struct elf_section *strings;
};

struct symbol_table {
    ARRAY(struct symbol) symbols;
    struct symbol_source sources[2];
    unsigned source_count;
};

void symbol_table_deinit(struct symbol_table *table);
/* Adds a file's SHT_SYMTAB or SHT_DYNSYM, if it has one; two at most. False if that is damaged. */
bool symbol_table_add(struct symbol_table *table, const struct elf_file *elf, uint32_t type);

/* The symbol whose size covers the address, or NULL. */
const struct symbol *symbol_table_covering(const struct symbol_table *table, uint64_t address);
/* The longest of the last symbols at or before the address, or NULL. */
const struct symbol *symbol_table_preceding(const struct symbol_table *table, uint64_t address);
/* Where the first symbol after the address starts; UINT64_MAX if none does. */
uint64_t symbol_table_next_start(const struct symbol_table *table, uint64_t address);
/* A new string: the best known of the names for the symbol's address, as it is in the file. */
char *symbol_table_name(const struct symbol_table *table, const struct symbol *symbol);

/* A new string from a string table; empty if it cannot be read. */
char *elf_string(const struct elf_file *elf, const struct elf_section *strings, uint64_t offset);

#endif
