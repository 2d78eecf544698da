/* Assembly without unwind data, below callers that keep a frame pointer. */
#include "work.h"

#define FUNCTION(name, body) \
    ".globl " name "\n.type " name ", @function\n" name ":\n" body ".size " name ", . - " name "\n"

void keeps_frame(long count);
void untouched_stack(long count);
void hides_behind_caller(long count);
void reuses_frame_register(long count, void *junk);

#ifdef __x86_64__
#define LOOP "1: dec %rdi\n jnz 1b\n"
__asm__(".text\n" FUNCTION("keeps_frame", "push %rbp\n mov %rsp, %rbp\n sub $32, %rsp\n" LOOP
                                          "leave\n ret\n") FUNCTION("untouched_stack", LOOP "ret\n")
            FUNCTION("hides_behind_caller", "push %rbx\n" LOOP "pop %rbx\n ret\n")
                FUNCTION("reuses_frame_register",
                         "push %rbp\n mov %rsi, %rbp\n" LOOP "pop %rbp\n ret\n"));
#else
#define LOOP "1: subs x0, x0, #16\n b.gt 1b\n" /* in longer strides, as it may be emulated */
__asm__(".text\n" FUNCTION("keeps_frame",
                           "stp x29, x30, [sp, #-32]!\n mov x29, sp\n mov x30, xzr\n" LOOP
                           "ldp x29, x30, [sp], #32\n ret\n")
            FUNCTION("untouched_stack", LOOP "ret\n")
                FUNCTION("hides_behind_caller",
                         "str x30, [sp, #-16]!\n mov x30, xzr\n" LOOP "ldr x30, [sp], #16\n ret\n")
                    FUNCTION("reuses_frame_register",
                             "stp x30, x29, [sp, #-16]!\n mov x29, x1\n mov x30, xzr\n" LOOP
                             "ldp x30, x29, [sp], #16\n ret\n"));
#endif

/* A return address that is real, but not of any call that is under way. */
FRAME static void *decoy(void)
{
    return __builtin_return_address(0);
}

FRAME static void *bystander(void)
{
    void *address = decoy();
    KEEP();
    return address;
}

FRAME static void caller(void)
{
    enum { COUNT = 200000000 };
    void *junk[2] = {junk, bystander()};
    keeps_frame(COUNT);
    untouched_stack(COUNT);
    hides_behind_caller(COUNT);
    reuses_frame_register(COUNT, junk);
    KEEP();
}

int main(void)
{
    caller();
    return 0;
}
