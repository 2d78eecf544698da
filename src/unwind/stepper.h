/* The only user of libunwind: one step at a time, over one entry of call-frame information. */
#ifndef UNWIND_STEPPER_H
#define UNWIND_STEPPER_H

#include "cfi.h"
#include "machine.h"
#include "rule.h"

struct stepper;

struct stepper *stepper_create(void);
void stepper_destroy(struct stepper *stepper);

/* Steps once with recognisable values in the registers and in memory, and reads the rule off the
 * result. */
struct rule stepper_learn(struct stepper *stepper, const struct cfi_entry *entry, uint64_t offset);
/* Steps with the real data. On failure `missed` is the stack address that it lacked, or 0. */
bool stepper_step(struct stepper *stepper, const struct cfi_entry *entry, uint64_t offset,
                  const struct stack_copy *stack, struct machine *machine, uint64_t *missed);

#endif
