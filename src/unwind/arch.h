/* What unwinding needs to know of the architecture. Registers have their DWARF numbers. */
#ifndef UNWIND_ARCH_H
#define UNWIND_ARCH_H

#include "stacktop/base/cursor.h"

#if defined(__x86_64__)
enum { REG_FP = 6, REG_SP = 7, REG_PC = 16, REG_RETURN = 16, REG_COUNT = 17 };
enum { CALL_PUSHES = 8 };     /* bytes that a call puts on the stack */
enum { TRACES_ANY_CODE = 0 }; /* arch_trace_to_return() holds for handwritten code too */
#define ARCH_KEPT_REGISTERS \
    { \
        REG_FP, 3, 12, 13, 14, 15 \
    }
#define ARCH_ADDRESS_MASK UINT64_MAX
#elif defined(__aarch64__)
enum { REG_FP = 29, REG_SP = 31, REG_PC = 32, REG_RETURN = 30, REG_COUNT = 33 };
enum { CALL_PUSHES = 0 };
enum { TRACES_ANY_CODE = 1 };
#define ARCH_KEPT_REGISTERS \
    { \
        REG_FP, 19, 20, 21, 22, 23 \
    }
#define ARCH_ADDRESS_MASK ((UINT64_C(1) << 48) - 1) /* above it are pointer signatures */
#else
#error "stacktop unwinds x86-64 and arm64"
#endif

/* The callee-saved registers that a walk follows, as a caller's frame may be based on one. */
enum { KEPT_COUNT = 6, KEPT_FP = 0 };
static const uint8_t kept_registers[KEPT_COUNT] = ARCH_KEPT_REGISTERS;

enum { CALL_BYTES = 8 }; /* enough to hold a call instruction */

struct rule;

/* The register for a bit of perf's mask, or -1. */
int arch_register_of_bit(unsigned bit);

/* Whether `code`, which ends at `address`, ends in a call. The target of an indirect one is 0. */
bool arch_follows_call(const uint8_t code[CALL_BYTES], uint64_t address, uint64_t *target);
/* Whether the code is a stub that jumps on through a table, as in a PLT. */
bool arch_is_stub(struct cursor code);
/* Whether `code` ends in the call with which a C library without unwind data starts a thread. */
bool arch_starts_thread(const uint8_t code[CALL_BYTES]);

bool arch_is_sigreturn(struct cursor code);
/* Where a signal frame holds a register, in bytes above the stack pointer. */
size_t arch_signal_slot(unsigned reg);

/* The end of the last instructions in `code` that set up a frame pointer, or 0. */
size_t arch_last_prologue(struct cursor code);
/* The rule for an instruction at which a function with a frame pointer has yet to set it up, or has
 * given it back. False at any other. */
bool arch_rule_at_edge(const uint8_t before[CALL_BYTES], struct cursor code, struct rule *rule);

typedef bool code_reader(void *context, uint64_t address, void *bytes, size_t size);
/* Finds the rule by following compiled code from `address` to its return. */
bool arch_trace_to_return(code_reader *read, void *context, uint64_t address, bool after_call,
                          struct rule *rule);
/* The end of the next call from `address` on, taking no conditional branch, or 0 if none comes. */
uint64_t arch_next_call(code_reader *read, void *context, uint64_t address);
/* Whether the code from `address` on leaves, or makes a frame, without first undoing one. */
bool arch_seems_frameless(code_reader *read, void *context, uint64_t address);

#endif
