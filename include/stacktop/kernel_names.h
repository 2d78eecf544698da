/* The running kernel's name for an address. Each thread needs its own instance. */
#ifndef STACKTOP_KERNEL_NAMES_H
#define STACKTOP_KERNEL_NAMES_H

#include <stdint.h>

struct kernel_names;

struct kernel_names *kernel_names_create(void);
void kernel_names_destroy(struct kernel_names *names);
/* Makes sure that modules and BPF programs that have been loaded by now are known. */
void kernel_names_refresh(struct kernel_names *names);
/* Valid until the next call; NULL if no symbol covers the address. */
const char *kernel_names_find(struct kernel_names *names, uint64_t address);

#endif
