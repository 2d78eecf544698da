/* Unwinds to a handler over and over, as a C++ throw does. Needs -fexceptions. */
#include "work.h"

#include <setjmp.h>
#include <unwind.h>

static jmp_buf caught;

static _Unwind_Reason_Code go_on(int version, _Unwind_Action actions, _Unwind_Exception_Class kind,
                                 struct _Unwind_Exception *exception,
                                 struct _Unwind_Context *context, void *argument)
{
    (void)version, (void)actions, (void)kind, (void)exception, (void)context, (void)argument;
    return _URC_NO_REASON;
}

FRAME static void thrower(void)
{
    static struct _Unwind_Exception exception;
    _Unwind_ForcedUnwind(&exception, go_on, NULL);
    abort();
}

FRAME static void middle(void)
{
    thrower();
    KEEP();
}

FRAME static void handle(const int *guard)
{
    longjmp(caught, *guard);
}

FRAME static void guarded(void)
{
    __attribute__((cleanup(handle))) int guard = 1;
    middle();
    KEEP();
}

FRAME static void once(void)
{
    if (!setjmp(caught))
        guarded();
    KEEP();
}

int main(void)
{
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < 1)
        for (int i = 0; i < 100; i++)
            once();
    return 0;
}
