/* A module as a helper process holds it: its file, its debug files, and what has been read of
 * them. Each part is loaded when it is first needed. */
#ifndef SYMBOLS_OBJECT_H
#define SYMBOLS_OBJECT_H

#include "debug_file.h"
#include "go_table.h"
#include "page_cache.h"
#include "stacktop/base/map.h"
#include "symbol_table.h"

struct object {
    char *path, *debug_path;
    const struct file_source *source;
    struct elf_file elf, debug, mini_debug;
    bool damaged;
    struct go_table go;
    struct page_cache go_pages;

    bool symbols_loaded;
    struct symbol_table symbols;
    bool slots_loaded;
    struct map slots; /* from the address of a GOT slot to its relocation; see plt.c */

    bool lines_loaded;
    struct debug_info *dwarf;
    ARRAY(char *) go_texts; /* of the positions last asked for */
};

/* Takes over `fd`. Never NULL: a file that cannot be read gives an object without contents. */
struct object *object_open(int fd, const char *path, const struct file_source *source);
void object_close(struct object *object);

struct function_place {
    uint64_t start, size;
    char *name; /* a new string, demangled; NULL for code without a symbol */
};

/* `tag` is as in struct code_address. It spares a search of the unwind index, so with one the size
 * may reach only to the address. */
struct function_place object_function_at(struct object *object, uint64_t address, uint32_t tag);

enum { MAX_POSITIONS = 256 };

/* Text lasts until the next call. */
struct position {
    const char *function; /* demangled; not set for the outermost */
    const char *file;
    uint32_t line;
};

/* Writes the physical function's position and then each inlined call's. Returns how many. */
size_t object_positions_at(struct object *object, uint64_t address,
                           struct position positions[static MAX_POSITIONS]);

/* plt.c: false unless the address is in a PLT. */
bool plt_find(struct object *object, uint64_t address, struct function_place *place);

#endif
