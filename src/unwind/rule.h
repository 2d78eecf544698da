/* A rule says how to get from one instruction's frame to its caller's. It depends on nothing but
 * the code, so it is learned once for each module and offset. */
#ifndef UNWIND_RULE_H
#define UNWIND_RULE_H

#include "arch.h"
#include "stacktop/module.h"
#include "stacktop/stop.h"

enum rule_kind {
    /* cfa = base + offset; the caller's sp is cfa, and its registers are in the slots. */
    RULE_SIMPLE,
    /* The same in a function that jumps to exception handlers. Only the stepper gives this. */
    RULE_THROWING,
    /* Any other shape: libunwind takes the step with the real data. */
    RULE_COMPLEX,
    /* No unwind data. The frame pointer serves if the checks of guess.c pass. `base` is REG_SP if
     * the code seems to have no frame here. */
    RULE_GUESS,
    /* A signal handler's return: all registers are in the kernel's signal frame. */
    RULE_SIGRETURN,
    /* The walk ends here, for the reason in `stop`. */
    RULE_END,
};

/* A slot is cfa + 8 * n, unless it is one of these. An unchanged return address is in a register.
 */
enum { SLOT_UNCHANGED = INT16_MAX, SLOT_LOST = INT16_MIN };

struct rule {
    int32_t offset; /* for RULE_GUESS: how far back the function can start without a prologue */
    int16_t return_slot;
    int16_t slots[KEPT_COUNT];
    uint8_t kind, base, stop;
    bool interrupts;   /* the caller made no call, so its address is not stepped back */
    bool has_prologue; /* for RULE_GUESS: code before it sets up a frame pointer */
    bool no_call;      /* this is given as a return address, but no call precedes it */
};

/* An instruction that was running, or the last byte of a call. */
struct site {
    struct module *module;
    uint64_t offset;
    bool is_return;
};

static inline struct rule rule_simple(unsigned base, int32_t offset, int16_t return_slot)
{
    struct rule rule = {
        .kind = RULE_SIMPLE, .base = base, .offset = offset, .return_slot = return_slot};
    for (size_t i = 0; i < KEPT_COUNT; i++)
        rule.slots[i] = SLOT_UNCHANGED;
    return rule;
}

static inline struct rule rule_end(enum stop stop)
{
    return (struct rule){.kind = RULE_END, .stop = stop};
}

#endif
