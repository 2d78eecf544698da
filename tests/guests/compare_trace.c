/* FILE FROM TO STRIDE: at those addresses of an arm64 file, holds the rule that is found by
 * following the code against the one in the file's unwind tables. Prints each address at which they
 * differ, and then how many were compared and how many of those could be followed. */
#include "unwind/rules.h"

#include <inttypes.h>
#include <stdio.h>

static bool read_code(void *module, uint64_t address, void *bytes, size_t size)
{
    return module_read(module, address, bytes, size);
}

/* For a while after it is saved or restored, a value is both in its register and in its slot. */
static bool agree(const struct rule *table, const struct rule *trace)
{
    return table->offset == trace->offset &&
           (table->return_slot == trace->return_slot || table->return_slot == SLOT_UNCHANGED ||
            trace->return_slot == SLOT_UNCHANGED);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    struct modules *modules = modules_create(true);
    struct module *module = modules_open(modules, &(struct mapping_origin){.path = argv[1]});
    struct rules rules = {.stepper = stepper_create()};
    uint64_t end = strtoull(argv[3], NULL, 0), stride = strtoull(argv[4], NULL, 0);
    size_t compared = 0, followed = 0;
    for (uint64_t address = strtoull(argv[2], NULL, 0); address < end; address += stride) {
        struct cfi_entry entry;
        if (!cfi_find(&rules.cfi, module, address, &entry))
            continue;
        struct rule table = stepper_learn(rules.stepper, &entry, address), trace;
        uint32_t word = 0;
        module_read(module, address, &word, sizeof word);
        if (table.kind != RULE_SIMPLE || table.base != REG_SP || word == 0xd503201f) /* padding */
            continue;
        compared++;
        if (!arch_trace_to_return(read_code, module, address, false, &trace))
            continue;
        followed++;
        if (!agree(&table, &trace))
            printf("%" PRIx64 "\n", address);
    }
    printf("%zu %zu\n", compared, followed);
    rules_deinit(&rules);
    modules_destroy(modules);
    return 0;
}
