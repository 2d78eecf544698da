#include "rules.h"

#include "stacktop/base/table.h"

enum {
    ENTRY_SIZE = 128,  /* of the code at an entry point */
    LOOK_BACK = 32768, /* for a prologue */
    LOOK_AHEAD = 16,
    ENTRY_OVERHANG = 64, /* clone's unwind entry ends just before its system call */
    EMPTY_FUNCTION = 12, /* with a landing pad for branch protection and a nop for a probe */
    MAX_SITES = 3 << 20,
};

struct distinct_rule {
    struct rule rule;
    uint32_t index;
    UT_hash_handle hh;
};

/* What one unwinder tells the next about a site. */
struct lesson {
    const struct site *site;
    struct cursor code; /* from the instruction that runs next; read by learn_from_call() */
    uint8_t before[CALL_BYTES], after[LOOK_AHEAD];
    uint64_t function_start; /* 0 if unknown */
    bool covered;            /* by `entry`; if not, its start is where the unwind tables left off */
    struct cfi_entry entry;
    struct rule rule;
};

static uint64_t next_instruction(const struct site *site)
{
    return site->offset + site->is_return;
}

static bool read_before(const struct site *site, uint8_t before[CALL_BYTES])
{
    /* A call can be among the first bytes of a segment. */
    for (size_t size = CALL_BYTES; size >= 2; size--) {
        memset(before, 0, CALL_BYTES);
        if (module_read(site->module, next_instruction(site) - size, before + CALL_BYTES - size,
                        size))
            return true;
    }
    return false;
}

bool site_follows_call(const struct site *site, uint64_t *target)
{
    uint8_t before[CALL_BYTES];
    return read_before(site, before) && arch_follows_call(before, next_instruction(site), target);
}

bool site_is_entry(const struct site *site)
{
    uint8_t before[CALL_BYTES];
    uint64_t entry = site->module->entry;
    return (entry && site->offset - entry < ENTRY_SIZE) ||
           (site->is_return && read_before(site, before) && arch_starts_thread(before));
}

static void look_at_code(struct lesson *lesson)
{
    const struct site *site = lesson->site;
    read_before(site, lesson->before);
    lesson->code = cursor_of(lesson->after, sizeof lesson->after);
    while (lesson->code.left &&
           !module_read(site->module, next_instruction(site), lesson->after, lesson->code.left))
        lesson->code.left--;
}

static bool learn_unreadable(struct rules *rules, struct lesson *lesson)
{
    (void)rules;
    const struct module *module = lesson->site->module;
    lesson->rule = rule_end(module->foreign ? STOP_32_BIT : STOP_FILE_MISSING);
    return module->kind != MODULE_ELF || module->foreign;
}

static bool learn_from_go(struct rules *rules, struct lesson *lesson)
{
    (void)rules;
    struct go_frame frame;
    if (!module_find_go(lesson->site->module, lesson->site->offset, &frame))
        return false;
    int32_t size = (int32_t)MIN(frame.frame_size, 1 << 30);
    lesson->function_start = frame.function_start;
    if (CALL_PUSHES)
        lesson->rule = rule_simple(REG_SP, size + CALL_PUSHES, -1);
    else /* the link register is saved at the bottom of the frame */
        lesson->rule =
            rule_simple(REG_SP, size, (int16_t)(size ? MAX(-size / 8, SLOT_LOST) : SLOT_UNCHANGED));
    for (size_t i = 0; i < KEPT_COUNT; i++)
        lesson->rule.slots[i] = SLOT_LOST;
    lesson->rule.interrupts = frame.interrupts;
    if (frame.outermost || frame.switches_stack)
        lesson->rule = rule_end(frame.outermost ? STOP_WHOLE : STOP_STACK_SWITCH);
    return true;
}

static bool look_in_tables(struct rules *rules, struct lesson *lesson)
{
    const struct site *site = lesson->site;
    lesson->covered = cfi_find(&rules->cfi, site->module, site->offset, &lesson->entry);
    return false;
}

