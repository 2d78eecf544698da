#include "kernel_printer.h"

#include "stacktop/base/array.h"
#include "stacktop/base/file.h"
#include "stacktop/base/text.h"

#include <linux/bpf.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { TEXT_SIZE = 1024 };

/* Memory that the program shares with us. */
struct slate {
    uint64_t address;
    char text[TEXT_SIZE]; /* "NAME", "NAME [MODULE]" or "0xADDRESS" */
};

struct kernel_printer {
    int program;
    struct slate *slate;
};

/* The kernel refuses a request whose unused bytes are not zero, and a static union's all are. */
static const union bpf_attr blank;

static int bpf(enum bpf_cmd command, const union bpf_attr *request)
{
    return (int)syscall(SYS_bpf, command, request, sizeof *request);
}

static int create_cell(uint32_t size, uint32_t flags)
{
    union bpf_attr request = blank;
    request.map_type = BPF_MAP_TYPE_ARRAY;
    request.key_size = sizeof(uint32_t);
    request.value_size = size;
    request.max_entries = 1;
    request.map_flags = flags;
    return bpf(BPF_MAP_CREATE, &request);
}

/* A format has to be in a map that can never change. */
static bool fix_text(int cell, const char *text)
{
    uint32_t key = 0;
    union bpf_attr freeze = blank;
    freeze.map_fd = (uint32_t)cell;
    union bpf_attr update = freeze;
    update.key = (uintptr_t)&key;
    update.value = (uintptr_t)text;
    return bpf(BPF_MAP_UPDATE_ELEM, &update) == 0 && bpf(BPF_MAP_FREEZE, &freeze) == 0;
}

static struct bpf_insn set_number(uint8_t target, int32_t number)
{
    return (struct bpf_insn){BPF_ALU64 | BPF_MOV, target, .imm = number};
}

/* The next instruction holds the offset. */
static struct bpf_insn point_into(uint8_t target, int cell)
{
    return (struct bpf_insn){BPF_DW | BPF_IMM, target, BPF_PSEUDO_MAP_VALUE, .imm = cell};
}

/* snprintf(slate->text, TEXT_SIZE, format, &slate->address, 8) */
static int load_program(int slate, int format)
{
    const struct bpf_insn code[] = {
        point_into(BPF_REG_1, slate),
        {.imm = offsetof(struct slate, text)},
        set_number(BPF_REG_2, TEXT_SIZE),
        point_into(BPF_REG_3, format),
        {.imm = 0},
        point_into(BPF_REG_4, slate),
        {.imm = offsetof(struct slate, address)},
        set_number(BPF_REG_5, sizeof(uint64_t)),
        {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_snprintf},
        {.code = BPF_JMP | BPF_EXIT},
    };
    union bpf_attr request = blank;
    request.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
    request.insns = (uintptr_t)code;
    request.insn_cnt = COUNT_OF(code);
    /* Of the instructions above. The kernel lets only a GPL-compatible program print. */
    request.license = (uintptr_t) "Dual MIT/GPL";
    strcpy(request.prog_name, "stacktop_names");
    return bpf(BPF_PROG_LOAD, &request);
}

struct kernel_printer *kernel_printer_create(void)
{
    static const char text[] = "%ps";
    AUTO_CLOSE int slate = create_cell(sizeof(struct slate), BPF_F_MMAPABLE);
    AUTO_CLOSE int format = create_cell(sizeof text, BPF_F_RDONLY_PROG);
    struct kernel_printer *printer = NEW(struct kernel_printer);
    printer->program = fix_text(format, text) ? load_program(slate, format) : -1;
    printer->slate = mmap(NULL, sizeof(struct slate), PROT_READ | PROT_WRITE, MAP_SHARED, slate, 0);
    /* A security module may allow loading and forbid running. */
    if (printer->program >= 0 && printer->slate != MAP_FAILED) {
        kernel_printer_name(printer, 0);
        if (*printer->slate->text)
            return printer;
    }
    kernel_printer_destroy(printer);
    return NULL;
}

void kernel_printer_destroy(struct kernel_printer *printer)
{
    if (!printer)
        return;
    if (printer->slate != MAP_FAILED)
        munmap(printer->slate, sizeof(struct slate));
    cleanup_close(&printer->program);
    free(printer);
}

const char *kernel_printer_name(struct kernel_printer *printer, uint64_t address)
{
    char *text = printer->slate->text;
    union bpf_attr request = blank;
    request.test.prog_fd = (uint32_t)printer->program;
    printer->slate->address = address;
    *text = '\0';
    bpf(BPF_PROG_TEST_RUN, &request);
    text[strcspn(text, " ")] = '\0';
    return *text && !text_starts_with(text, "0x") ? text : NULL;
}
