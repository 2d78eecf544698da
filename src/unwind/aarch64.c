#include "rule.h"

#ifdef __aarch64__

#include <signal.h>
#include <stddef.h>

enum { RET = 0xd65f03c0, BR_X17 = 0xd61f0220, NOP = 0xd503201f, PUSH_FOR_RESOLVER = 0xa9bf7bf0 };

int arch_register_of_bit(unsigned bit)
{
    return bit < REG_COUNT ? (int)bit : -1;
}

static uint32_t last_instruction(const uint8_t code[CALL_BYTES])
{
    struct cursor last = cursor_of(code + CALL_BYTES - 4, 4);
    return cursor_u32(&last);
}

bool arch_follows_call(const uint8_t code[CALL_BYTES], uint64_t address, uint64_t *target)
{
    uint32_t instruction = last_instruction(code);
    bool direct = instruction >> 26 == 0x25; /* bl, with 26 bits of distance in words */
    *target = direct ? address - 4 + (uint64_t)((int32_t)(instruction << 6) / 16) : 0;
    return direct || (instruction & 0xfefff000) == 0xd63f0000; /* blr, also authenticated */
}

static bool is_hint(uint32_t instruction) /* nop, bti, paciasp, autiasp */
{
    return (instruction & 0xfffff01f) == 0xd503201f;
}

static uint32_t next_but_hints(struct cursor *code)
{
    uint32_t instruction;
    while (is_hint(instruction = cursor_u32(code)))
        continue;
    return instruction;
}

static bool prepares_stub_jump(uint32_t instruction) /* adrp x16; ldr x17, [x16]; add x16, x16 */
{
    return (instruction & 0x9f00001f) == 0x90000010 || (instruction & 0xffc003ff) == 0xf9400211 ||
           (instruction & 0xffc003ff) == 0x91000210;
}

bool arch_is_stub(struct cursor code)
{
    return prepares_stub_jump(next_but_hints(&code));
}

bool arch_starts_thread(const uint8_t code[CALL_BYTES])
{
    /* musl: ldp x1, x0, [sp], #16; blr x1 */
    return memcmp(code, "\xe1\x03\xc1\xa8\x20\x00\x3f\xd6", CALL_BYTES) == 0;
}

bool arch_is_sigreturn(struct cursor code)
{
    return cursor_u64(&code) == 0xd4000001d2801168; /* mov x8, #139; svc #0 */
}

size_t arch_signal_slot(unsigned reg)
{
    /* sp and pc follow x30, as in DWARF's numbering. */
    return sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs) + 8 * (size_t)reg;
}

static bool sets_frame_pointer(uint32_t instruction)
{
    return (instruction & 0xffc003ff) == 0x910003fd; /* add x29, sp, #n */
}

size_t arch_last_prologue(struct cursor code)
{
    size_t size = code.left, end = 0;
    cursor_take(&code, size % 4);
    while (code.left)
        end = sets_frame_pointer(cursor_u32(&code)) ? size - code.left : end;
    return end;
}

/* A stub leaves the stack and the link register as they were, also if a tail call led to it. */
static bool is_in_stub(const uint8_t before[CALL_BYTES], struct cursor code)
{
    uint32_t last = last_instruction(before), instruction;
    while (prepares_stub_jump(instruction = next_but_hints(&code)))
        last = instruction;
    return prepares_stub_jump(last) && (instruction == BR_X17 || code.failed);
}

/* The head of a PLT, which leads to the resolver: stp x16, x30, [sp, #-16]!; adrp; ldr; add;
 * br x17; nop; nop. */
static bool has_pushed_for_resolver(const uint8_t before[CALL_BYTES], struct cursor code)
{
    struct cursor earlier = cursor_of(before, CALL_BYTES);
    if (cursor_u32(&earlier) == PUSH_FOR_RESOLVER || last_instruction(before) == PUSH_FOR_RESOLVER)
        return true;
    for (int i = 0; i < 2; i++)
        if (cursor_u32(&code) == BR_X17)
            return cursor_u64(&code) == ((uint64_t)NOP << 32 | NOP);
    return false;
}

bool arch_rule_at_edge(const uint8_t before[CALL_BYTES], struct cursor code, struct rule *rule)
{
    bool pushed = has_pushed_for_resolver(before, code);
    *rule = rule_simple(REG_SP, pushed ? 16 : 0, SLOT_UNCHANGED);
    if (pushed || is_in_stub(before, code))
        return true;
    uint32_t instruction = next_but_hints(&code);
    return instruction == RET || instruction == PUSH_FOR_RESOLVER ||
           (instruction & 0xffc07fff) == 0xa9807bfd; /* stp x29, x30, [sp, #-n]! */
}

#endif
