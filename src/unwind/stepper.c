#include "stepper.h"

#include "stacktop/base/map.h"
#include "stacktop/base/table.h"

#include <libunwind.h>

/* Exported for remote unwinding, but in no public header. */
extern int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t space, unw_word_t ip,
                                              unw_dyn_info_t *table, unw_proc_info_t *info,
                                              int need_unwind_info, void *context);

/* Where libunwind finds the entry: an address that no process can have. */
#define ENTRY_ADDRESS UINT64_C(0x7e00000000000000)
/* When learning, the word at an address is that address with these bits flipped. */
#define MEMORY_MARK UINT64_C(0x8000000000000000)

enum { MAX_KNOWN_STATES = 16384, MAX_KNOWN_SIZE = 256 };

/* Tens of thousands of addresses share a few hundred states, so libunwind is asked once for each.
 */
struct known_state {
    struct rule rule;
    UT_hash_handle hh;
    uint8_t entry[];
};

struct stepper {
    unw_addr_space_t space;
    struct known_state *known;
    struct buffer entry;
    bool pc_matters; /* an expression has read it, as in a PLT */
    struct machine machine;
    const struct stack_copy *stack; /* NULL when learning */
    size_t reads_left;
    bool failed;
    uint64_t missed;
};

static int fail(struct stepper *stepper)
{
    stepper->failed = true;
    return -UNW_EINVAL;
}

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
                          int need_unwind_info, void *context)
{
    struct stepper *stepper = context;
    unw_dyn_info_t table = {
        .start_ip = ip,
        .end_ip = ip + 1,
        .format = UNW_INFO_FORMAT_IP_OFFSET,
        .u.rti = {.segbase = ENTRY_ADDRESS, .table_data = ENTRY_ADDRESS, .table_len = 1},
    };
    /* Told that there is no information, libunwind would guess. */
    if (ip >= INT64_MAX ||
        UNW_OBJ(dwarf_search_unwind_table)(space, ip, &table, info, need_unwind_info, context) < 0)
        return fail(stepper);
    return 0;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                      void *context)
{
    (void)space;
    struct stepper *stepper = context;
    const struct stack_copy entry = {ENTRY_ADDRESS, stepper->entry.bytes, stepper->entry.size};
    if (write || !stepper->reads_left)
        return fail(stepper);
    stepper->reads_left--;
    if (stack_read(&entry, address, value))
        return 0;
    *value = address ^ MEMORY_MARK;
    if (!stepper->stack || stack_read(stepper->stack, address, value))
        return 0;
    if (address - stepper->machine.registers[REG_PC] + 8 < 32) /* a look for a signal trampoline */
        return 0;
    stepper->missed = address;
    return fail(stepper);
}

static int access_reg(unw_addr_space_t space, unw_regnum_t reg, unw_word_t *value, int write,
                      void *context)
{
    (void)space;
    struct stepper *stepper = context;
    if (write || reg < 0 || reg >= REG_COUNT || !machine_knows(&stepper->machine, (unsigned)reg))
        return fail(stepper);
    stepper->pc_matters |= reg == REG_PC;
    *value = stepper->machine.registers[reg];
    return 0;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
    (void)space, (void)info, (void)context;
}

static int no_dynamic_info(unw_addr_space_t space, unw_word_t *address, void *context)
{
    (void)space, (void)address, (void)context;
    return -UNW_ENOINFO;
}

static int no_float_registers(unw_addr_space_t space, unw_regnum_t reg, unw_fpreg_t *value,
                              int write, void *context)
{
    (void)space, (void)reg, (void)value, (void)write, (void)context;
    return -UNW_EBADREG;
}

struct stepper *stepper_create(void)
{
    unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .put_unwind_info = put_unwind_info,
        .get_dyn_info_list_addr = no_dynamic_info,
        .access_mem = access_mem,
        .access_reg = access_reg,
        .access_fpreg = no_float_registers,
    };
    struct stepper *stepper = NEW(struct stepper);
    stepper->space = unw_create_addr_space(&accessors, 0);
    if (!stepper->space)
        mem_exhausted();
    return stepper;
}

void stepper_destroy(struct stepper *stepper)
{
    unw_destroy_addr_space(stepper->space);
    TABLE_FREE(stepper->known, free);
    buffer_deinit(&stepper->entry);
    free(stepper);
}

/* From `stepper->machine`, by `stepper->entry`. The caller's pc is 0 if the return address is
 * undefined. */
static bool step(struct stepper *stepper, struct machine *caller)
{
    stepper->reads_left = 4 * stepper->entry.size + 256;
    stepper->failed = false;
    unw_cursor_t cursor;
    if (unw_init_remote(&cursor, stepper->space, stepper) < 0)
        return false;
    stepper->pc_matters = false;
    if (unw_step(&cursor) < 0 || stepper->failed)
        return false;

    *caller = (struct machine){0};
    unw_word_t value;
    for (unsigned reg = 0; reg < REG_PC; reg++)
        if (unw_get_reg(&cursor, (unw_regnum_t)reg, &value) == 0)
            machine_set(caller, reg, value);
    if (unw_get_reg(&cursor, UNW_REG_IP, &value) == 0)
        machine_set(caller, REG_PC, value);
    return machine_knows(caller, REG_PC) && machine_knows(caller, REG_SP);
}

