/* Steps through code without unwind data. A frame pointer may belong to a frame further up, or be
 * no pointer at all, so each step is checked before it is believed. */
#include "stacktop/base/text.h"
#include "walk.h"

enum {
    JIT_PROLOGUE = 16, /* bytes */
    ENTRY_WORDS = 8,   /* in the frame of a C library's start-up function */
    SEARCHED_WORDS = 64,
    MAX_FRAME = 1 << 20,
};

/* The call that a word on the stack would return to, if it points into a readable file. */
static bool site_of(const struct walk *walk, uint64_t word, struct site *site)
{
    word &= ARCH_ADDRESS_MASK;
    const struct mapping *mapping = space_find(walk->process->space, word - 1);
    if (!mapping || !mapping->module || mapping->module->kind != MODULE_ELF)
        return false;
    *site = (struct site){mapping->module, word - 1 - mapping->bias, true};
    return true;
}

/* Whether the word returns from a direct call of this very code, with no prologue on the way. */
static bool calls_here(const struct walk *walk, uint64_t word)
{
    struct site site;
    uint64_t target;
    return site_of(walk, word, &site) && site.module == walk->mapping->module &&
           site_follows_call(&site, &target) && target &&
           walk->place.offset - target <= (uint64_t)walk->rule.offset;
}

/* Whether the word returns from a direct call of code that has unwind data. The frame pointer is
 * then that function's, and a step by it would skip the function. */
static bool calls_elsewhere(struct walk *walk, uint64_t word)
{
    struct site site;
    uint64_t target;
    uint32_t tag = 0;
    uint8_t code[16];
    if (!site_of(walk, word, &site) || !site_follows_call(&site, &target) || !target)
        return false;
    rules_get(&walk->unwinder->rules, &(struct site){site.module, target, false}, &tag);
    return tag && !(module_read(site.module, target, code, sizeof code) &&
                    arch_is_stub(cursor_of(code, sizeof code)));
}

/* The return address of a function that has not touched the stack. */
static bool fresh_return(const struct walk *walk, uint64_t *word)
{
    const struct machine *machine = &walk->machine;
    *word = machine->registers[REG_RETURN];
    return machine->exact &&
           (CALL_PUSHES ? stack_read(&walk->stack, machine->registers[REG_SP], word)
                        : machine_knows(machine, REG_RETURN));
}

static bool is_in_jit_code(const struct walk *walk, uint64_t word)
{
    const struct mapping *mapping = space_find(walk->process->space, word - 1);
    return mapping && !mapping->module;
}

static bool may_be_return_address(const struct walk *walk, uint64_t word)
{
    struct site site;
    uint64_t target;
    return is_in_jit_code(walk, word) ||
           (site_of(walk, word, &site) && site_follows_call(&site, &target));
}

/* The JVM keeps the frames of compiled code aligned. So where the stack is a word off, that word is
 * not left over from some earlier call: a stub is running, or a prologue or an epilogue. */
static bool is_between_java_frames(const struct walk *walk, uint64_t word)
{
    if (!CALL_PUSHES || walk->machine.registers[REG_SP] % 16 == 0 || !is_in_jit_code(walk, word))
        return false;
    ARRAY_EACH (mapping, &walk->process->space->mappings)
        if (mapping->module && text_ends_with(mapping->module->path, "/libjvm.so"))
            return true;
    return false;
}

static bool step_fresh(struct walk *walk)
{
    struct rule rule = rule_simple(REG_SP, CALL_PUSHES, CALL_PUSHES ? -1 : SLOT_UNCHANGED);
    return walk_apply(walk, &rule);
}

/* The first of the words from sp up to `end` that passes the test, or 0. */
static uint64_t search(const struct walk *walk, uint64_t end,
                       bool (*test)(const struct walk *, uint64_t))
{
    uint64_t word, sp = walk->machine.registers[REG_SP];
    for (uint64_t at = sp; at < MIN(end, sp + 8 * SEARCHED_WORDS); at += 8)
        if (stack_read(&walk->stack, at, &word) && test(walk, word))
            return at;
    return 0;
}

static bool returns_to_entry(const struct walk *walk, uint64_t word)
{
    struct site site;
    uint64_t target;
    uint32_t tag;
    return site_of(walk, word, &site) && site_is_entry(&site) &&
           site_follows_call(&site, &target) &&
           rules_get(&walk->unwinder->rules, &site, &tag)->kind == RULE_END && !tag;
}

/* Whether argc and argv, as the kernel lays them out, lie right above this frame with no return
 * address on the way. On arm64 musl's start-up code only jumps, and so leaves none. */
