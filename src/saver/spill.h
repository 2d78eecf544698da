/* A recording in a file without a name. It keeps what profile_trim() takes out of memory, for the
 * files that are written at the end. */
#ifndef SAVER_SPILL_H
#define SAVER_SPILL_H

#include "stacktop/formats.h"

struct spill {
    int fd;
    struct recorder *recorder; /* NULL unless it is open */
    struct buffer bytes;
};

/* The spill must stay where it is. Each of these closes it on failure. */
bool spill_open(struct spill *spill, struct profile *profile, bool with_args, struct error *error);
bool spill_flush(struct spill *spill, struct error *error);
/* Closes the spill and returns a new profile that has every sample; or, unless `in_order`, only the
 * sums of those later than `from`. */
struct profile *spill_load(struct spill *spill, uint64_t from, bool in_order, struct error *error);
void spill_close(struct spill *spill);

#endif
