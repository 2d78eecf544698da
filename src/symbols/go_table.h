/* Go's table of functions (.gopclntab), in the layouts of Go 1.18 and later. The runtime needs it,
 * so it survives stripping. It is searched in place, with small reads. */
#ifndef SYMBOLS_GO_TABLE_H
#define SYMBOLS_GO_TABLE_H

#include "elf_file.h"

/* Reads from an offset in the file. */
typedef bool go_reader(void *context, uint64_t offset, void *bytes, size_t size);

struct go_table {
    go_reader *read;
    void *context;
    uint64_t offset, size; /* within the file */
    uint64_t address, text, function_count;
    uint64_t function_data; /* its address; 0 until go_table_find_inlining() has found it */
    uint64_t names, units, files, values, functions; /* offsets of the table's parts */
    uint8_t instruction_unit;
    bool has_start_lines;
};

enum { GO_TOP_FRAME = 1, GO_WRITES_SP = 2 };

struct go_function {
    uint64_t start, size;
    uint32_t name, frame_sizes, files, lines, unit;
    uint64_t extras; /* where its further runs of values are listed, and after those its data */
    uint32_t run_count;
    uint8_t data_count, flags;
};

/* False, and a table in which nothing is found, unless this is a Go program. The file's sections
 * must be loaded. `read` is not called from here. */
bool go_table_init(struct go_table *table, const struct elf_file *elf, go_reader *read,
                   void *context);
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

/* Text is cut to fit, and empty if it cannot be read. */
void go_name(const struct go_table *table, uint32_t name, char *text, size_t room);
bool go_frame_size(const struct go_table *table, const struct go_function *function,
                   uint64_t address, uint32_t *size);
/* Returns the line, or 0. */
uint32_t go_position(const struct go_table *table, const struct go_function *function,
                     uint64_t address, char *file, size_t room);

struct go_inlined_call {
    uint32_t name;
    uint64_t made_at; /* an address that has the position of the call */
};

/* Inlined calls are recorded outside the table. This finds where, by a search through the file. */
void go_table_find_inlining(struct go_table *table, const struct elf_file *elf);
/* The innermost inlined call at an address, if any. */
bool go_inlined_call(const struct go_table *table, const struct elf_file *elf,
                     const struct go_function *function, uint64_t address,
                     struct go_inlined_call *call);

#endif
