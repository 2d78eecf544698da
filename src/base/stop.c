#include "stacktop/stop.h"

static const struct {
    const char *name, *remedy;
} stops[STOP_COUNT] = {
    [STOP_WHOLE] = {"whole", ""},
    [STOP_TOO_DEEP] = {"stack too deep", "The kernel's copy of the stack ends at 64 KiB "
                                         "(--stack-size), or at a page that was never "
                                         "used, as in a large buffer. Code built with "
                                         "-fno-omit-frame-pointer is followed further."},
    [STOP_NO_UNWIND_DATA] = {"no unwind data",
                             "This code has neither unwind tables nor frame pointers. Install its "
                             "debug package, or build it with -fasynchronous-unwind-tables."},
    [STOP_BAD_UNWIND_DATA] = {"bad unwind data",
                              "The unwind tables do not fit the stack, as in handwritten assembly, "
                              "a coroutine or a damaged file."},
    [STOP_UNKNOWN_CODE] = {"unknown code",
                           "An address lies in no known mapping. If records were lost, raise "
                           "--buffer-size; for another user's process, run with sudo."},
    [STOP_FILE_MISSING] = {"file missing",
                           "The mapped file could not be read. Run with sudo, on the machine that "
                           "has the file, while the process is alive."},
    [STOP_STACK_SWITCH] = {"stack switch",
                           "The callers are on another stack (a signal stack, a coroutine or a "
                           "runtime's own), which the kernel does not copy, or were being dropped "
                           "by longjmp or an exception."},
    [STOP_NO_STACK] = {"no stack",
                       "The task had no user stack to copy at that moment: it was starting, "
                       "exiting or faulting the stack in."},
    [STOP_OVERLOAD] = {"overload",
                       "stacktop shortened stacks to keep up. Lower the rate with -F or -c."},
    [STOP_32_BIT] = {"32-bit code", "32-bit processes show only the function that was running."},
    [STOP_UNWINDING_OFF] = {"unwinding off",
                            "No stacks were taken. Leave out --unwind none, or give perf record "
                            "--call-graph dwarf."},
    [STOP_FRAME_POINTERS_END] = {"frame pointers end",
                                 "The chain of frame pointers met code built without them. Leave "
                                 "out --unwind fp, or give perf record --call-graph dwarf."},
};

const char *stop_name(enum stop stop)
{
    return stops[stop].name;
}

const char *stop_remedy(enum stop stop)
{
    return stops[stop].remedy;
}
