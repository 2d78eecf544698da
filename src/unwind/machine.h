/* What is known of a thread at one frame of a walk. */
#ifndef UNWIND_MACHINE_H
#define UNWIND_MACHINE_H

#include "arch.h"
#include "stacktop/record.h"

struct machine {
    uint64_t registers[REG_COUNT];
    uint64_t known; /* a bit for each */
    bool exact;     /* the pc is of an instruction that was interrupted, not a return address */
};

/* The copy of the stack, which starts at the sample's stack pointer. */
struct stack_copy {
    uint64_t base;
    const uint8_t *bytes;
    size_t size;
};

static inline bool machine_knows(const struct machine *machine, unsigned reg)
{
    return machine->known >> reg & 1;
}

static inline void machine_set(struct machine *machine, unsigned reg, uint64_t value)
{
    machine->registers[reg] = value;
    machine->known |= UINT64_C(1) << reg;
}

static inline struct machine machine_of_sample(const struct record_sample *sample)
{
    struct machine machine = {.exact = true};
    struct cursor values = sample->registers;
    for (uint64_t mask = sample->register_mask; mask; mask &= mask - 1) {
        int reg = arch_register_of_bit((unsigned)__builtin_ctzll(mask));
        uint64_t value = cursor_u64(&values);
        if (reg >= 0)
            machine_set(&machine, (unsigned)reg, value);
    }
    return machine;
}

static inline bool stack_read(const struct stack_copy *stack, uint64_t address, uint64_t *value)
{
    uint64_t at = address - stack->base;
    if (at > stack->size || stack->size - at < sizeof *value)
        return false;
    memcpy(value, stack->bytes + at, sizeof *value);
    return true;
}

#endif
