/* Names PLT stubs. Linkers lay them out in many ways, but each stub jumps through a slot of the
 * GOT, and the slot's relocation names the target. */
#include "demangle.h"
#include "object.h"
#include "stacktop/base/file.h"
#include "stacktop/base/text.h"

/* A slot's value is a symbol's index, or this and the address of the function that chooses one. */
#define CHOSEN_AT_RUN_TIME (UINT64_C(1) << 63)

static void add_slot(void *context, struct cursor entry)
{
    struct object *object = context;
    size_t word = object->elf.word;
    uint64_t slot = cursor_uint(&entry, word), info = cursor_uint(&entry, word);
    uint64_t addend = cursor_uint(&entry, word);
    uint64_t symbol = word == 8 ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
    uint32_t type = (uint32_t)ELF64_R_TYPE(info);
    bool arm = object->elf.machine == EM_AARCH64;
    if (type == (arm ? R_AARCH64_IRELATIVE : R_X86_64_IRELATIVE))
        map_put(&object->slots, slot, CHOSEN_AT_RUN_TIME | addend);
    else if (symbol && type != (arm ? R_AARCH64_ABS64 : R_X86_64_64))
        map_put(&object->slots, slot, symbol);
}

static void load_slots(struct object *object)
{
    const struct elf_file *elf = &object->elf;
    uint64_t table = elf_dynamic_value(elf, DT_RELA),
             unnamed = elf_dynamic_value(elf, DT_RELACOUNT);
    ARRAY_EACH (section, &elf->sections) {
        if ((section->type != SHT_RELA && section->type != SHT_REL) ||
            !(section->flags & SHF_ALLOC))
            continue;
        /* A large library's table starts with megabytes of relocations that name nothing. */
        struct elf_section rest = *section;
        size_t entry_size = (section->type == SHT_RELA ? 3 : 2) * elf->word;
        if (section->address == table) {
            uint64_t relative = MIN(unnamed, rest.size / entry_size);
            rest.offset += relative * entry_size;
            rest.size -= relative * entry_size;
        }
        elf_each_entry(elf, &rest, entry_size, add_slot, object);
    }
    object->slots_loaded = true;
}

static uint64_t target_of_x86_stub(const struct object *object, const struct elf_section *section,
                                   uint64_t address, struct function_place *place)
{
    enum { JUMP = 0xff, THROUGH_ADDRESS = 0x25, THROUGH_EBX = 0xa3, JUMP_SIZE = 6 };
    uint8_t code[16];
    /* Stubs that never bind lazily take 8 bytes, unless they start with endbr. */
    bool is_short = elf_read(&object->elf, section->address, code, 8) && code[0] != 0xf3 &&
                    (code[6] == 0x66 || code[7] == 0x90);
    place->size = is_short ? 8 : 16;
    place->start = address - (address - section->address) % place->size;
    if (!elf_read(&object->elf, place->start, code, place->size))
        return 0;
    const struct elf_section *got = elf_section_named(&object->elf, ".got.plt");
    got = got ? got : elf_section_named(&object->elf, ".got");
    for (size_t at = 0; at + JUMP_SIZE <= place->size; at++) {
        int32_t distance;
        memcpy(&distance, code + at + 2, sizeof distance);
        uint64_t base = object->elf.word == 8 ? place->start + at + JUMP_SIZE : 0;
        if (code[at + 1] == THROUGH_EBX && got)
            base = got->address;
        else if (code[at + 1] != THROUGH_ADDRESS)
            continue;
        uint64_t target = map_get(&object->slots, base + (uint64_t)distance);
        if (code[at] == JUMP && target)
            return target;
    }
    return 0;
}

/* A stub is "adrp x16; ldr x17; add; br x17", perhaps with a landing pad and an authentication. */
static uint64_t target_of_arm_stub(const struct object *object, uint64_t address,
                                   struct function_place *place)
{
    const uint32_t adrp_x16 = 0x90000010, ldr_x17 = 0xf9400211, landing_pad = 0xd503245f;
    uint32_t code[2];
    uint64_t at = address & ~UINT64_C(3);
    if (elf_read(&object->elf, at, code, 4) && code[0] == landing_pad)
        at += 4;
    for (int back = 0; back < 6 && elf_read(&object->elf, at, code, sizeof code); back++, at -= 4) {
        if ((code[0] & 0x9f00001f) != adrp_x16 || (code[1] & 0xffc003ff) != ldr_x17)
            continue;
        uint32_t pages = (code[0] >> 5 & 0x7ffff) << 2 | (code[0] >> 29 & 3);
        int64_t distance = (int64_t)(int32_t)(pages << 11) * 2;
        place->start = MIN(at, address);
        place->size = MAX(16, address + 4 - place->start);
        return map_get(&object->slots, (at & ~UINT64_C(0xfff)) + (uint64_t)distance +
                                           (uint64_t)(code[1] >> 10 & 0xfff) * 8);
    }
    return 0;
}

static char *name_of_target(const struct object *object, uint64_t target)
{
    const struct elf_file *elf = &object->elf;
    if (target & CHOSEN_AT_RUN_TIME) {
        const struct symbol *chooser =
            symbol_table_covering(&object->symbols, target & ~CHOSEN_AT_RUN_TIME);
        return chooser ? symbol_table_name(&object->symbols, chooser) : NULL;
    }
    const struct elf_section *symbols = elf_section_of_type(elf, SHT_DYNSYM);
    uint64_t offset = target * (elf->word == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
    uint32_t name;
    if (!symbols || offset >= symbols->size || symbols->link >= elf->sections.count ||
        !file_read_at(elf->fd, &name, sizeof name, symbols->offset + offset))
        return NULL;
    return elf_string(elf, &elf->sections.items[symbols->link], name);
}

bool plt_find(struct object *object, uint64_t address, struct function_place *place)
{
    const struct elf_section *section = elf_code_section_at(&object->elf, address);
    if (!section || !(text_starts_with(section->name, ".plt") || !strcmp(section->name, ".iplt")))
        return false;
    if (!object->slots_loaded)
        load_slots(object);
    uint64_t target = object->elf.machine == EM_AARCH64
                          ? target_of_arm_stub(object, address, place)
                          : target_of_x86_stub(object, section, address, place);
    AUTO_FREE char *symbol = target ? name_of_target(object, target) : NULL;
    if (!symbol || !*symbol) { /* the shared parts that bind a stub on its first call */
        *place = (struct function_place){address, 1, mem_strdup("[plt]")};
        return true;
    }
    AUTO_FREE char *name = demangle_symbol(symbol);
    place->name = mem_printf("%s@plt", name);
    return true;
}
