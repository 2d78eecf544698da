/* Reaches a PLT stub by a jump, so that the return address follows a call of something else. */
#include "../programs/work.h"

#include <strings.h>

/* An emulator takes an interrupt only after a run of instructions without a jump. So a long and
 * slow run just before the jump puts most samples on the stub's first instruction. */
FRAME static int jumper(int value)
{
    __asm__ volatile(".rept 64; fdiv d0, d0, d1; .endr" ::: "d0");
    return ffs(value);
}

int main(void)
{
    for (int i = 0;; i ^= 1)
        jumper(i);
}
