#include "debug_info.h"

#include "demangle.h"
#include "dwarf_unit.h"

#define DAMAGED "its debug data is damaged, so lines or inlined calls are missing"

enum { MAX_REFERENCES = 8 };

struct debug_info {
    const struct object *object;
    struct dwarf_file *main;
    struct dwarf_file *shared;  /* what dwz has moved out */
    struct dwarf_file *package; /* all the split units, in a .dwp file */
    bool package_tried;
    ARRAY(struct dwarf_file *) split_files;
    ARRAY(struct unit) units;
    range_list ranges;
    ARRAY(char *) names;
    struct map names_by_origin; /* one more than an index into `names` */
    char *problem;
};

static void note_missing(struct debug_info *info, const char *path)
{
    if (!info->problem)
        info->problem = mem_printf("part of its debug data, %s, is missing or out of date", path);
}

static void open_shared(struct debug_info *info, const struct elf_file *elf, const char *path)
{
    AUTO_FREE char *name = NULL;
    struct elf_file shared;
    if (!debug_file_shared_id(elf, &name).size)
        return;
    if (debug_file_open_shared(&shared, elf, path, info->object->source))
        info->shared = dwarf_file_open(&shared, false);
    elf_close(&shared);
    if (info->shared)
        dwarf_set_tied_dbg(info->main->debug, info->shared->debug, NULL);
    else
        note_missing(info, name);
}

static void list_units(struct debug_info *info)
{
    uint64_t id;
    for (Dwarf_Die top; (top = dwarf_file_next_unit(info->main, &id));) {
        struct code_attributes code = entry_code(top);
        struct unit_bases bases = unit_bases_of(info->main, top, &code);
        if (ranges_add_code(&info->ranges, &bases, &code, (uint32_t)info->units.count))
            ARRAY_PUSH(&info->units, {.id = id, .bases = bases, .file = info->main, .top = top});
        else
            cleanup_entry(&top);
    }
    ranges_sort(&info->ranges);
    info->main->damaged |= !info->units.count;
}

struct debug_info *debug_info_open(const struct object *object)
{
    bool separate = elf_section_named(&object->debug, ".debug_info") != NULL;
    const struct elf_file *elf = separate ? &object->debug : &object->elf;
    if (!elf_section_named(elf, ".debug_info"))
        return NULL;
    struct debug_info *info = NEW(struct debug_info);
    info->object = object;
    info->main = dwarf_file_open(elf, false);
    if (info->main) {
        open_shared(info, elf, separate ? object->debug_path : object->path);
        list_units(info);
    }
    return info;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    ARRAY_EACH (unit, &info->units)
        unit_deinit(unit);
    ARRAY_EACH (file, &info->split_files)
        dwarf_file_close(*file);
    ARRAY_EACH (name, &info->names)
        free(*name);
    dwarf_file_close(info->package);
    dwarf_file_close(info->main);
    dwarf_file_close(info->shared);
    map_deinit(&info->names_by_origin);
    free(info->split_files.items);
    free(info->units.items);
    free(info->ranges.items);
    free(info->names.items);
    free(info->problem);
    free(info);
}

const char *debug_info_problem(const struct debug_info *info)
{
    if (info->problem)
        return info->problem;
    return !info->main || info->main->damaged ? DAMAGED : NULL;
}

/* Frees `path`. */
static struct dwarf_file *open_split_file(const struct debug_info *info, char *path)
{
    const struct file_source *source = info->object->source;
    struct elf_file elf;
    struct dwarf_file *file = NULL;
    if (elf_open(&elf, source->open_path(source->context, path)) && elf_load_sections(&elf))
        file = dwarf_file_open(&elf, true);
    elf_close(&elf);
    free(path);
    return file;
}

/* Takes over `top`. The unit's own lists start with a header, which the table of their offsets
 * follows. */
static void attach_split(struct unit *unit, struct dwarf_file *file, Dwarf_Die top)
{
    cleanup_entry(&unit->top);
    unit->file = file;
    unit->top = top;
    if (unit->bases.version < 5)
        return;
    unit->bases.lists = file->sections[SECTION_RNGLISTS];
    unit->bases.list_table = unit->bases.offset_size == 8 ? 20 : 12;
}

static struct dwarf_file *open_from_package(struct debug_info *info, uint64_t id)
{
    if (!info->package_tried)
        info->package = open_split_file(info, mem_printf("%s.dwp", info->object->path));
    info->package_tried = true;
    return info->package ? dwarf_file_open_packed(info->package, id) : NULL;
}

static uint64_t split_id(Dwarf_Die top, uint64_t from_header)
{
    uint64_t id = entry_number(top, DW_AT_GNU_dwo_id, NULL);
    return id ? id : from_header;
}

/* Takes over `file`, which may be NULL. */
static bool find_split(struct debug_info *info, struct unit *unit, struct dwarf_file *file)
{
    uint64_t id;
    for (Dwarf_Die top; file && (top = dwarf_file_next_unit(file, &id)); cleanup_entry(&top)) {
        if (split_id(top, id) == unit->id) {
            attach_split(unit, file, top);
            ARRAY_PUSH(&info->split_files, file);
            return true;
        }
    }
    dwarf_file_close(file);
    return false;
}

