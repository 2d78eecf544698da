/* Machine code as text, through capstone. */
#ifndef SYMBOLS_DISASSEMBLER_H
#define SYMBOLS_DISASSEMBLER_H

#include "stacktop/base/cursor.h"

struct instruction {
    uint64_t address;
    uint32_t size;
    uint64_t target; /* of a direct call or jump; otherwise 0 */
    char text[200];
};

struct disassembler;

/* NULL if the library is not installed. Release it with free(). */
struct disassembler *disassembler_load(void);
/* `machine` is as in an ELF header. False if it is not supported, or `disassembler` is NULL. */
bool disassemble(const struct disassembler *disassembler, uint16_t machine, uint64_t address,
                 struct cursor code, void (*visit)(void *context, const struct instruction *),
                 void *context);

#endif