/* The length of the signal trampoline whose system call the site is in, or 0. */
static size_t trampoline_before(const struct site *site)
{
    enum { SHORTEST = 7, LONGEST = 9 };
    uint8_t code[LONGEST];
    if (site->is_return || !module_read(site->module, site->offset - LONGEST, code, LONGEST))
        return 0;
    for (size_t size = SHORTEST; size <= LONGEST; size++)
        if (arch_is_sigreturn(cursor_of(code + LONGEST - size, size)) &&
            !arch_is_sigreturn(cursor_of(code + LONGEST - size, size - 1)))
            return size;
    return 0;
}

/* Go's runtime, and the kernel for a signal, put addresses on the stack that follow no call. */
static bool learn_from_call(struct rules *rules, struct lesson *lesson)
{
    const struct site *site = lesson->site;
    struct cfi_entry entry;
    uint64_t target, address = next_instruction(site);
    /* Most sites are running instructions that the tables cover, whose code need not be read. */
    if (!site->is_return && CALL_PUSHES > 0 && lesson->covered)
        return false;
    look_at_code(lesson);
    size_t passed = lesson->covered ? 0 : trampoline_before(site);
    if (passed || arch_is_sigreturn(lesson->code)) {
        lesson->rule = (struct rule){.kind = RULE_SIGRETURN, .interrupts = true};
        lesson->function_start = site->offset - passed;
        return true;
    }
    if (!site->is_return || arch_follows_call(lesson->before, address, &target))
        return false;
    if (lesson->covered && lesson->entry.signal_frame)
        return false;
    /* A coroutine is made to return into the start of a function. */
    bool starts = cfi_find(&rules->cfi, site->module, address, &entry) && entry.start == address;
    lesson->rule = rule_end(starts ? STOP_STACK_SWITCH : STOP_BAD_UNWIND_DATA);
    lesson->rule.no_call = true;
    return true;
}

/* On arm64 the PLT pushes two words for glibc's resolver, whose unwind entry leaves them out of its
 * frame: from its second instruction on, it has the return address above the frame. */
static void mend_resolver(struct rules *rules, const struct cfi_entry *entry, struct lesson *lesson)
{
    struct rule rule = lesson->site->offset == entry->start && entry->size > 4
                           ? stepper_learn(rules->stepper, entry, entry->start + 4)
                           : lesson->rule;
    if (rule.kind == RULE_SIMPLE && rule.base == REG_SP && rule.return_slot == 1)
        lesson->rule = rule_simple(REG_SP, rule.offset + 16, rule.offset < 0 ? SLOT_UNCHANGED : -1);
}

static bool read_code(void *module, uint64_t address, void *bytes, size_t size)
{
    return module_read(module, address, bytes, size);
}

static bool calls_empty_function(struct rules *rules, struct module *module, uint64_t call_end)
{
    uint64_t target;
    struct cfi_entry entry;
    return site_follows_call(&(struct site){module, call_end - 1, true}, &target) && target &&
           cfi_find(&rules->cfi, module, target, &entry) && entry.start == target &&
           entry.size <= EMPTY_FUNCTION;
}

/* To reach an exception's handler, libgcc overwrites the return address and the registers in its
 * own frame, calls an empty function for debuggers, and leaves. From the first of those steps on,
 * the frame would lead to callers that never were. */
static bool hands_over(struct rules *rules, const struct site *site)
{
    uint64_t address = next_instruction(site);
    if (site->is_return && calls_empty_function(rules, site->module, address))
        return true;
    uint64_t call_end = arch_next_call(read_code, site->module, address);
    return call_end ? calls_empty_function(rules, site->module, call_end) : !site->is_return;
}

static bool learn_from_cfi(struct rules *rules, struct lesson *lesson)
{
    if (!lesson->covered)
        return false;
    lesson->function_start = lesson->entry.start;
    lesson->rule = stepper_learn(rules->stepper, &lesson->entry, lesson->site->offset);
    if (!CALL_PUSHES)
        mend_resolver(rules, &lesson->entry, lesson);
    if (lesson->rule.kind == RULE_THROWING) {
        lesson->rule.kind = RULE_SIMPLE;
        if (!lesson->rule.interrupts && hands_over(rules, lesson->site))
            lesson->rule = rule_end(STOP_STACK_SWITCH);
    }
    return true;
}

