#include "symbol_table.h"

#include "demangle.h"
#include "stacktop/base/file.h"
#include "stacktop/base/sorted.h"

enum { MAX_ALIASES = 64, MAX_NESTED = 256, MAX_SIZE = (1 << 30) - 1 };

void symbol_table_deinit(struct symbol_table *table)
{
    ARRAY_FREE(&table->symbols);
}

char *elf_string(const struct elf_file *elf, const struct elf_section *strings, uint64_t offset)
{
    enum { USUAL = 256 };
    char text[MAX_SYMBOL];
    uint64_t room = offset < strings->size ? MIN(strings->size - offset, sizeof text) : 0;
    size_t size = MIN(room, USUAL);
    bool read = file_read_at(elf->fd, text, size, strings->offset + offset);
    if (read && !memchr(text, '\0', size))
        read = file_read_at(elf->fd, text, size = room, strings->offset + offset);
    return mem_printf("%.*s", read ? (int)size : 0, text);
}

static Elf64_Sym parse_symbol(struct cursor entry)
{
    Elf64_Sym wide;
    Elf32_Sym narrow;
    if (entry.left == sizeof wide)
        return *(Elf64_Sym *)memcpy(&wide, entry.at, sizeof wide);
    memcpy(&narrow, entry.at, sizeof narrow);
    return (Elf64_Sym){narrow.st_name,  narrow.st_info,  narrow.st_other,
                       narrow.st_shndx, narrow.st_value, narrow.st_size};
}

/* Assembly often leaves its functions without a type. Labels that mark code and data for a
 * disassembler, such as arm64's "$x", have none either. */
static bool is_code_label(const struct symbol_source *source, const Elf64_Sym *symbol)
{
    const struct elf_file *elf = source->elf;
    if (symbol->st_shndx >= elf->sections.count)
        return false;
    const struct elf_section *section = &elf->sections.items[symbol->st_shndx];
    if (!(section->flags & SHF_EXECINSTR) || symbol->st_value - section->address >= section->size)
        return false;
    char first = '$';
    file_read_at(elf->fd, &first, 1, source->strings->offset + symbol->st_name);
    return first != '$' && first != '.';
}

static void add_symbol(void *context, struct cursor entry)
{
    struct symbol_table *table = context;
    Elf64_Sym symbol = parse_symbol(entry);
    unsigned type = ELF64_ST_TYPE(symbol.st_info);
    if (symbol.st_shndx == SHN_UNDEF || !symbol.st_name ||
        !(type == STT_FUNC || type == STT_GNU_IFUNC ||
          (type == STT_NOTYPE && is_code_label(&table->sources[table->source_count], &symbol))))
        return;
    ARRAY_PUSH(&table->symbols, {symbol.st_value, symbol.st_name, MIN(symbol.st_size, MAX_SIZE),
                                 ELF64_ST_BIND(symbol.st_info) == STB_LOCAL, table->source_count});
}

/* A radix sort by the bytes in which the addresses differ: the first screen waits for this, and
 * qsort() takes several times as long over a large program. */
static void sort_symbols(struct symbol_table *table)
{
    size_t count = table->symbols.count;
    struct symbol *from = table->symbols.items, *to = mem_resize(NULL, count, sizeof *to);
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++)
        differing |= from[i].address ^ from[0].address;
    for (unsigned shift = 0; shift < 64 && differing >> shift; shift += 8) {
        size_t starts[257] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(uint8_t)(from[i].address >> shift) + 1]++;
        for (size_t i = 1; i < COUNT_OF(starts); i++)
            starts[i] += starts[i - 1];
        for (size_t i = 0; i < count; i++)
            to[starts[(uint8_t)(from[i].address >> shift)]++] = from[i];
        struct symbol *sorted = to;
        to = from;
        from = sorted;
    }
    free(to);
    table->symbols.items = from;
    table->symbols.capacity = count;
}

bool symbol_table_add(struct symbol_table *table, const struct elf_file *elf, uint32_t type)
{
    const struct elf_section *symbols = elf_section_of_type(elf, type);
    if (!symbols)
        return true;
    const struct elf_section *strings =
        symbols->link < elf->sections.count ? &elf->sections.items[symbols->link] : NULL;
    if (!strings || strings->type != SHT_STRTAB || strings->offset > elf->size ||
        strings->size > elf->size - strings->offset)
        return false;
    table->sources[table->source_count] = (struct symbol_source){elf, strings};
    bool read = elf_each_entry(elf, symbols, elf->word == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym),
                               add_symbol, table);
    table->source_count++;
    sort_symbols(table);
    return read;
}

const struct symbol *symbol_table_covering(const struct symbol_table *table, uint64_t address)
{
    size_t count = COUNT_UP_TO(&table->symbols, address);
    for (size_t back = 1; back <= MIN(count, MAX_NESTED); back++) {
        const struct symbol *symbol = &table->symbols.items[count - back];
        if (address - symbol->address < symbol->size)
            return symbol;
    }
    return NULL;
}

const struct symbol *symbol_table_preceding(const struct symbol_table *table, uint64_t address)
{
    size_t count = COUNT_UP_TO(&table->symbols, address);
    if (!count)
        return NULL;
    const struct symbol *last = &table->symbols.items[count - 1];
    const struct symbol *sized = symbol_table_covering(table, last->address);
    return sized ? sized : last;
}

uint64_t symbol_table_next_start(const struct symbol_table *table, uint64_t address)
{
    size_t count = COUNT_UP_TO(&table->symbols, address);
    return count < table->symbols.count ? table->symbols.items[count].address : UINT64_MAX;
}

/* Lower is better: a real function, exported, of the current version, without the underscores
 * that mark a library's private spelling, and short. */
static uint64_t rank(const struct symbol *symbol, const char *name)
{
    size_t length = strcspn(name, "@");
    bool outdated = name[length] == '@' && name[length + 1] != '@';
    return (uint64_t) !*name << 44 | (uint64_t)!symbol->size << 43 |
           (uint64_t)symbol->is_local << 42 | (uint64_t)outdated << 41 |
           (uint64_t)strspn(name, "_") << 20 | length;
}

char *symbol_table_name(const struct symbol_table *table, const struct symbol *symbol)
{
    size_t count = COUNT_UP_TO(&table->symbols, symbol->address);
    char *best = NULL;
    uint64_t best_rank = 0;
    for (size_t back = 1; back <= MIN(count, MAX_ALIASES); back++) {
        const struct symbol *alias = &table->symbols.items[count - back];
        if (alias->address != symbol->address)
            break;
        const struct symbol_source *source = &table->sources[alias->source];
        char *name = elf_string(source->elf, source->strings, alias->name);
        uint64_t its_rank = rank(alias, name);
        if (!best || its_rank < best_rank || (its_rank == best_rank && strcmp(name, best) < 0)) {
            char *former = best;
            best = name;
            name = former;
            best_rank = its_rank;
        }
        free(name);
    }
    return best;
}
