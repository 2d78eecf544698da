/* Reaches a PLT stub by a jump, so that the return address follows a call of something else. */
#include "../programs/work.h"

#include <strings.h>

FRAME static int jumper(int value)
{
    return ffs(value);
}

int main(void)
{
    for (int i = 0;; i ^= 1)
        jumper(i);
}
