#include "lender.h"

#include <pthread.h>

struct loan {
    struct cursor stack;
    struct ring *ring;
    uint64_t end; /* of its record in the ring */
};

struct loans {
    pthread_mutex_t lock;
    ARRAY(struct loan) all;
    size_t returned;
    bool recalled; /* then `copies` has the stacks, and none is lent until all are back */
    struct buffer copies;
    bool reading_ring;         /* the borrower */
    ARRAY(struct ring *) held; /* the sampler's alone */
};

struct loans *loans_create(void)
{
    struct loans *loans = NEW(struct loans);
    pthread_mutex_init(&loans->lock, NULL);
    return loans;
}

void loans_destroy(struct loans *loans)
{
    if (!loans)
        return;
    buffer_deinit(&loans->copies);
    free(loans->all.items);
    free(loans->held.items);
    free(loans);
}

void loans_add(struct loans *loans, struct ring *ring, size_t record_size, struct cursor stack)
{
    if (!ring->held)
        ARRAY_PUSH(&loans->held, ring);
    ring->held = true;
    pthread_mutex_lock(&loans->lock);
    ARRAY_PUSH(&loans->all, {stack, ring, ring->tail + record_size});
    pthread_mutex_unlock(&loans->lock);
}

static void copy_stacks(struct loans *loans)
{
    struct loan *first = loans->all.items + loans->returned,
                *end = loans->all.items + loans->all.count;
    size_t total = 0;
    for (const struct loan *loan = first; loan < end; loan++)
        total += loan->stack.left;
    loans->copies.size = 0;
    uint8_t *at = buffer_extend(&loans->copies, total);
    for (struct loan *loan = first; loan < end; at += loan++->stack.left)
        loan->stack.at = memcpy(at, loan->stack.at, loan->stack.left);
}

size_t loans_recall(struct loans *loans)
{
    pthread_mutex_lock(&loans->lock);
    size_t open = loans->all.count - loans->returned;
    if (open && !loans->recalled)
        copy_stacks(loans);
    loans->recalled = open > 0;
    if (!open)
        loans->all.count = loans->returned = 0;
    pthread_mutex_unlock(&loans->lock);

    ARRAY_EACH (ring, &loans->held) {
        (*ring)->held = false;
        ring_release(*ring, (*ring)->tail);
    }
    loans->held.count = 0;
    return open;
}

struct cursor loans_borrow(struct loans *loans)
{
    pthread_mutex_lock(&loans->lock);
    struct loan loan = loans->all.items[loans->returned];
    loans->reading_ring = !loans->recalled;
    pthread_mutex_unlock(&loans->lock);
    return loan.stack;
}

bool loans_return(struct loans *loans)
{
    pthread_mutex_lock(&loans->lock);
    struct loan loan = loans->all.items[loans->returned];
    bool intact = !(loans->reading_ring && loans->recalled);
    loans->reading_ring = false;
    loans->returned += intact;
    if (!loans->recalled)
        ring_release(loan.ring, loan.end);
    pthread_mutex_unlock(&loans->lock);
    return intact;
}
