/* The kernel's names. The kernel formats this file anew for each reader, which takes tens of
 * milliseconds, so it is read only as far as the addresses asked for require. */
#ifndef SYMBOLS_KALLSYMS_H
#define SYMBOLS_KALLSYMS_H

#include <stdbool.h>
#include <stdint.h>

#define KALLSYMS_PATH "/proc/kallsyms"

struct kallsyms;

/* False if the file cannot be read or shows zeros. Reads only its start. */
bool kallsyms_has_addresses(const char *path);

struct kallsyms *kallsyms_create(const char *path);
void kallsyms_destroy(struct kallsyms *symbols);
/* Modules or BPF programs may have come: they are read again when next needed. */
void kallsyms_expire(struct kallsyms *symbols);
/* Calls kallsyms_expire() if the running kernel has loaded code since the last call. */
void kallsyms_notice_changes(struct kallsyms *symbols);
/* Valid until the next call; NULL if no symbol covers the address. */
const char *kallsyms_find(struct kallsyms *symbols, uint64_t address);

#endif
