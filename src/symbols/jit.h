/* The names of one process's JIT code, followed in its perf map and its jitdump file. Any thread
 * may call in. */
#ifndef SYMBOLS_JIT_H
#define SYMBOLS_JIT_H

#include "stacktop/module.h"

#include <stdatomic.h>

/* What all modules together may hold of JIT names and of .debug_frame. */
enum { MAX_MODULE_MEMORY = 512 << 20 };

struct jit;

enum jit_source {
    JIT_LIVE,     /* the pid is a process of this moment */
    JIT_REPLAYED, /* it was one of this boot, and may have left its files */
    JIT_FOREIGN,
};

struct jit *jit_create(int32_t pid, enum jit_source source, atomic_size_t *memory_used);
void jit_destroy(struct jit *jit);

bool jit_find(struct jit *jit, uint64_t address, uint64_t time, struct jit_code *code);
void jit_add_dump(struct jit *jit, const char *path);
void jit_retire(struct jit *jit);
/* The bytes that its names take. */
size_t jit_size(struct jit *jit);
void jit_drop_names(struct jit *jit);

/* Reads what is new, and returns the number of generations. Unless `wait` is set it returns 0
 * rather than wait for another thread that is reading. */
uint32_t jit_refresh(struct jit *jit, bool wait);
/* A new string, or NULL. Generation 0 stands for the first function that came to hold the address,
 * which is the best answer for a sample that was taken before the map knew of any. */
char *jit_name(struct jit *jit, uint64_t address, uint32_t generation);
/* Why a file that exists gives no names, or NULL. */
const char *jit_problem(struct jit *jit);

#endif
