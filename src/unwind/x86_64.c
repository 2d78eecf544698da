#include "rule.h"

#ifdef __x86_64__

#include "stacktop/base/array.h"

#include <sys/ucontext.h>

#define STARTS_WITH(code, text) \
    ((code).left >= sizeof(text) - 1 && memcmp((code).at, text, sizeof(text) - 1) == 0)

#define ENDBR "\xf3\x0f\x1e\xfa"
#define MOV_RSP_RBP "\x48\x89\xe5"
#define MOV_RSP_RBP_TOO "\x48\x8b\xec"

enum { PUSH_RBP = 0x55, RET = 0xc3, MAX_SCHEDULED = 16 };

int arch_register_of_bit(unsigned bit)
{
    /* ax bx cx dx si di bp sp ip */
    static const int8_t first[] = {0, 3, 2, 1, 4, 5, REG_FP, REG_SP, REG_PC};
    if (bit < COUNT_OF(first))
        return first[bit];
    return bit >= 16 && bit < 24 ? (int)bit - 8 : -1;
}

bool arch_follows_call(const uint8_t code[CALL_BYTES], uint64_t address, uint64_t *target)
{
    *target = 0;
    if (code[CALL_BYTES - 5] == 0xe8) {
        struct cursor operand = cursor_of(code + CALL_BYTES - 4, 4);
        *target = address + (uint64_t)(int32_t)cursor_u32(&operand);
        return true;
    }
    /* ff /2, whose length follows from its ModRM and SIB bytes. */
    for (size_t length = 2; length < CALL_BYTES; length++) {
        const uint8_t *at = code + CALL_BYTES - length;
        unsigned mode = at[1] >> 6, rm = at[1] & 7;
        bool sib = mode != 3 && rm == 4;
        unsigned base = sib && length > 2 ? at[2] & 7 : rm;
        size_t displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
        if (at[0] == 0xff && (at[1] >> 3 & 7) == 2 && length == 2 + sib + displacement)
            return true;
    }
    return false;
}

static struct cursor skip_endbr(struct cursor code)
{
    cursor_take(&code, STARTS_WITH(code, ENDBR) ? sizeof ENDBR - 1 : 0);
    return code;
}

bool arch_is_stub(struct cursor code)
{
    code = skip_endbr(code);
    return STARTS_WITH(code, "\xff\x25") || STARTS_WITH(code, "\xf2\xff\x25") ||
           STARTS_WITH(code, "\x41\xbb"); /* mold loads an index first */
}

bool arch_starts_thread(const uint8_t code[CALL_BYTES])
{
    /* musl: xor %ebp,%ebp; pop %rdi; call *%r9 */
    return memcmp(code + CALL_BYTES - 6, "\x31\xed\x5f\x41\xff\xd1", 6) == 0;
}

bool arch_is_sigreturn(struct cursor code)
{
    return STARTS_WITH(code, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05") ||
           STARTS_WITH(code, "\xb8\x0f\x00\x00\x00\x0f\x05");
}

size_t arch_signal_slot(unsigned reg)
{
    static const uint8_t places[REG_COUNT] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                              REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                              REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    return offsetof(ucontext_t, uc_mcontext.gregs) + 8 * (size_t)places[reg];
}

static bool sets_frame_pointer(struct cursor code)
{
    return STARTS_WITH(code, MOV_RSP_RBP) || STARTS_WITH(code, MOV_RSP_RBP_TOO);
}

size_t arch_last_prologue(struct cursor code)
{
    /* Compilers may schedule other instructions between the push and the move. */
    for (size_t at = code.left; at-- > 0;) {
        size_t from = at - MIN(at, MAX_SCHEDULED);
        if (sets_frame_pointer(cursor_of(code.at + at, code.left - at)) &&
            memchr(code.at + from, PUSH_RBP, at - from))
            return at + sizeof MOV_RSP_RBP - 1;
    }
    return 0;
}

bool arch_rule_at_edge(const uint8_t before[CALL_BYTES], struct cursor code, struct rule *rule)
{
    bool pushed = sets_frame_pointer(code) && memchr(before, PUSH_RBP, CALL_BYTES);
    code = skip_endbr(code);
    uint8_t opcode = cursor_u8(&code);
    *rule = rule_simple(REG_SP, pushed ? 16 : 8, -1);
    return pushed || opcode == RET || (opcode == PUSH_RBP && sets_frame_pointer(code));
}

#endif