/* Where even the entry point lacks unwind data, the C library was compiled without it. Elsewhere
 * such code is handwritten, and may move the stack pointer in ways that a trace overlooks. */
static bool learn_from_code(struct rules *rules, struct lesson *lesson)
{
    const struct site *site = lesson->site;
    struct cfi_entry entry;
    uint64_t start = site->module->entry;
    if ((TRACES_ANY_CODE || (start && !cfi_find(&rules->cfi, site->module, start, &entry))) &&
        arch_trace_to_return(read_code, site->module, next_instruction(site), site->is_return,
                             &lesson->rule))
        return true;
    lesson->rule = rule_end(STOP_WHOLE);
    return site_is_entry(site) && lesson->entry.start <= MAX(start, site->offset - ENTRY_SIZE);
}

static bool learn_frame_pointer(struct rules *rules, struct lesson *lesson)
{
    (void)rules;
    const struct site *site = lesson->site;
    if (!site->is_return && arch_rule_at_edge(lesson->before, lesson->code, &lesson->rule))
        return true;
    uint64_t end = next_instruction(site);
    size_t size = MIN(end - lesson->entry.start, LOOK_BACK), prologue_end = 0;
    AUTO_FREE uint8_t *code = mem_resize(NULL, size, 1);
    size_t searched = 0;
    for (size_t span = 256; !prologue_end && searched < size; span *= 4) {
        span = MIN(span, size);
        while (span > searched && !module_read(site->module, end - span, code, span))
            size = span = searched + (span - searched) / 2; /* the segment starts within it */
        prologue_end = span > searched ? arch_last_prologue(cursor_of(code, span)) : 0;
        searched = span;
    }
    lesson->rule = (struct rule){
        .kind = RULE_GUESS,
        .base = !site->is_return && arch_seems_frameless(read_code, site->module, end) ? REG_SP
                                                                                       : REG_FP,
        .has_prologue = prologue_end > 0,
        .offset = (int32_t)(prologue_end ? searched - prologue_end : searched + ENTRY_OVERHANG),
    };
    return true;
}

/* In order of priority. JIT code, which changes, is handled in the walk itself. */
static bool (*const unwinders[])(struct rules *, struct lesson *) = {
    learn_unreadable, learn_from_go,   look_in_tables,      learn_from_call,
    learn_from_cfi,   learn_from_code, learn_frame_pointer,
};

static uint32_t intern(struct rules *rules, const struct rule *rule)
{
    _Static_assert(sizeof *rule == 12 + sizeof rule->slots, "a key must have no padding");
    struct distinct_rule *entry;
    HASH_FIND(hh, rules->index, rule, sizeof *rule, entry);
    if (!entry) {
        entry = NEW(struct distinct_rule);
        *entry = (struct distinct_rule){.rule = *rule, .index = (uint32_t)rules->distinct.count};
        HASH_ADD(hh, rules->index, rule, sizeof *rule, entry);
        ARRAY_PUSH(&rules->distinct, *rule);
    }
    return entry->index;
}

uint64_t rules_learn(struct rules *rules, const struct site *site)
{
    if (rules->sites.count >= MAX_SITES)
        map_clear(&rules->sites);
    struct lesson lesson = {.site = site};
    for (size_t i = 0; !unwinders[i](rules, &lesson);)
        i++;
    uint64_t tag = lesson.function_start ? site->offset - lesson.function_start + 1 : 0;
    return map_pair(tag < INT32_MAX ? (uint32_t)tag : 0, intern(rules, &lesson.rule) + 1);
}

void rules_deinit(struct rules *rules)
{
    map_deinit(&rules->sites);
    free(rules->distinct.items);
    TABLE_FREE(rules->index, free);
    cfi_deinit(&rules->cfi);
    stepper_destroy(rules->stepper);
}
