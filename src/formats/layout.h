/* An address space for formats that want one. A profile has only offsets, so each module is given a
 * made-up base, the same in every process. */
#ifndef FORMATS_LAYOUT_H
#define FORMATS_LAYOUT_H

#include "stacktop/profile.h"

struct placement {
    uint64_t start, size;
    uint64_t first_offset; /* what lies at `start`; 0 for an ELF file */
};

/* A new array, by module. */
struct placement *layout_modules(const struct profile *profile);
/* 0 for a frame that has only a name. */
uint64_t layout_address(const struct placement *layout, const struct profile_frame *frame);

#endif
