#include "dwarf_unit.h"

#include "sorted.h"

enum { MAX_NESTING = 512 };

void unit_deinit(struct unit *unit)
{
    ARRAY_EACH (name, &unit->files)
        free(*name);
    ARRAY_EACH (scope, &unit->scopes) {
        if (scope->calls)
            free(scope->calls->items);
        free(scope->calls);
    }
    free(unit->files.items);
    free(unit->rows.items);
    free(unit->sequences.items);
    free(unit->sequence_starts.items);
    free(unit->scopes.items);
    free(unit->functions.items);
}

static void load_file_names(struct unit *unit, const struct dwarf_file *file, Dwarf_Die top,
                            Dwarf_Unsigned version)
{
    char **names;
    Dwarf_Signed count;
    if (dwarf_srcfiles(top, &names, &count, NULL) != DW_DLV_OK)
        return;
    if (version < 5) /* numbered from 1 */
        ARRAY_PUSH(&unit->files, mem_strdup(""));
    for (Dwarf_Signed i = 0; i < count; i++) {
        ARRAY_PUSH(&unit->files, mem_strdup(names[i]));
        dwarf_dealloc(file->debug, names[i], DW_DLA_STRING);
    }
    dwarf_dealloc(file->debug, names, DW_DLA_LIST);
}

static void add_row(struct unit *unit, Dwarf_Line line)
{
    Dwarf_Addr address = 0;
    Dwarf_Unsigned file = 0, number = 0;
    Dwarf_Bool is_end = false;
    dwarf_lineaddr(line, &address, NULL);
    dwarf_line_srcfileno(line, &file, NULL);
    dwarf_lineno(line, &number, NULL);
    dwarf_lineendsequence(line, &is_end, NULL);
    uint32_t sequence = (uint32_t)unit->sequence_starts.count - 1;
    uint32_t first = unit->sequence_starts.items[sequence];
    bool started = unit->rows.count > first;
    if (is_end && started) {
        ranges_add(&unit->sequences, unit->rows.items[first].address, address, sequence);
        ARRAY_PUSH(&unit->sequence_starts, (uint32_t)unit->rows.count);
    } else if (!is_end) {
        /* Of the rows for one address, the last describes the instruction. */
        unit->rows.count -= started && unit->rows.items[unit->rows.count - 1].address == address;
        ARRAY_PUSH(&unit->rows, {address, (uint32_t)file, (uint32_t)number});
    }
}

void unit_load_lines(struct unit *unit, const struct dwarf_file *file, Dwarf_Die top)
{
    Dwarf_Unsigned version;
    Dwarf_Small table_count;
    Dwarf_Line_Context context;
    if (dwarf_srclines_b(top, &version, &table_count, &context, NULL) != DW_DLV_OK)
        return;
    Dwarf_Line *lines;
    Dwarf_Signed count;
    ARRAY_PUSH(&unit->sequence_starts, 0);
    if (dwarf_srclines_from_linecontext(context, &lines, &count, NULL) == DW_DLV_OK)
        for (Dwarf_Signed i = 0; i < count; i++)
            add_row(unit, lines[i]);
    dwarf_srclines_dealloc_b(context);
    ranges_sort(&unit->sequences);
    load_file_names(unit, file, top, version);
}

const struct line_row *unit_find_line(const struct unit *unit, uint64_t address)
{
    const struct range *sequence = ranges_find(&unit->sequences, address, false);
    if (!sequence)
        return NULL;
    const uint32_t *starts = &unit->sequence_starts.items[sequence->owner];
    const struct line_row *rows = &unit->rows.items[starts[0]];
    size_t count = count_up_to(rows, starts[1] - starts[0], sizeof *rows, address);
    return count ? &rows[count - 1] : NULL;
}

const char *unit_file_name(const struct unit *unit, uint32_t number)
{
    return number < unit->files.count ? unit->files.items[number] : "";
}

/* Returns the new scope, or 0 if the entry has no code. */
static uint32_t add_scope(struct unit *unit, range_list *ranges, Dwarf_Die entry, uint32_t parent)
{
    uint32_t scope = (uint32_t)unit->scopes.count;
    if (!ranges_add_entry(ranges, &unit->bases, entry, scope))
        return 0;
    ARRAY_PUSH(&unit->scopes, {.offset = entry_offset(entry), .parent = parent});
    return scope;
}

static void find_functions(struct unit *unit, Dwarf_Die parent, unsigned depth)
{
    for (Dwarf_Die entry = depth < MAX_NESTING ? entry_first_child(parent) : NULL; entry;
         entry = entry_next(unit->file, entry)) {
        Dwarf_Half tag = entry_tag(entry);
        if (tag == DW_TAG_subprogram)
            add_scope(unit, &unit->functions, entry, 0);
        if (tag == DW_TAG_namespace || tag == DW_TAG_module ||
            (unit->searched_deeply && (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
                                       tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
                                       tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type)))
            find_functions(unit, entry, depth + 1);
    }
}

static const struct range *search_functions(struct unit *unit, uint64_t address)
{
    AUTO_ENTRY Dwarf_Die top = entry_at(unit->file, unit->top);
    unit->functions.count = 0;
    find_functions(unit, top, 0);
    ranges_sort(&unit->functions);
    return ranges_find(&unit->functions, address, true);
}

static void find_calls(struct unit *unit, range_list *calls, Dwarf_Die parent, uint32_t scope,
                       unsigned depth)
{
    for (Dwarf_Die entry = depth < MAX_NESTING ? entry_first_child(parent) : NULL; entry;
         entry = entry_next(unit->file, entry)) {
        Dwarf_Half tag = entry_tag(entry);
        uint32_t inner = 0;
        if (tag == DW_TAG_inlined_subroutine)
            inner = add_scope(unit, calls, entry, scope);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                 tag == DW_TAG_catch_block)
            inner = scope;
        if (inner)
            find_calls(unit, calls, entry, inner, depth + 1);
    }
}

uint32_t unit_find_scope(struct unit *unit, uint64_t address)
{
    if (!unit->file)
        return 0;
    const struct range *found = ranges_find(&unit->functions, address, true);
    if (!unit->scopes.count) {
        ARRAY_RESIZE(&unit->scopes, 1);
        found = search_functions(unit, address);
    }
    /* Most entries describe types, and few functions are defined inside those or inside others. */
    if (!found && !unit->searched_deeply) {
        unit->searched_deeply = true;
        found = search_functions(unit, address);
    }
    if (!found)
        return 0;
    uint32_t function = found->owner;
    range_list *calls = unit->scopes.items[function].calls;
    if (!calls) {
        AUTO_ENTRY Dwarf_Die entry = entry_at(unit->file, unit->scopes.items[function].offset);
        calls = unit->scopes.items[function].calls = NEW(range_list);
        find_calls(unit, calls, entry, function, 0);
        ranges_sort(calls);
    }
    found = ranges_find(calls, address, true);
    return found ? found->owner : function;
}