static bool is_below_arguments(const struct walk *walk)
{
    uint64_t word, first, end, target, sp = walk->machine.registers[REG_SP];
    struct site site;
    for (uint64_t at = sp; at < sp + 8 * ENTRY_WORDS && stack_read(&walk->stack, at, &word);
         at += 8) {
        if (site_of(walk, word, &site) && site_follows_call(&site, &target))
            return false;
        if (at % 16 == 0 && word - 1 < MAX_FRAME && stack_read(&walk->stack, at + 8, &first) &&
            first - (at + 8 * word) < MAX_FRAME &&
            stack_read(&walk->stack, at + 8 + 8 * word, &end) && !end)
            return true;
    }
    return false;
}

static bool step_by_frame_pointer(struct walk *walk, bool is_jit)
{
    struct machine *machine = &walk->machine;
    uint64_t fp = machine->registers[REG_FP], sp = machine->registers[REG_SP], caller_fp, caller;
    if (!machine_knows(machine, REG_FP) || fp % 8 || fp - sp > MAX_FRAME)
        return walk_end(walk, STOP_NO_UNWIND_DATA);
    if (!stack_read(&walk->stack, fp, &caller_fp) || !stack_read(&walk->stack, fp + 8, &caller))
        return walk_miss(walk, fp + 8);
    if (!is_jit &&
        (calls_elsewhere(walk, caller) || (machine->exact && search(walk, fp, calls_here))))
        return walk_end(walk, STOP_NO_UNWIND_DATA);
    *machine = (struct machine){0};
    machine_set(machine, REG_FP, caller_fp);
    machine_set(machine, REG_PC, caller & ARCH_ADDRESS_MASK);
    /* On arm64 the record can be anywhere in its frame, so this is only a lower bound. */
    machine->registers[REG_SP] = fp + 16;
    machine->known |= (uint64_t)(CALL_PUSHES > 0) << REG_SP;
    walk->guessed = true;
    return true;
}

static bool step_jit(struct walk *walk)
{
    const struct machine *machine = &walk->machine;
    uint64_t word, sp = machine->registers[REG_SP], fp = machine->registers[REG_FP];
    uint64_t depth = walk->jit.generation ? walk->place.offset - walk->jit.start : UINT64_MAX;
    /* At the end of a trampoline too, its frame has been given back. */
    bool at_edge = depth < JIT_PROLOGUE || walk->jit.python_trampoline;
    bool has_frame = machine->exact && machine->registers[REG_FP] == sp;
    if (!has_frame && fresh_return(walk, &word) &&
        (at_edge ? space_find(walk->process->space, (word & ARCH_ADDRESS_MASK) - 1) != NULL
                 : is_between_java_frames(walk, word)))
        return step_fresh(walk);

    /* CPython's trampolines take 16 bytes of stack; before 3.14 they leave the frame pointer. */
    bool pushed_only =
        machine->exact && depth < JIT_PROLOGUE && stack_read(&walk->stack, sp, &word) && word == fp;
    if (CALL_PUSHES > 0 && fp != sp && (walk->jit.python_trampoline || pushed_only)) {
        struct rule rule = rule_simple(REG_SP, 16, -1);
        return walk_apply(walk, &rule);
    }
    struct machine callee = *machine;
    if (!step_by_frame_pointer(walk, true))
        return false;
    for (size_t i = 1; walk->jit.python_trampoline && i < KEPT_COUNT; i++)
        if (machine_knows(&callee, kept_registers[i]))
            machine_set(&walk->machine, kept_registers[i], callee.registers[kept_registers[i]]);
    return true;
}

bool walk_guess(struct walk *walk)
{
    if (!walk->mapping->module)
        return step_jit(walk);
    uint64_t word, sp = walk->machine.registers[REG_SP];
    if (fresh_return(walk, &word) &&
        (calls_here(walk, word) ||
         (walk->rule.base == REG_SP && may_be_return_address(walk, word))))
        return step_fresh(walk);
    /* Start-up code never returns and keeps no frame pointer, but its caller is known. */
    uint64_t entry = walk->machine.exact || walk->guessed
                         ? 0
                         : search(walk, sp + 8 * ENTRY_WORDS, returns_to_entry);
    if (entry) {
        struct rule rule = rule_simple(REG_SP, (int32_t)(entry - sp + 8), -1);
        return walk_apply(walk, &rule);
    }
    if (!CALL_PUSHES && !walk->machine.exact && !walk->guessed && is_below_arguments(walk))
        return walk_end(walk, STOP_WHOLE);
    return walk->rule.has_prologue ? step_by_frame_pointer(walk, false)
                                   : walk_end(walk, STOP_NO_UNWIND_DATA);
}
