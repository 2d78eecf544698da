/* Text that a program has copied onto anonymous huge pages. The rest of the file is still mapped
 * around it, which tells whose text it is. */
#include "registry.h"
#include "stacktop/base/file.h"

enum { HUGE_PAGE = 2 << 20 };

static bool parse_file_mapping(char *line, struct mapping_origin *mapping)
{
    bool is_code;
    return mapping_parse(line, mapping, &is_code) && mapping->inode &&
           !strstr(mapping->path, "/anon_hugepage");
}

/* Whether the module's code would cover the whole mapping, give or take its last huge page. */
static bool is_text_of(const struct module *module, uint64_t address, uint64_t size)
{
    ARRAY_EACH (segment, &entry_of(module)->file->elf.segments)
        if (segment->type == PT_LOAD && (segment->flags & PF_X) &&
            address + size > segment->address && address < segment->address + segment->size &&
            size < segment->size + 2 * HUGE_PAGE)
            return true;
    return false;
}

static struct module *try_neighbour(struct modules *modules, const struct mapping_origin *moved,
                                    const struct mapping_origin *neighbour, uint64_t *bias)
{
    struct module *module = neighbour->path ? modules_open(modules, neighbour) : NULL;
    if (!module || module->kind != MODULE_ELF)
        return NULL;
    /* The neighbour need not be code: it is the first segment that starts in its first page, or
     * else the one that it continues. */
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    ARRAY_EACH (segment, &entry_of(module)->file->elf.segments) {
        if (segment->type != PT_LOAD || neighbour->file_offset < (segment->offset & -page) ||
            neighbour->file_offset >= segment->offset + segment->size)
            continue;
        *bias = neighbour->start - neighbour->file_offset + segment->offset - segment->address;
        if (is_text_of(module, moved->start - *bias, moved->size))
            return module;
    }
    return NULL;
}

struct module *modules_open_moved(struct modules *modules, const struct mapping_origin *origin,
                                  uint64_t *bias)
{
    AUTO_BUFFER struct buffer maps = {0};
    if (!modules->live || origin->start % HUGE_PAGE || origin->size % HUGE_PAGE ||
        !file_load(&maps, "/proc/%d/maps", origin->pid))
        return NULL;
    struct mapping_origin below = {0}, above = {0};
    char *rest = buffer_text(&maps);
    for (char *line; !above.path && (line = strsep(&rest, "\n"));) {
        struct mapping_origin mapping = {.pid = origin->pid, .parent_pid = origin->parent_pid};
        if (parse_file_mapping(line, &mapping))
            *(mapping.start < origin->start ? &below : &above) = mapping;
    }
    struct module *module = try_neighbour(modules, origin, &below, bias);
    return module ? module : try_neighbour(modules, origin, &above, bias);
}
