/* When rotation and the flight recorder save, and which stretch of time. It goes by the profile's
 * clock alone, so a file can be cut up just like a live run. */
#ifndef SAVER_SCHEDULE_H
#define SAVER_SCHEDULE_H

#include "stacktop/saver.h"

struct stretch {
    uint64_t from, to;
    uint64_t stamp; /* the moment that names its files */
    char reason[160];
};

struct schedule {
    const struct saver_options *options;
    struct profile *profile;
    bool started;
    uint64_t position; /* saved, or watched for triggers, up to here */
    bool cpu_high, function_high;
    bool signalled;
    bool pending;
    struct stretch triggered; /* while `pending` */
};

/* The next stretch that is due; `at_end`, also one that is not complete. */
bool schedule_next(struct schedule *schedule, bool at_end, struct stretch *stretch);
/* No stretch will begin before this time. */
uint64_t schedule_horizon(const struct schedule *schedule);

#endif
