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

int main(void)
{
    enum { ROUNDS = 200000000 };
    long_entry(ROUNDS);
    too_long(ROUNDS);
    deep_states(ROUNDS);
    too_deep(ROUNDS);
    KEEP();
    return 0;
}
