/* A sample's whole stack: the kernel's frames, the walk over the copy, and the kernel's chain of
 * frame pointers where the copy ends or there is none. */
#include "walk.h"

struct unwinder *unwinder_create(struct modules *modules)
{
    struct unwinder *unwinder = NEW(struct unwinder);
    unwinder->modules = modules;
    unwinder->rules.stepper = stepper_create();
    return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (unwinder)
        rules_deinit(&unwinder->rules);
    free(unwinder);
}

static void add_kernel_frame(struct walk *walk, uint64_t address)
{
    struct call_stack *result = walk->result;
    const struct module *kernel = modules_kernel(walk->unwinder->modules);
    if (kernel->nameless && result->kernel_frames)
        return;
    /* For an event that they raise themselves, some kernels give the first address twice. */
    if (result->kernel_frames == 1 && result->frames.items[0].offset == address)
        return;
    ARRAY_PUSH(&result->frames,
               {kernel->nameless ? 0 : address - (result->kernel_frames > 0), kernel->id});
    result->kernel_frames++;
}

/* Adds the chain's kernel frames and returns its user part. */
static struct cursor split_chain(struct walk *walk, const struct record_sample *sample)
{
    struct cursor chain = sample->chain;
    uint64_t context = sample->in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
    for (struct cursor rest = chain; rest.left; chain = rest) {
        uint64_t address = cursor_u64(&rest);
        if (address >= PERF_CONTEXT_MAX)
            context = address;
        else if (context == PERF_CONTEXT_USER)
            break;
        else if (context == PERF_CONTEXT_KERNEL)
            add_kernel_frame(walk, address);
    }
    if (sample->in_kernel && !walk->result->kernel_frames)
        add_kernel_frame(walk, sample->ip);
    return chain;
}

static bool enter_caller(struct walk *walk, struct cursor *chain)
{
    walk->machine.registers[REG_PC] = cursor_u64(chain) & ARCH_ADDRESS_MASK;
    walk->machine.exact = false;
    walk->guessed = walk->result->used_chain = true;
    return !chain->failed && walk_enter(walk);
}

static bool is_outermost(const struct walk *walk)
{
    return walk->rule.kind == RULE_END && walk->rule.stop == STOP_WHOLE && !walk->rule.no_call;
}

/* Whether the frame's return address is the one beside what the frame pointer points at. */
static bool keeps_frame_pointer(const struct walk *walk)
{
    const struct rule *rule = &walk->rule;
    if (rule->kind == RULE_GUESS)
        return rule->has_prologue || (!walk->mapping->module && !walk->jit.python_trampoline);
    return rule->kind == RULE_SIMPLE && rule->slots[KEPT_FP] + 1 == rule->return_slot &&
           (!CALL_PUSHES || (rule->base == REG_FP && rule->offset == 16));
}

/* Goes on from the last frame of the copy, if the kernel's chain passed through that very frame,
 * and for as long as the unwind data vouches for each further link. */
static void continue_by_chain(struct walk *walk, struct cursor chain, uint64_t first_fp)
{
    uint64_t wanted = walk->machine.registers[REG_FP];
    if (!machine_knows(&walk->machine, REG_FP))
        return;
    cursor_u64(&chain); /* the pc */
    for (uint64_t fp = first_fp; fp != wanted; cursor_u64(&chain))
        if (chain.failed || !stack_read(&walk->stack, fp, &fp))
            return;
    while (keeps_frame_pointer(walk) && enter_caller(walk, &chain))
        continue;
    walk_end(walk,
             !chain.failed && walk->mapping && is_outermost(walk) ? STOP_WHOLE : STOP_TOO_DEEP);
}

static void walk_copy(struct walk *walk, const struct record *record, struct cursor chain)
{
    const struct record_sample *sample = &record->sample;
    struct call_stack *result = walk->result;
    uint64_t first_fp = walk->machine.registers[REG_FP];
    walk->stack =
        (struct stack_copy){walk->machine.registers[REG_SP], sample->stack.at, sample->stack.left};
    walk_stack(walk, record->tid);
    if (result->stop == STOP_TOO_DEEP)
        continue_by_chain(walk, chain, first_fp);
    /* During an exec the registers are still the old program's. */
    bool in_exec =
        result->stop == STOP_UNKNOWN_CODE && result->frames.count == result->kernel_frames;
    if (!sample->stack.left && (result->stop == STOP_TOO_DEEP || (in_exec && sample->in_kernel)))
        result->stop = STOP_NO_STACK;
    /* A copy that is cut within a signal frame seems to lead to another stack. */
    if (sample->shortened &&
        (result->stop == STOP_TOO_DEEP || (result->stop == STOP_STACK_SWITCH && walk->switched)))
        result->stop = STOP_OVERLOAD;
}

