/* stacktop's own cost: measuring it, and holding it down by lowering the rate. */
#ifndef SESSION_BUDGET_H
#define SESSION_BUDGET_H

#include "stacktop/profile.h"

struct budget {
    double limit; /* percent of one core; 0 for none */
    uint64_t measured_at, process_cpu, own_cpu, samples;
    unsigned over, under; /* measurements in a row */
};

/* Updates the profile's health. `process_cpu` is without the helpers, whose work a lower rate does
 * not lessen. Returns the rate to change to, or 0. */
uint32_t budget_update(struct budget *budget, struct profile *profile, uint64_t now,
                       uint64_t process_cpu, uint64_t helper_cpu);

#endif
