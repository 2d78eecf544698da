/* An ELF file's unwind tables and code, walked from many addresses over a stack made of the input.
 */
#include "stacktop/base/file.h"
#include "stacktop/unwind.h"
#include "symbols/registry.h"
#include "unwind/walk.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { STACK_BASE = 1 << 20, STACK_WORDS = 64, STARTS = 48, CODE_SIZE = 1024 };

static void walk_from_everywhere(struct modules *modules, struct module *module,
                                 struct cursor input)
{
    struct process process = {0};
    space_map(&process.space, &(struct mapping){0, STACK_BASE, 0, module});
    struct unwinder *unwinder = unwinder_create(modules);
    struct call_stack result = {0};
    /* The input ends in the stack: each word points into the code or into the stack. */
    uint64_t words[STACK_WORDS];
    cursor_take(&input, input.left - MIN(input.left, 2 * STACK_WORDS));
    for (size_t i = 0; i < STACK_WORDS; i++) {
        uint16_t choice = cursor_u16(&input);
        words[i] = choice >> 15 ? STACK_BASE + 8 * (choice % STACK_WORDS)
                                : module->entry + choice % CODE_SIZE;
    }
    for (size_t start = 0; start < STARTS; start++) {
        struct walk walk = {unwinder, &process,
                            .stack = {STACK_BASE, (const uint8_t *)words, sizeof words},
                            .machine.exact = true, .result = &result};
        for (unsigned reg = 0; reg < REG_COUNT; reg++)
            machine_set(&walk.machine, reg, STACK_BASE + (reg == REG_SP ? 0 : 32));
        machine_set(&walk.machine, REG_PC, start % 2 ? words[start] : module->entry + 7 * start);
        result.frames.count = 0;
        walk_stack(&walk, 0);
    }
    free(result.frames.items);
    unwinder_destroy(unwinder);
    space_release(process.space);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("input", 0);
    file_write(fd, data, size);
    struct modules *modules = modules_create(false);
    struct module_file file = {.view = {.contained = true, .root = -1}};
    struct module_entry entry = {{.id = 1, .path = "/input"}, modules, .file = &file};
    fstat(fd, &file.status);
    if (elf_open(&file.elf, fd)) {
        entry.module.entry = file.elf.entry;
        walk_from_everywhere(modules, &entry.module, cursor_of(data, size));
    }
    buffer_deinit(&entry.parts.debug_frame);
    module_file_deinit(&file);
    modules_destroy(modules);
    return 0;
}
