/* Loading capstone means relocating the tables of all its architectures, which takes megabytes and
 * milliseconds. So it is not linked, except into a static program, where that is free. */
#include "disassembler.h"

#include "stacktop/base/alloc.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>

struct disassembler {
    __typeof__(cs_open) *open;
    __typeof__(cs_close) *close;
    __typeof__(cs_disasm_iter) *next;
};

struct disassembler *disassembler_load(void)
{
#ifdef STACKTOP_STATIC
    struct disassembler found = {cs_open, cs_close, cs_disasm_iter};
#else
    AUTO_FREE char *name = mem_printf("libcapstone.so.%d", CS_API_MAJOR);
    void *library = dlopen(name, RTLD_NOW);
    if (!library)
        return NULL;
    struct disassembler found = {dlsym(library, "cs_open"), dlsym(library, "cs_close"),
                                 dlsym(library, "cs_disasm_iter")};
#endif
    return mem_copy(&found, sizeof found);
}

static uint64_t branch_target(const cs_insn *decoded)
{
    const char *operand = decoded->op_str + (decoded->op_str[0] == '#');
    char *end;
    uint64_t target = strtoull(operand, &end, 16);
    return strchr("bcj", decoded->mnemonic[0]) && operand[0] == '0' && !*end ? target : 0;
}

bool disassemble(const struct disassembler *disassembler, uint16_t machine, uint64_t address,
                 struct cursor code, void (*visit)(void *context, const struct instruction *),
                 void *context)
{
    bool arm = machine == EM_AARCH64;
    cs_mode mode = arm ? CS_MODE_ARM : machine == EM_386 ? CS_MODE_32 : CS_MODE_64;
    csh handle;
    if (!disassembler || !(arm || machine == EM_X86_64 || machine == EM_386) ||
        disassembler->open(arm ? CS_ARCH_ARM64 : CS_ARCH_X86, mode, &handle) != CS_ERR_OK)
        return false;
    while (code.left) {
        struct instruction instruction = {.address = address};
        cs_insn decoded = {0};
        if (disassembler->next(handle, &code.at, &code.left, &address, &decoded)) {
            instruction.size = decoded.size;
            instruction.target = branch_target(&decoded);
            snprintf(instruction.text, sizeof instruction.text, "%-*s%s%s", *decoded.op_str ? 6 : 0,
                     decoded.mnemonic, *decoded.op_str ? " " : "", decoded.op_str);
        } else {
            address += instruction.size = arm ? 4 : 1;
            snprintf(instruction.text, sizeof instruction.text, "(unknown 0x%02x)",
                     (unsigned)cursor_uint(&code, instruction.size));
        }
        visit(context, &instruction);
    }
    disassembler->close(&handle);
    return true;
}
