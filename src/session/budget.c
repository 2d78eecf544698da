#include "budget.h"

enum { MIN_RATE = 19, PATIENCE_OVER = 2, PATIENCE_UNDER = 5 };

/* What a sample with a full stack copy costs its target, as measured in a virtual machine. A
 * timer's interrupt is most of it. */
#define TIMER_SAMPLE_COST (25 * MICROSECOND)
#define COUNTED_SAMPLE_COST (4 * MICROSECOND)

static uint32_t choose_rate(struct budget *budget, const struct profile *profile, double used)
{
    uint32_t rate = profile->meta.rate, full = profile->health.full_rate;
    budget->over = used > budget->limit && rate > MIN_RATE ? budget->over + 1 : 0;
    budget->under = used < budget->limit / 2 && rate < full ? budget->under + 1 : 0;
    if (budget->over < PATIENCE_OVER && budget->under < PATIENCE_UNDER)
        return 0;
    budget->over = budget->under = 0;
    /* It aims at three quarters of the budget, with an odd rate that is unlikely to meet a timer.
     */
    double wanted = rate * MIN(0.75 * budget->limit / MAX(used, 1e-6), 4.0);
    return MIN(MAX((uint32_t)wanted | 1, MIN_RATE), full);
}

uint32_t budget_update(struct budget *budget, struct profile *profile, uint64_t now,
                       uint64_t process_cpu, uint64_t helper_cpu)
{
    struct profile_health *health = &profile->health;
    health->own_cpu = process_cpu + helper_cpu;
    if (budget->measured_at && now < budget->measured_at + SECOND - 100 * MILLISECOND)
        return 0;
    struct budget before = *budget;
    budget->measured_at = now;
    budget->process_cpu = process_cpu;
    budget->own_cpu = health->own_cpu;
    budget->samples = health->samples;
    if (!before.measured_at)
        return 0;

    double elapsed = (double)(now - before.measured_at);
    health->own_cpu_percent =
        100 * (double)(health->own_cpu - MIN(before.own_cpu, health->own_cpu)) / elapsed;
    health->slowdown_percent =
        100 * (profile->meta.rate
                   ? (double)(profile->meta.rate * TIMER_SAMPLE_COST) / SECOND
                   : (double)((health->samples - before.samples) * COUNTED_SAMPLE_COST) / elapsed);
    if (!budget->limit || !profile->meta.rate)
        return 0;
    return choose_rate(budget, profile, 100 * (double)(process_cpu - before.process_cpu) / elapsed);
}
