/* Steps up a copied stack, one frame at a time. */
#include "walk.h"

enum { LARGEST_STACK = 1 << 30, MAX_ENTRY_BYTES = 1 << 20, FEW_FRAMES = 384 };

bool walk_locate(struct walk *walk)
{
    const struct machine *machine = &walk->machine;
    uint64_t address = machine->registers[REG_PC] - !machine->exact;
    const struct mapping *mapping = walk->mapping;
    if (!mapping || address - mapping->start >= mapping->end - mapping->start)
        mapping = walk->mapping = space_find(walk->process->space, address);
    if (!mapping)
        return false;

    if (mapping->module) {
        const struct site site = {mapping->module, address - mapping->bias, !machine->exact};
        walk->place = (struct code_address){site.offset, site.module->id};
        walk->rule = *rules_get(&walk->unwinder->rules, &site, &walk->place.tag);
        return true;
    }
    struct module *jit = process_jit(walk->process, walk->unwinder->modules);
    if (!module_find_jit(jit, address, walk->time, &walk->jit))
        walk->jit = (struct jit_code){0};
    walk->place = (struct code_address){address, jit->id, walk->jit.generation};
    walk->rule = (struct rule){.kind = RULE_GUESS};
    return true;
}

bool walk_miss(struct walk *walk, uint64_t address)
{
    if (walk->switched)
        return walk_end(walk, STOP_STACK_SWITCH);
    if (address - walk->stack.base > LARGEST_STACK)
        return walk_end(walk, walk->guessed ? STOP_NO_UNWIND_DATA : STOP_BAD_UNWIND_DATA);
    return walk_end(walk, STOP_TOO_DEEP);
}

static uint64_t slot_address(uint64_t cfa, int16_t slot)
{
    return cfa + (uint64_t)(8 * (int64_t)slot);
}

static bool find_cfa(const struct machine *machine, const struct rule *rule, uint64_t *cfa)
{
    *cfa = machine->registers[rule->base] + (uint64_t)(int64_t)rule->offset;
    if (machine_knows(machine, rule->base))
        return true;
    /* On arm64 the frame pointer points at the slot in which the caller's was saved. */
    int16_t slot = rule->slots[KEPT_FP];
    *cfa = machine->registers[REG_FP] - slot_address(0, slot);
    return !CALL_PUSHES && machine_knows(machine, REG_FP) && slot + 1 == rule->return_slot;
}

bool walk_apply(struct walk *walk, const struct rule *rule)
{
    struct machine *machine = &walk->machine;
    uint64_t cfa, sp = machine->registers[REG_SP], caller = machine->registers[REG_RETURN];
    bool in_register = rule->return_slot == SLOT_UNCHANGED;
    if (!find_cfa(machine, rule, &cfa) || (in_register && !machine_knows(machine, REG_RETURN)))
        return walk_end(walk, walk->switched ? STOP_STACK_SWITCH : STOP_NO_UNWIND_DATA);
    if (in_register && !caller && walk->mapping->module &&
        walk->place.offset == walk->mapping->module->entry)
        return walk_end(walk, STOP_WHOLE); /* the first instruction of a process */
    if (cfa < sp + !machine->exact)
        return walk_miss(walk, 0);
    if (!in_register && !stack_read(&walk->stack, slot_address(cfa, rule->return_slot), &caller))
        return walk_miss(walk, slot_address(cfa, rule->return_slot));

    uint64_t known = UINT64_C(1) << REG_SP | UINT64_C(1) << REG_PC;
    for (size_t i = 0; i < KEPT_COUNT; i++) {
        unsigned reg = kept_registers[i];
        uint64_t bit = UINT64_C(1) << reg, address = slot_address(cfa, rule->slots[i]);
        if (rule->slots[i] == SLOT_LOST)
            continue;
        /* In an epilogue a slot is below the stack pointer, and its value is back in the register.
         */
        if (rule->slots[i] == SLOT_UNCHANGED || address < sp)
            known |= machine->known & bit;
        else if (stack_read(&walk->stack, address, &machine->registers[reg]))
            known |= bit;
    }
    machine->registers[REG_SP] = cfa;
    machine->registers[REG_PC] = caller & ARCH_ADDRESS_MASK;
    machine->known = known;
    machine->exact = rule->interrupts;
    walk->guessed = false;
    return true;
}

static bool step_complex(struct walk *walk)
{
    struct rules *rules = &walk->unwinder->rules;
    struct machine *machine = &walk->machine;
    struct cfi_entry entry;
    uint64_t missed = 0, lowest = machine->registers[REG_SP] + !machine->exact;
    if (!cfi_find(&rules->cfi, walk->mapping->module, walk->place.offset, &entry) ||
        !stepper_step(rules->stepper, &entry, walk->place.offset, &walk->stack, machine, &missed))
        return walk_miss(walk, missed);
    machine->registers[REG_PC] &= ARCH_ADDRESS_MASK;
    machine->exact = walk->rule.interrupts;
    walk->guessed = false;
    return machine->exact || machine->registers[REG_SP] >= lowest ||
           walk_end(walk, STOP_STACK_SWITCH);
}

