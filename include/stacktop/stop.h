/* Why the walk up a stack ended. Recordings store these numbers: add only at the end. */
#ifndef STACKTOP_STOP_H
#define STACKTOP_STOP_H

enum stop {
    STOP_WHOLE,          /* the unwind data or a known entry point says that nothing is above */
    STOP_TOO_DEEP,       /* the stack goes on beyond the copy */
    STOP_NO_UNWIND_DATA, /* and no frame pointer that passes the checks */
    STOP_BAD_UNWIND_DATA,
    STOP_UNKNOWN_CODE, /* an address outside every known mapping */
    STOP_FILE_MISSING, /* the mapped file could not be opened */
    STOP_STACK_SWITCH,
    STOP_NO_STACK, /* the kernel could not copy the stack */
    STOP_OVERLOAD, /* stacktop shortened the copy to keep up */
    STOP_32_BIT,
    STOP_UNWINDING_OFF,
    STOP_FRAME_POINTERS_END, /* only the kernel's frame-pointer chain was there to follow */
    STOP_COUNT
};

/* The REASON of "[incomplete: REASON]". */
const char *stop_name(enum stop stop);
/* What the user can do about it. */
const char *stop_remedy(enum stop stop);

#endif
