/* Finds the files that hold what was stripped from a module. */
#ifndef SYMBOLS_DEBUG_FILE_H
#define SYMBOLS_DEBUG_FILE_H

#include "elf_file.h"

/* How to reach files on a module's behalf. Both return a descriptor or -1. */
struct file_source {
    int (*open_path)(void *context, const char *path);           /* in the process's view */
    int (*open_build)(void *context, const struct build_id *id); /* on our side */
    void *context;
};

/* A new string: where distributions install a build's debug file. */
char *debug_file_path(const struct build_id *id);

/* Opens the separate debug file of `elf`, which lies at `path`. A candidate must have the same
 * build id or, where there is none, be within `checksum_limit` bytes and have the right checksum.
 * Unless `found_at` is NULL it gets a new string. */
bool debug_file_open(struct elf_file *debug, const struct elf_file *elf, const char *path,
                     const struct file_source *source, uint64_t checksum_limit, char **found_at);
/* Opens the file into which dwz has moved what `elf` shares with others. */
bool debug_file_open_shared(struct elf_file *shared, const struct elf_file *elf, const char *path,
                            const struct file_source *source);
/* That file's build id, empty if there is no such file. `name`, unless NULL, gets a new string. */
struct build_id debug_file_shared_id(const struct elf_file *elf, char **name);

/* A new string: `name` if it is absolute, or else `name` in the folder of `path`. */
char *path_beside(const char *path, const char *name);

#endif