static bool step_sigreturn(struct walk *walk)
{
    /* No call precedes a trampoline, so its frame is at its first byte, where its symbol is. */
    struct code_address *frame = &walk->result->frames.items[walk->result->frames.count - 1];
    frame->offset += !walk->machine.exact - (uint64_t)(frame->tag ? frame->tag - 1 : 0);
    frame->tag = 1;
    struct machine interrupted = {.exact = true};
    for (unsigned reg = 0; reg < REG_COUNT; reg++) {
        uint64_t value, address = walk->machine.registers[REG_SP] + arch_signal_slot(reg);
        if (!stack_read(&walk->stack, address, &value))
            return walk_miss(walk, address);
        machine_set(&interrupted, reg, value);
    }
    walk->machine = interrupted;
    walk->guessed = false;
    return true;
}

/* Go's runtime makes a goroutine seem to have called it, and first pushes the link register. */
static bool pop_link_register(struct walk *walk)
{
    uint64_t link, sp = walk->machine.registers[REG_SP];
    if (!stack_read(&walk->stack, sp, &link))
        return walk_miss(walk, sp);
    machine_set(&walk->machine, REG_RETURN, link);
    machine_set(&walk->machine, REG_SP, sp + 16);
    return true;
}

static bool step(struct walk *walk)
{
    switch (walk->rule.kind) {
    case RULE_SIMPLE:
        return walk_apply(walk, &walk->rule) &&
               (CALL_PUSHES > 0 || !walk->rule.interrupts || pop_link_register(walk));
    case RULE_COMPLEX:
        return step_complex(walk);
    case RULE_GUESS:
        return walk_guess(walk);
    case RULE_SIGRETURN:
        return step_sigreturn(walk);
    default:
        return walk_end(walk, walk->rule.stop);
    }
}

bool walk_enter(struct walk *walk)
{
    bool innermost = walk->result->frames.count == walk->result->kernel_frames;
    if (!walk_locate(walk) || (walk->rule.no_call && walk->guessed))
        return walk_end(walk, walk->guessed                                    ? STOP_NO_UNWIND_DATA
                              : !innermost && !walk->machine.registers[REG_PC] ? STOP_STACK_SWITCH
                                                                               : STOP_UNKNOWN_CODE);
    if (walk->rule.no_call)
        return walk_end(walk, walk->rule.stop);
    ARRAY_PUSH(&walk->result->frames, walk->place);
    return true;
}

static void prefetch(const struct stack_copy *stack, uint64_t address, size_t size)
{
    enum { LINE = 64 };
    for (uint64_t at = address - stack->base, end = MIN(at + size, stack->size); at < end;
         at += LINE)
        __builtin_prefetch(stack->bytes + at);
}

/* Each step waits for words that another CPU wrote. Most outer frames are where they were in the
 * thread's last sample, so their words can all be on the way at once. */
static void prefetch_trail(const struct stack_copy *stack, const struct trail *trail)
{
    for (size_t i = 0; i < MIN(trail->count, TRAIL_LENGTH); i++) {
        prefetch(stack, trail->frame_ends[i] - 8, 1);
        prefetch(stack, trail->frame_ends[i] - 8 - 8 * (uint64_t)KEPT_COUNT, 1);
    }
}

void walk_stack(struct walk *walk, int32_t tid)
{
    struct trail *trail = &walk->unwinder->trails[(uint32_t)tid % TRAILS];
    prefetch(&walk->stack, walk->stack.base, FEW_FRAMES);
    prefetch_trail(&walk->stack, trail);
    trail->count = 0;
    /* Every frame but an interrupted one takes a word, unless signal frames form a loop. */
    size_t limit = walk->result->frames.count + walk->stack.size / 8 + 2;
    /* Thousands of frames with huge entries would hold up one sample for a minute. */
    const struct cfi *cfi = &walk->unwinder->rules.cfi;
    uint64_t byte_limit = cfi->bytes_found + MAX_ENTRY_BYTES;
    while (walk_enter(walk) && step(walk)) {
        uint64_t sp = walk->machine.registers[REG_SP];
        prefetch(&walk->stack, sp, FEW_FRAMES);
        trail->frame_ends[trail->count++ % TRAIL_LENGTH] = sp;
        if (walk->machine.exact)
            walk->switched = sp - walk->stack.base > walk->stack.size;
        if (walk->result->frames.count >= limit || cfi->bytes_found > byte_limit) {
            walk_end(walk, STOP_BAD_UNWIND_DATA);
            return;
        }
    }
}
