/* Modules: the files, and other bodies of code, that samples can point into. One module serves
 * every process that maps the same build.
 *
 * The unwinding thread creates modules and makes every call here but modules_get(). A module's
 * public fields never change, and it lives until modules_destroy(). */
#ifndef STACKTOP_MODULE_H
#define STACKTOP_MODULE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum module_kind {
    MODULE_ELF,     /* readable: a file, or the vDSO */
    MODULE_MISSING, /* a file that could not be opened, is not the one mapped, or is damaged */
    MODULE_JIT,     /* all the anonymous code of one process */
    MODULE_KERNEL,
};

enum { MODULE_MAX_BUILD_ID = 20 };

struct module {
    uint32_t id; /* from 1 */
    enum module_kind kind;
    const char *path; /* as the process sees it */
    uint64_t entry;   /* the ELF entry point, or 0 */
    bool foreign;     /* not for this machine's 64-bit architecture */
    bool nameless;    /* a kernel whose names are hidden: one frame stands for all of its frames */
    uint8_t build_id_size;
    uint8_t build_id[MODULE_MAX_BUILD_ID];
};

/* A place in a module, as the unwinder reports it. */
struct code_address {
    uint64_t offset; /* as in struct profile_frame */
    uint32_t module;
    /* In ELF code: one more than the distance from the start of the unwind-table entry that covers
     * it, or 0 if none does. In JIT code: the `generation` of module_find_jit(). */
    uint32_t tag;
};

/* An executable mapping, as the kernel or /proc describes it. */
struct mapping_origin {
    int32_t pid;
    int32_t parent_pid; /* its view of the files serves when the process has gone already */
    uint64_t start, size, file_offset;
    const char *path; /* also "[vdso]", "//anon", "/memfd:x (deleted)" and the like */
    uint64_t inode;   /* 0 if unknown */
    uint32_t major, minor;
    uint8_t build_id_size; /* 0 if unknown */
    uint8_t build_id[MODULE_MAX_BUILD_ID];
};

/* Reads a line of /proc/PID/maps, into which the path then points. */
bool mapping_parse(char *line, struct mapping_origin *mapping, bool *is_code);

struct modules;

/* `live` is false when records come from a file, whose pids mean nothing here. */
struct modules *modules_create(bool live);
void modules_destroy(struct modules *modules);
/* For any thread that has been handed the id. */
struct module *modules_get(struct modules *modules, uint32_t id);

/* The module behind a mapping, opened now, through the process's own view of the file system.
 * NULL for anonymous memory, which the caller treats as JIT code. Cheap for a file seen before. */
struct module *modules_open(struct modules *modules, const struct mapping_origin *origin);
/* For a mapping that modules_open() has called anonymous: the module whose text was moved there,
 * onto huge pages, with its `bias`. NULL if it is JIT code after all. */
struct module *modules_open_moved(struct modules *modules, const struct mapping_origin *origin,
                                  uint64_t *bias);
struct module *modules_kernel(struct modules *modules);
/* The running kernel's names are wrong for records of another boot; this withholds them. Call it
 * before the first modules_kernel(). */
void modules_disown_kernel(struct modules *modules);
/* A new JIT module for a process, whose name tells which runtime's flag to suggest. */
struct module *modules_add_jit(struct modules *modules, int32_t pid, const char *process_name);

/* What to subtract from an address within the mapping to get an offset in the module. */
uint64_t module_bias(const struct module *module, const struct mapping_origin *origin);

/* Unwind data of a MODULE_ELF. It is read with pread(), so a file that shrinks is only an error. */

enum module_part {
    PART_EH_FRAME_HDR,
    PART_EH_FRAME, /* without section headers: from where the index points to the segment's end */
    PART_DEBUG_FRAME, /* decompressed, and from the separate debug file if that has it */
};

struct module_extent {
    uint64_t address, size; /* address is 0 for PART_DEBUG_FRAME */
};

bool module_find_part(struct module *module, enum module_part part, struct module_extent *extent);
bool module_read_part(struct module *module, enum module_part part, uint64_t offset, void *bytes,
                      size_t size);
/* Reads what is loaded at an ELF virtual address. */
bool module_read(struct module *module, uint64_t address, void *bytes, size_t size);

/* What Go's own table says about an address in Go's text. */
struct go_frame {
    uint64_t function_start;
    uint32_t frame_size; /* bytes by which sp has moved since the function's entry */
    bool outermost;      /* runtime.goexit, runtime.mstart, runtime.rt0_go */
    bool switches_stack; /* writes sp in a way that the table does not describe */
    bool interrupts;     /* its caller was interrupted and made no call: runtime.asyncPreempt */
};

bool module_find_go(struct module *module, uint64_t address, struct go_frame *frame);

/* What a perf map or a jitdump file says about an address in a MODULE_JIT. */
struct jit_code {
    uint32_t generation; /* tells apart the functions that have held the address; from 1 */
    uint64_t start, size;
    bool python_trampoline;
};

/* Looks for new entries when `time` has moved on enough, so the answer holds for that moment. */
bool module_find_jit(struct module *module, uint64_t address, uint64_t time, struct jit_code *code);
/* Whether a mapping is a runtime's way of announcing a jitdump file. */
bool module_is_jitdump(const char *path);
void module_add_jitdump(struct module *module, const struct mapping_origin *origin);
/* The process has gone: reads what is left and closes the files. */
void module_retire_jit(struct module *module);

#endif
