/* From a sample's registers and stack bytes to frames, and the reason why there are no more.
 * For the unwinding thread. */
#ifndef STACKTOP_UNWIND_H
#define STACKTOP_UNWIND_H

#include "stacktop/stop.h"
#include "stacktop/tasks.h"

struct unwinder;

struct call_stack {
    ARRAY(struct code_address) frames; /* innermost first, with the kernel's before the user's */
    size_t kernel_frames;
    enum stop stop;
    bool used_chain; /* some of the user's frames are from the kernel's chain */
};

struct unwinder *unwinder_create(struct modules *modules);
void unwinder_destroy(struct unwinder *unwinder);

void unwind_sample(struct unwinder *unwinder, struct process *process, const struct record *record,
                   struct call_stack *stack);
/* For a sleeping thread, of whose registers /proc shows only two. */
void unwind_sleeper(struct unwinder *unwinder, struct process *process, const struct record *record,
                    struct call_stack *stack);
/* The place of one instruction. False if it is in no known mapping. */
bool unwind_locate(struct unwinder *unwinder, struct process *process, uint64_t address,
                   uint64_t time, struct code_address *place);

#endif
