/* Stack copies that the sampler leaves in their rings, since a walk reads only a few words of each.
 * A sample that is marked `lent` has no stack of its own: it has the oldest loan. The sampler never
 * waits for a loan. When it needs the room it recalls it, by making the copy after all. The calls
 * here are for the one thread that receives the records. */
#ifndef STACKTOP_LOANS_H
#define STACKTOP_LOANS_H

#include "stacktop/base/cursor.h"

struct loans;

/* The stack of the oldest loan, until loans_return(). */
struct cursor loans_borrow(struct loans *loans);
/* Ends the oldest loan, used or not. False if it was recalled while borrowed: then the kernel may
 * have written over what was read, and it has to be borrowed once more. */
bool loans_return(struct loans *loans);

#endif
