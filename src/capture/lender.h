/* The sampler's side of stacktop/loans.h. */
#ifndef CAPTURE_LENDER_H
#define CAPTURE_LENDER_H

#include "ring.h"
#include "stacktop/loans.h"

struct loans *loans_create(void);
void loans_destroy(struct loans *loans);

/* Holds the ring's room from the record at its tail on, until the loan ends. */
void loans_add(struct loans *loans, struct ring *ring, size_t record_size, struct cursor stack);
/* Copies the stacks that are still lent and gives all room back. Returns how many have yet to be
 * returned. Nothing more may be lent until that is 0. */
size_t loans_recall(struct loans *loans);

#endif
