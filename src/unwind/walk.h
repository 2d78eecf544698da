/* The state of one walk up a stack. */
#ifndef UNWIND_WALK_H
#define UNWIND_WALK_H

#include "rules.h"
#include "stacktop/unwind.h"

/* Where a thread's last walk found its frames. */
enum { TRAILS = 16, TRAIL_LENGTH = 128 };
struct trail {
    uint64_t frame_ends[TRAIL_LENGTH];
    size_t count;
};

struct unwinder {
    struct modules *modules;
    struct rules rules;
    struct trail trails[TRAILS];
};

struct walk {
    struct unwinder *unwinder;
    struct process *process;
    uint64_t time;
    struct stack_copy stack;
    struct machine machine;
    struct call_stack *result;

    /* The frame at the machine's pc. */
    const struct mapping *mapping;
    struct code_address place;
    struct rule rule;
    struct jit_code jit;

    bool guessed;  /* the last step was by frame pointer */
    bool switched; /* a signal frame has led to another stack */
};

/* Sets the walk's frame from its pc. False if that is in no mapping. */
bool walk_locate(struct walk *walk);
/* Locates the frame and adds it to the result, or ends the walk. */
bool walk_enter(struct walk *walk);
/* Adds frames until the walk ends. */
void walk_stack(struct walk *walk, int32_t tid);
/* Ends the walk, for want of the stack at `address`, and returns false. */
bool walk_miss(struct walk *walk, uint64_t address);

static inline bool walk_end(struct walk *walk, enum stop stop)
{
    walk->result->stop = stop;
    return false;
}

/* Steps by a RULE_SIMPLE. */
bool walk_apply(struct walk *walk, const struct rule *rule);
/* guess.c: steps without unwind data, or ends the walk. */
bool walk_guess(struct walk *walk);

#endif
