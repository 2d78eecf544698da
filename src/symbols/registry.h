/* What lies behind the public face of a module, for the files of this folder. */
#ifndef SYMBOLS_REGISTRY_H
#define SYMBOLS_REGISTRY_H

#include "debug_file.h"
#include "go_table.h"
#include "jit.h"
#include "page_cache.h"
#include "stacktop/base/table.h"
#include "stacktop/module.h"
#include "view.h"

#include <pthread.h>

/* The file of a MODULE_ELF. Its descriptors come and go, under modules.files_lock. */
struct module_file {
    struct elf_file elf;
    struct stat status;
    struct mapping_origin origin; /* a recent mapping, through which it may be opened again */
    struct view view;
    struct owner owner; /* whose rights apply to the paths that the file names */
    uint64_t last_use;
    uint64_t next_check;  /* until then a read takes the file to be unchanged */
    uint64_t next_search; /* one that has failed is not repeated before this time */
    bool pinned;          /* it could not be opened again */
};

/* Found on first use, by the unwinding thread. */
struct module_parts {
    bool searched, debug_frame_searched;
    struct module_extent eh_frame_hdr, eh_frame;
    struct buffer debug_frame;
    struct go_table go;
};

struct module_entry {
    struct module module;
    struct modules *modules;
    const char *problem, *remedy; /* why it is MODULE_MISSING or nameless */

    /* Of a MODULE_JIT. */
    int32_t pid;
    char *process_name;
    const char *runtime; /* "java", "node" and so on, if its files give it away; or NULL */
    struct jit *jit;
    atomic_bool retired; /* its process has gone, and its files have been read to their end */

    struct module_file *file;
    struct module_parts parts;
};

struct modules {
    bool live, other_boot;
    struct module *kernel, *vdso;
    struct module *other_jit; /* of all the processes beyond the limit on modules */
    struct module_key *keys;
    struct page_cache table_pages, code_pages; /* apart, as most code is read only once */
    atomic_size_t memory_used; /* by what programs can make large: JIT names and .debug_frame */
    ARRAY(struct jit *) retired_jits; /* those that still have their names, oldest first */
    size_t retired_bytes;

    pthread_mutex_t entries_lock;
    ARRAY(struct module_entry *) entries;

    pthread_mutex_t files_lock;
    ARRAY(struct module_file *) open_files;
    uint64_t uses;
};

static inline struct module_entry *entry_of(const struct module *module)
{
    return (struct module_entry *)module;
}

/* modules.c */

/* Modules are never dropped, so a machine that keeps making new programs has to meet a limit. */
enum { MAX_MODULES = 1 << 17 };

bool modules_are_full(const struct modules *modules);
struct module_entry *modules_add_entry(struct modules *modules, enum module_kind kind,
                                       const char *path);

/* module_file.c. Any thread may call these. */

enum search_result { FILE_FOUND, FILE_NOT_ELF, FILE_REPLACED, FILE_DENIED, FILE_GONE };

/* Looks for the file behind a mapping, and fills in `file` if it is found. */
enum search_result module_file_search(struct module_file *file, const struct mapping_origin *origin,
                                      bool live);
void module_file_deinit(struct module_file *file);
/* Starts to count the file among the open ones, of which the least used are closed. */
void module_file_register(struct modules *modules, struct module_file *file);
/* `found` is the same build as the module's file, and serves if that is out of reach. */
void module_file_offer(struct module_entry *entry, struct module_file *found);
/* Whether the file is open, so that its inode number is still its own. With `check`, also that it
 * is unchanged. */
bool module_file_is_held(struct module_entry *entry, bool check);

bool module_file_read(struct module_entry *entry, uint64_t offset, void *bytes, size_t size);
/* A descriptor of the file that the caller owns, or -1. */
int module_file_duplicate(struct module_entry *entry);
/* Opens a path that the module names, in its process's view and with its owner's rights. */
int module_open_path(struct module_entry *entry, const char *path);
/* Opens a debug file that is installed on our side. */
int open_installed_debug_file(const struct build_id *id);

#endif