static void load_unit(struct debug_info *info, struct unit *unit)
{
    Dwarf_Die top = unit->top;
    unit->loaded = true;
    if (!line_table_load(&unit->lines, info->main, top))
        info->main->damaged = true;
    const char *name =
        entry_text(top, unit->bases.version >= 5 ? DW_AT_dwo_name : DW_AT_GNU_dwo_name);
    if (!name)
        return;
    unit->id = split_id(top, unit->id);
    cursor_take(&unit->bases.lists, entry_number(top, DW_AT_GNU_ranges_base, NULL));
    const char *folder = entry_text(top, DW_AT_comp_dir);
    AUTO_FREE char *as_built = mem_printf("%s/", folder ? folder : ".");
    if (!find_split(info, unit, open_from_package(info, unit->id)) &&
        !find_split(info, unit, open_split_file(info, path_beside(as_built, name))) &&
        !find_split(info, unit,
                    open_split_file(info, path_beside(info->object->path, basename(name)))))
        note_missing(info, name);
}

struct reference {
    const struct dwarf_file *file; /* NULL if it leads nowhere */
    uint64_t offset;
};

static struct reference follow(const struct debug_info *info, const struct dwarf_file *file,
                               Dwarf_Die entry)
{
    Dwarf_Half form;
    uint64_t offset = entry_number(entry, DW_AT_abstract_origin, &form);
    if (!form)
        offset = entry_number(entry, DW_AT_specification, &form);
    if (form == DW_FORM_GNU_ref_alt || form == DW_FORM_ref_sup4 || form == DW_FORM_ref_sup8)
        file = info->shared;
    return (struct reference){form ? file : NULL, offset};
}

/* A new string. The mangled name says more, but may be only on the declaration. */
static char *read_name(const struct debug_info *info, struct reference at)
{
    const char *plain = NULL;
    for (int i = 0; at.file && i < MAX_REFERENCES; i++) {
        AUTO_ENTRY Dwarf_Die entry = entry_at(at.file, at.offset);
        if (!entry)
            break;
        const char *mangled = entry_text(entry, DW_AT_linkage_name);
        mangled = mangled ? mangled : entry_text(entry, DW_AT_MIPS_linkage_name);
        if (mangled && mangled[0] == '_' && mangled[1] != '_')
            return demangle_symbol(mangled);
        plain = plain ? plain : entry_text(entry, DW_AT_name);
        at = follow(info, at.file, entry);
    }
    return mem_printf("%.*s", MAX_SYMBOL, plain ? plain : "[inlined]");
}

static void load_call(struct debug_info *info, const struct unit *unit, struct scope *call)
{
    AUTO_ENTRY Dwarf_Die entry = entry_at(unit->file, call->offset);
    struct reference origin = {0};
    if (entry) {
        call->call_file = (uint32_t)entry_number(entry, DW_AT_call_file, NULL);
        call->call_line = (uint32_t)entry_number(entry, DW_AT_call_line, NULL);
        origin = follow(info, unit->file, entry);
    }
    /* The entry's place in memory tells the files apart. */
    uint64_t key =
        origin.file ? (uintptr_t)origin.file->sections[SECTION_INFO].at + origin.offset : 0;
    if (!map_get(&info->names_by_origin, key)) {
        ARRAY_PUSH(&info->names, read_name(info, origin));
        map_put(&info->names_by_origin, key, info->names.count);
    }
    call->name = info->names.items[map_get(&info->names_by_origin, key) - 1];
}

size_t debug_info_find(struct debug_info *info, uint64_t address,
                       struct position positions[static MAX_POSITIONS])
{
    const struct range *range = ranges_find(&info->ranges, address, false);
    if (!range)
        return 0;
    struct unit *unit = &info->units.items[range->owner];
    if (!unit->loaded)
        load_unit(info, unit);
    const struct line_row *row = line_table_find(&unit->lines, address);
    uint32_t scope = unit_find_scope(unit, address);
    if (!row && !scope)
        return 0;
    /* From the innermost outwards: where a call was made is a position in its caller. */
    struct position *at = positions + MAX_POSITIONS - 1;
    *at = (struct position){NULL, row ? line_table_file(&unit->lines, row->file) : "",
                            row ? row->line : 0};
    for (; scope && unit->scopes.items[scope].parent; scope = unit->scopes.items[scope].parent) {
        struct scope *call = &unit->scopes.items[scope];
        if (!call->name)
            load_call(info, unit, call);
        at->function = call->name;
        at -= at > positions;
        *at = (struct position){NULL, line_table_file(&unit->lines, call->call_file),
                                call->call_line};
    }
    size_t count = (size_t)(positions + MAX_POSITIONS - at);
    memmove(positions, at, count * sizeof *at);
    return count;
}
