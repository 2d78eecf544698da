#ifndef CLI_STATS_H
#define CLI_STATS_H

#include "stacktop/base/error.h"
#include "stacktop/profile.h"

/* --stats: the run's totals, across resets, as JSON. */
bool stats_save(const struct profile *profile, const char *path, struct error *error);

#endif
