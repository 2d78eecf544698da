#include "kallsyms.h"

#include "stacktop/base/file.h"
#include "stacktop/base/sorted.h"
#include "stacktop/base/table.h"
#include "stacktop/base/text.h"

#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>

enum { LONGEST_FUNCTION = 1 << 18 };

struct __attribute__((packed)) kernel_symbol {
    uint64_t address;
    uint32_t name;
};

struct symbol_list {
    ARRAY(struct kernel_symbol) symbols;
    struct buffer names;
};

struct kallsyms {
    char *path;
    FILE *file;                      /* NULL once it has been read to its end */
    struct symbol_list core, loaded; /* the kernel's own text comes first, and sorted */
    bool core_complete, expired;
    unsigned modules_hash;
    uint32_t last_bpf_program;
    char buffer[1 << 14];
};

struct text_symbol {
    char line[640];
    uint64_t address;
    const char *name;
    bool loaded; /* it belongs to a module, or to BPF */
};

/* Lines read "ADDRESS TYPE NAME", with a tab and "[MODULE]" after them where that applies. */
static bool next_symbol(FILE *file, struct text_symbol *symbol)
{
    while (file && fgets_unlocked(symbol->line, sizeof symbol->line, file)) {
        char *at;
        symbol->address = strtoull(symbol->line, &at, 16);
        if (at[0] != ' ' || !at[1] || !strchr("tTwW", at[1]) || at[2] != ' ')
            continue;
        symbol->name = at += 3;
        at += strcspn(at, "\t\n");
        symbol->loaded = *at == '\t';
        *at = '\0';
        return true;
    }
    return false;
}

static void close_file(FILE **file)
{
    if (*file)
        fclose(*file);
    *file = NULL;
}

bool kallsyms_has_addresses(const char *path)
{
    FILE *file = fopen(path, "re");
    struct text_symbol symbol;
    bool shown = next_symbol(file, &symbol) && symbol.address;
    close_file(&file);
    return shown;
}

static void start_reading(struct kallsyms *symbols)
{
    close_file(&symbols->file);
    symbols->file = fopen(symbols->path, "re");
    if (symbols->file) /* the default for /proc is 1 KiB a read */
        setvbuf(symbols->file, symbols->buffer, _IOFBF, sizeof symbols->buffer);
    symbols->loaded.symbols.count = symbols->loaded.names.size = 0;
    symbols->expired = false;
}

struct kallsyms *kallsyms_create(const char *path)
{
    struct kallsyms *symbols = NEW(struct kallsyms);
    symbols->path = mem_strdup(path);
    start_reading(symbols);
    return symbols;
}

void kallsyms_destroy(struct kallsyms *symbols)
{
    if (!symbols)
        return;
    close_file(&symbols->file);
    free(symbols->core.symbols.items);
    free(symbols->loaded.symbols.items);
    buffer_deinit(&symbols->core.names);
    buffer_deinit(&symbols->loaded.names);
    free(symbols->path);
    free(symbols);
}

static void add_symbol(struct symbol_list *list, const struct text_symbol *symbol)
{
    /* Of several names for one address the kernel lists the best first, and uses that itself. */
    if (list->symbols.count &&
        list->symbols.items[list->symbols.count - 1].address == symbol->address)
        return;
    ARRAY_PUSH(&list->symbols, {symbol->address, (uint32_t)list->names.size});
    buffer_add(&list->names, symbol->name, strlen(symbol->name) + 1);
}

static bool core_covers(const struct kallsyms *symbols, uint64_t address)
{
    const struct kernel_symbol *first = symbols->core.symbols.items;
    size_t count = symbols->core.symbols.count;
    return count && first->address <= address && address < first[count - 1].address;
}

static void read_until_covered(struct kallsyms *symbols, uint64_t address)
{
    for (struct text_symbol symbol; !core_covers(symbols, address);) {
        if (!next_symbol(symbols->file, &symbol)) {
            close_file(&symbols->file);
            symbols->core_complete = true;
            ARRAY_SORT(&symbols->loaded.symbols, compare_addresses);
            return;
        }
        /* The padding before each function has a symbol too, and never runs. */
        if (text_starts_with(symbol.name, "__pfx_") || text_starts_with(symbol.name, "__cfi_"))
            continue;
        if (symbol.loaded)
            add_symbol(&symbols->loaded, &symbol);
        else if (!symbols->core_complete)
            add_symbol(&symbols->core, &symbol);
    }
}

void kallsyms_expire(struct kallsyms *symbols)
{
    symbols->expired = symbols->core_complete;
}

/* Of each module's name and address; the count of its users changes all the time. */
static unsigned hash_modules(void)
{
    AUTO_BUFFER struct buffer list = {0};
    unsigned hash = 0;
    char *rest = file_load(&list, "/proc/modules") ? buffer_text(&list) : NULL;
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *address = strstr(line, " 0x");
        if (address)
            hash += table_hash(line, strcspn(line, " ")) ^ table_hash(address, strlen(address));
    }
    return hash;
}

void kallsyms_notice_changes(struct kallsyms *symbols)
{
    unsigned modules_hash = hash_modules();
    union bpf_attr query;
    memset(&query, 0, sizeof query);
    query.start_id = symbols->last_bpf_program;
    while (syscall(SYS_bpf, BPF_PROG_GET_NEXT_ID, &query, sizeof query) == 0)
        query.start_id = query.next_id;
    if (modules_hash != symbols->modules_hash || query.start_id != symbols->last_bpf_program)
        kallsyms_expire(symbols);
    symbols->modules_hash = modules_hash;
    symbols->last_bpf_program = query.start_id;
}

const char *kallsyms_find(struct kallsyms *symbols, uint64_t address)
{
    if (symbols->expired && !core_covers(symbols, address))
        start_reading(symbols);
    if (symbols->file)
        read_until_covered(symbols, address);
    const struct symbol_list *list =
        core_covers(symbols, address) ? &symbols->core : &symbols->loaded;
    size_t count = COUNT_UP_TO(&list->symbols, address);
    if (!count || address - list->symbols.items[count - 1].address >= LONGEST_FUNCTION)
        return NULL;
    return (const char *)list->names.bytes + list->symbols.items[count - 1].name;
}
