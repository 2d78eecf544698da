/* Stacks of awkward shapes. The argument names one; each ends in leaf(). */
#include "work.h"

#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { OTHER_STACK = 1 << 16 };

FRAME static void leaf(void)
{
    burn(0.15);
}

FRAME static void inner(void)
{
    leaf();
    KEEP();
}

FRAME static void chain(void)
{
    inner();
    KEEP();
}

FRAME static void kilobyte(int depth)
{
    volatile char bytes[1000];
    bytes[0] = bytes[999] = 0;
    if (depth > 1)
        kilobyte(depth - 1);
    else
        leaf();
    bytes[1] = bytes[0];
}

static void nested(void)
{
    kilobyte(40);
}

FRAME static void recurse(int depth)
{
    if (depth > 1)
        recurse(depth - 1);
    else
        leaf();
    KEEP();
}

static void recursion(void)
{
    recurse(2000);
}

static void hundred(void)
{
    recurse(100);
}

FRAME static void huge_frame(void)
{
    volatile char bytes[128 << 10];
    for (size_t i = 0; i < sizeof bytes; i += 1024)
        bytes[i] = 0;
    leaf();
    KEEP();
}

FRAME static void huge(void)
{
    huge_frame();
    KEEP();
}

FRAME static _Noreturn void never_returns(void)
{
    leaf();
    exit(0);
}

FRAME static void noreturn(void)
{
    never_returns();
}

/* Its frame is found through a DWARF expression. */
FRAME static void realigned(size_t size)
{
    __attribute__((aligned(64))) volatile char fixed[64];
    volatile char *variable = __builtin_alloca(size);
    fixed[0] = variable[0] = 0;
    leaf();
    fixed[1] = variable[0];
}

FRAME static void expression(void)
{
    realigned(100);
    KEEP();
}

static volatile sig_atomic_t handled;

FRAME static void handler(int signal)
{
    leaf(); // NOLINT(bugprone-signal-handler): it only reads a clock
    handled = signal;
}

/* Its first instruction is the one that is interrupted, so one byte back is another function. */
FRAME static void interrupted(void)
{
    while (!handled)
        continue;
}

FRAME static void handle_signal(int flags)
{
    /* By CPU time, since a wait for a CPU could use up any other timer before the call. */
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 50000}, NULL);
    interrupted();
    KEEP();
}

static void on_signal(void)
{
    handle_signal(0);
}

static void on_signal_stack(void)
{
    static char stack[OTHER_STACK];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    handle_signal(SA_ONSTACK);
}

FRAME static void vforks(void)
{
    for (int i = 0; i < 3000; i++) {
        if (vfork() == 0) // NOLINT(clang-analyzer-security.insecureAPI.vfork)
            _exit(0);
        wait(NULL);
    }
}

FRAME static void vdso(void)
{
    struct timespec time;
    for (int i = 0; i < 8000000; i++)
        clock_gettime(CLOCK_MONOTONIC, &time);
}

/* Nearly all of its time is in a prologue, an epilogue or a PLT stub. */
FRAME static long tiny(long a, long b, long c)
{
    a += ffsl(b);
    b += ffsl(c);
    return a + b + c + ffsl(a);
}

FRAME static void edges(void)
{
    for (long i = 0; i < 30000000; i++)
        tiny(i, i + 1, i + 2);
    KEEP();
}

#ifdef __GLIBC__
FRAME static void coroutine_body(void)
{
    leaf();
    KEEP();
}

FRAME static void coroutine(void)
{
    /* Everything on the new stack and above it looks like a return address. */
    static void *stack[2 * OTHER_STACK / sizeof(void *)];
    for (size_t i = 0; i < sizeof stack / sizeof *stack; i++)
        stack[i] = __builtin_return_address(0);
    ucontext_t outside, inside;
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = OTHER_STACK};
    inside.uc_link = &outside;
    makecontext(&inside, coroutine_body, 0);
    swapcontext(&outside, &inside);
}
#endif

static const struct {
    const char *name;
    void (*run)(void);
} shapes[] = {
    {"chain", chain},           {"nested", nested},    {"recursion", recursion},
    {"hundred", hundred},       {"huge", huge},        {"noreturn", noreturn},
    {"expression", expression}, {"signal", on_signal}, {"altstack", on_signal_stack},
    {"vfork", vforks},          {"vdso", vdso},        {"edges", edges},
#ifdef __GLIBC__
    {"coroutine", coroutine},
#endif
};

int main(int argc, char **argv)
{
    for (int word = 1; word < argc; word++)
        for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
            if (strcmp(argv[word], shapes[i].name) == 0)
                shapes[i].run();
    return 0;
}