/* With no copy to check it against, the chain is taken as it is. */
static void walk_chain(struct walk *walk, struct cursor chain)
{
    uint64_t link = CALL_PUSHES ? 0 : walk->machine.registers[REG_RETURN];
    walk->machine = (struct machine){.exact = true};
    walk->machine.registers[REG_PC] = cursor_u64(&chain);
    if (!walk_enter(walk))
        return;
    /* The chain leaves out a caller whose address is still in the link register. */
    struct cursor linked = cursor_of(&link, sizeof link);
    if (link && walk->rule.kind == RULE_SIMPLE && walk->rule.return_slot == SLOT_UNCHANGED &&
        !enter_caller(walk, &linked))
        return;
    bool whole;
    while (!(whole = is_outermost(walk)) && enter_caller(walk, &chain))
        continue;
    walk_end(walk, whole ? STOP_WHOLE : STOP_FRAME_POINTERS_END);
}

static void walk_leaf(struct walk *walk, uint64_t address, enum stop stop)
{
    walk->machine = (struct machine){.exact = true};
    walk->machine.registers[REG_PC] = address;
    walk_enter(walk);
    walk_end(walk, stop);
}

static struct walk begin(struct unwinder *unwinder, struct process *process, uint64_t time,
                         struct call_stack *stack)
{
    stack->frames.count = stack->kernel_frames = 0;
    stack->stop = STOP_WHOLE;
    stack->used_chain = false;
    return (struct walk){.unwinder = unwinder, .process = process, .time = time, .result = stack};
}

void unwind_sample(struct unwinder *unwinder, struct process *process, const struct record *record,
                   struct call_stack *stack)
{
    const struct record_sample *sample = &record->sample;
    uint64_t type = record->layout->attr.sample_type;
    struct walk walk = begin(unwinder, process, record->time, stack);
    struct cursor chain = split_chain(&walk, sample);
    walk.machine = machine_of_sample(sample);
    bool has_registers =
        machine_knows(&walk.machine, REG_PC) && machine_knows(&walk.machine, REG_SP);

    if (!(type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)) && sample->in_kernel)
        stack->stop = STOP_UNWINDING_OFF;
    else if (record->pid <= 0)
        stack->stop = sample->in_kernel && !has_registers ? STOP_WHOLE : STOP_NO_STACK;
    else if (has_registers && sample->abi == PERF_SAMPLE_REGS_ABI_32)
        walk_leaf(&walk, walk.machine.registers[REG_PC], STOP_32_BIT);
    else if (has_registers)
        walk_copy(&walk, record, chain);
    else if (chain.left)
        walk_chain(&walk, chain);
    else if (!sample->in_kernel)
        walk_leaf(&walk, sample->ip, STOP_UNWINDING_OFF);
    else if (process->space) /* a kernel thread has nothing more */
        stack->stop = STOP_NO_STACK;
}

void unwind_sleeper(struct unwinder *unwinder, struct process *process, const struct record *record,
                    struct call_stack *stack)
{
    const struct record_own *own = &record->own;
    struct walk walk = begin(unwinder, process, record->time, stack);
    walk.machine.exact = true;
    machine_set(&walk.machine, REG_PC, own->thread.ip);
    machine_set(&walk.machine, REG_SP, own->thread.sp);
    walk.stack = (struct stack_copy){own->thread.sp, own->stack.at, own->stack.left};
    if (own->thread.ip)
        walk_stack(&walk, record->tid);
    if (process->space && !own->stack.left)
        stack->stop = STOP_NO_STACK;
}

bool unwind_locate(struct unwinder *unwinder, struct process *process, uint64_t address,
                   uint64_t time, struct code_address *place)
{
    struct walk walk = {
        .unwinder = unwinder, .process = process, .time = time, .machine.exact = true};
    walk.machine.registers[REG_PC] = address;
    bool in_kernel = address >> 63, found = in_kernel || walk_locate(&walk);
    *place = in_kernel ? (struct code_address){address, modules_kernel(unwinder->modules)->id}
                       : walk.place;
    return found;
}
