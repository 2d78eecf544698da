#include "dwarf_unit.h"

void unit_deinit(struct unit *unit)
{
    ARRAY_EACH (scope, &unit->scopes) {
        if (scope->calls)
            free(scope->calls->items);
        free(scope->calls);
    }
    cleanup_entry(&unit->top);
    line_table_deinit(&unit->lines);
    unit_layout_deinit(&unit->layout);
    free(unit->scopes.items);
    free(unit->functions.items);
}

/* Returns the new scope, or 0 if the linker has discarded the entry's code. */
static uint32_t add_scope(struct unit *unit, range_list *ranges, const struct code_entry *entry,
                          uint32_t parent)
{
    uint32_t scope = (uint32_t)unit->scopes.count;
    if (!ranges_add_code(ranges, &unit->bases, &entry->code, scope))
        return 0;
    ARRAY_PUSH(&unit->scopes, {.offset = entry->offset, .parent = parent});
    return scope;
}

static void add_function(void *context, const struct code_entry *entry)
{
    struct unit *unit = context;
    add_scope(unit, &unit->functions, entry, 0);
}

static void find_functions(struct unit *unit)
{
    Dwarf_Off top, start, length;
    ARRAY_RESIZE(&unit->scopes, 1);
    if (dwarf_dieoffset(unit->top, &top, NULL) != DW_DLV_OK ||
        dwarf_die_CU_offset_range(unit->top, &start, &length, NULL) != DW_DLV_OK ||
        !unit_layout_load(&unit->layout, unit->file, start, length, &unit->bases) ||
        !unit_scan(&unit->layout, top, false, add_function, unit))
        unit->file->damaged = true;
    ranges_sort(&unit->functions);
}

struct open_scope {
    unsigned depth;
    uint32_t scope; /* 0 where nothing within counts, as in a nested function */
};

struct call_search {
    struct unit *unit;
    range_list *calls;
    ARRAY(struct open_scope) path;
};

static void add_call(void *context, const struct code_entry *entry)
{
    struct call_search *search = context;
    while (search->path.items[search->path.count - 1].depth > entry->enclosing_depth)
        search->path.count--;
    uint32_t parent = search->path.items[search->path.count - 1].scope;
    bool counts = parent && entry->tag == DW_TAG_inlined_subroutine;
    ARRAY_PUSH(&search->path,
               {entry->depth, counts ? add_scope(search->unit, search->calls, entry, parent) : 0});
}

static const range_list *calls_in(struct unit *unit, uint32_t function)
{
    if (!unit->scopes.items[function].calls) {
        struct call_search search = {unit, NEW(range_list)};
        ARRAY_PUSH(&search.path, {0, function});
        unit_scan(&unit->layout, unit->scopes.items[function].offset, true, add_call, &search);
        free(search.path.items);
        ranges_sort(search.calls);
        unit->scopes.items[function].calls = search.calls;
    }
    return unit->scopes.items[function].calls;
}

uint32_t unit_find_scope(struct unit *unit, uint64_t address)
{
    if (!unit->scopes.count)
        find_functions(unit);
    const struct range *function = ranges_find(&unit->functions, address, true);
    if (!function)
        return 0;
    const struct range *call = ranges_find(calls_in(unit, function->owner), address, true);
    return call ? call->owner : function->owner;
}