/* Far apart and odd, so that no sum of two and no rounding of one can pass for another. */
static uint64_t register_mark(unsigned reg)
{
    return map_hash(reg + 1) >> 2 | 3;
}

/* False if the value is neither the register's own nor from a slot. */
static bool find_slot(uint64_t value, unsigned reg, uint64_t cfa, int16_t *slot)
{
    int64_t distance = (int64_t)((value ^ MEMORY_MARK) - cfa);
    bool unchanged = value == register_mark(reg);
    *slot = (int16_t)(unchanged ? SLOT_UNCHANGED : distance / 8);
    return unchanged ||
           (distance % 8 == 0 && distance / 8 > SLOT_LOST && distance / 8 < SLOT_UNCHANGED);
}

static bool read_off_rule(const struct machine *caller, struct rule *rule)
{
    uint64_t cfa = caller->registers[REG_SP];
    unsigned base = 0;
    while (base < REG_PC && cfa - register_mark(base) + INT32_MAX >= UINT32_MAX)
        base++;
    *rule = rule_simple(base, (int32_t)(cfa - register_mark(base)), 0);
    if (base == REG_PC || rule->offset % 8 ||
        !find_slot(caller->registers[REG_PC], REG_RETURN, cfa, &rule->return_slot))
        return false;
    for (size_t i = 0; i < KEPT_COUNT; i++) {
        unsigned reg = kept_registers[i];
        if (!machine_knows(caller, reg))
            rule->slots[i] = SLOT_LOST;
        else if (!find_slot(caller->registers[reg], reg, cfa, &rule->slots[i]))
            return false;
    }
    return true;
}

/* Such a function saves every register, even the two in which the handler gets its arguments. */
static bool jumps_to_handlers(const struct machine *caller, const struct rule *rule)
{
    for (size_t i = 0; i < KEPT_COUNT; i++)
        if (rule->slots[i] == SLOT_UNCHANGED)
            return false;
    return caller->registers[0] != register_mark(0) && caller->registers[1] != register_mark(1);
}

static struct rule probe(struct stepper *stepper, uint64_t offset)
{
    for (unsigned reg = 0; reg < REG_COUNT; reg++)
        machine_set(&stepper->machine, reg, reg == REG_PC ? offset : register_mark(reg));
    stepper->stack = NULL;
    struct machine caller;
    struct rule rule;
    if (!step(stepper, &caller))
        return rule_end(STOP_BAD_UNWIND_DATA);
    if (!caller.registers[REG_PC])
        return rule_end(STOP_WHOLE);
    if (!read_off_rule(&caller, &rule))
        return (struct rule){.kind = RULE_COMPLEX};
    if (jumps_to_handlers(&caller, &rule))
        rule.kind = RULE_THROWING;
    return rule;
}

struct rule stepper_learn(struct stepper *stepper, const struct cfi_entry *entry, uint64_t offset)
{
    const struct buffer *state = &stepper->entry;
    if (!cfi_normalise(entry, offset, &stepper->entry))
        return rule_end(STOP_BAD_UNWIND_DATA);
    struct known_state *known;
    HASH_FIND(hh, stepper->known, state->bytes, state->size, known);
    struct rule rule = known ? known->rule : probe(stepper, offset);
    if (!known && !stepper->pc_matters && state->size <= MAX_KNOWN_SIZE &&
        HASH_COUNT(stepper->known) < MAX_KNOWN_STATES) {
        known = mem_alloc(1, sizeof *known + state->size);
        known->rule = rule;
        memcpy(known->entry, state->bytes, state->size);
        HASH_ADD(hh, stepper->known, entry, state->size, known);
    }
    rule.interrupts = entry->signal_frame;
    return rule;
}

bool stepper_step(struct stepper *stepper, const struct cfi_entry *entry, uint64_t offset,
                  const struct stack_copy *stack, struct machine *machine, uint64_t *missed)
{
    stepper->machine = *machine;
    stepper->machine.registers[REG_PC] -= !machine->exact;
    stepper->stack = stack;
    struct machine caller;
    stepper->missed = 0;
    bool stepped = cfi_normalise(entry, offset, &stepper->entry) && step(stepper, &caller);
    *missed = stepper->missed;
    if (!stepped)
        return false;
    /* In an epilogue a register's slot is below the stack pointer, and its value is back in it. */
    for (size_t i = 0; machine->exact && i < KEPT_COUNT; i++)
        if (!machine_knows(&caller, kept_registers[i]) && machine_knows(machine, kept_registers[i]))
            machine_set(&caller, kept_registers[i], machine->registers[kept_registers[i]]);
    *machine = caller;
    return true;
}
