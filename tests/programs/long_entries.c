/* Functions whose unwind entries lie on either side of a limit, for x86-64. Each has pushed a
 * register, so that only its entry leads to its caller. */
#include "work.h"

#define FUNCTION(name, count, directive) \
    void name(long rounds); \
    __asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n.cfi_startproc\n" \
            "push %rbx\n.cfi_def_cfa_offset 16\n.rept " #count "\n" directive "\n.endr\n" \
            "1: dec %rdi\njnz 1b\npop %rbx\n.cfi_def_cfa_offset 8\nret\n.cfi_endproc\n" \
            ".size " #name ", . - " #name "\n")

#define SIXTEEN_NOPS ".cfi_escape 0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0"

FUNCTION(long_entry, 65000, SIXTEEN_NOPS);
FUNCTION(too_long, 65536, SIXTEEN_NOPS);
FUNCTION(deep_states, 32, ".cfi_remember_state");
FUNCTION(too_deep, 33, ".cfi_remember_state");

/* Calls itself, then loops. The mask in its frame's expression keeps that out of the rule cache. */
void uncached(long depth, long rounds);
__asm__(".text\n.globl uncached\n.type uncached, @function\nuncached:\n.cfi_startproc\n"
        ".rept 20000\n" SIXTEEN_NOPS "\n.endr\n"
        ".cfi_escape 0x0f, 7, 0x77, 0, 0x09, 0xf8, 0x1a, 0x23, 8\n"
        "dec %rdi\njz 1f\ncall uncached\nret\n1: dec %rsi\njnz 1b\nret\n.cfi_endproc\n"
        ".size uncached, . - uncached\n");

int main(void)
{
    enum { ROUNDS = 200000000 };
    uncached(4000, ROUNDS / 2);
    long_entry(ROUNDS);
    too_long(ROUNDS);
    deep_states(ROUNDS);
    too_deep(ROUNDS);
    KEEP();
    return 0;
}
