#include "dwarf_unit.h"

enum { MAX_NESTING = 512 };

void unit_deinit(struct unit *unit)
{
    ARRAY_EACH (scope, &unit->scopes) {
        cleanup_entry(&scope->entry);
        if (scope->calls)
            free(scope->calls->items);
        free(scope->calls);
    }
    cleanup_entry(&unit->top);
    line_table_deinit(&unit->lines);
    free(unit->scopes.items);
    free(unit->functions.items);
}

/* Returns the new scope, which keeps the entry, or 0 if the entry has no code. */
static uint32_t add_scope(struct unit *unit, range_list *ranges, Dwarf_Die entry, uint32_t parent)
{
    uint32_t scope = (uint32_t)unit->scopes.count;
    if (!ranges_add_entry(ranges, &unit->bases, entry, scope))
        return 0;
    ARRAY_PUSH(&unit->scopes, {.entry = entry, .parent = parent});
    return scope;
}

static Dwarf_Die move_on(const struct unit *unit, Dwarf_Die entry, bool is_kept)
{
    Dwarf_Die next = entry_next(unit->file, entry);
    if (!is_kept)
        cleanup_entry(&entry);
    return next;
}

static bool may_hold_functions(const struct unit *unit, Dwarf_Half tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module ||
           (unit->searched_deeply && (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
                                      tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
                                      tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type));
}

static void find_functions(struct unit *unit, Dwarf_Die parent, unsigned depth)
{
    for (Dwarf_Die entry = depth < MAX_NESTING ? entry_first_child(parent) : NULL; entry;) {
        Dwarf_Half tag = entry_tag(entry);
        bool is_kept = tag == DW_TAG_subprogram && add_scope(unit, &unit->functions, entry, 0);
        if (may_hold_functions(unit, tag))
            find_functions(unit, entry, depth + 1);
        entry = move_on(unit, entry, is_kept);
    }
}

static const struct range *search_functions(struct unit *unit, uint64_t address)
{
    unit->functions.count = 0;
    find_functions(unit, unit->top, 0);
    ranges_sort(&unit->functions);
    return ranges_find(&unit->functions, address, true);
}

static void find_calls(struct unit *unit, range_list *calls, Dwarf_Die parent, uint32_t scope,
                       unsigned depth)
{
    for (Dwarf_Die entry = depth < MAX_NESTING ? entry_first_child(parent) : NULL; entry;) {
        Dwarf_Half tag = entry_tag(entry);
        uint32_t call = tag == DW_TAG_inlined_subroutine ? add_scope(unit, calls, entry, scope) : 0;
        if (call || tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
            tag == DW_TAG_catch_block)
            find_calls(unit, calls, entry, call ? call : scope, depth + 1);
        entry = move_on(unit, entry, call != 0);
    }
}

uint32_t unit_find_scope(struct unit *unit, uint64_t address)
{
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
        calls = unit->scopes.items[function].calls = NEW(range_list);
        find_calls(unit, calls, unit->scopes.items[function].entry, function, 0);
        ranges_sort(calls);
    }
    found = ranges_find(calls, address, true);
    return found ? found->owner : function;
}
