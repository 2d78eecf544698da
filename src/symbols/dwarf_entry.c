/* Range lists are decoded here because the older libdwarf cannot follow them in split units. */
#include "dwarf_entry.h"

#include "stacktop/base/sorted.h"

enum { MAX_OVERLAPS = 1 << 16 };

Dwarf_Die entry_at(const struct dwarf_file *file, uint64_t offset)
{
    Dwarf_Die entry;
    return dwarf_offdie_b(file->debug, offset, true, &entry, NULL) == DW_DLV_OK ? entry : NULL;
}

static bool is_address_index(Dwarf_Half form)
{
    return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

static bool is_offset(Dwarf_Half form)
{
    return form == DW_FORM_sec_offset || form == DW_FORM_GNU_ref_alt || form == DW_FORM_ref_sup4 ||
           form == DW_FORM_ref_sup8 || (form >= DW_FORM_ref_addr && form <= DW_FORM_ref_udata);
}

uint64_t entry_number(Dwarf_Die entry, Dwarf_Half name, Dwarf_Half *form)
{
    Dwarf_Attribute attribute;
    Dwarf_Unsigned value = 0;
    Dwarf_Half found = 0;
    if (dwarf_attr(entry, name, &attribute, NULL) == DW_DLV_OK) {
        dwarf_whatform(attribute, &found, NULL);
        if (found == DW_FORM_addr)
            dwarf_formaddr(attribute, &value, NULL);
        else if (is_address_index(found))
            dwarf_get_debug_addr_index(attribute, &value, NULL);
        else if (is_offset(found))
            dwarf_global_formref(attribute, &value, NULL);
        else if (found == DW_FORM_implicit_const || found == DW_FORM_sdata)
            dwarf_formsdata(attribute, (Dwarf_Signed *)&value, NULL);
        else
            dwarf_formudata(attribute, &value, NULL);
        dwarf_dealloc_attribute(attribute);
    }
    if (form)
        *form = found;
    return value;
}

const char *entry_text(Dwarf_Die entry, Dwarf_Half name)
{
    char *text;
    return dwarf_die_text(entry, name, &text, NULL) == DW_DLV_OK ? text : NULL;
}

static uint64_t read_at(struct cursor section, uint64_t offset, size_t size)
{
    cursor_take(&section, offset);
    return cursor_uint(&section, size);
}

static uint64_t indexed_address(const struct unit_bases *bases, uint64_t index)
{
    return read_at(bases->addresses, index * bases->address_size, bases->address_size);
}

static uint64_t address_of(const struct unit_bases *bases, struct attribute attribute)
{
    return is_address_index(attribute.form) ? indexed_address(bases, attribute.value)
                                            : attribute.value;
}

struct code_attributes entry_code(Dwarf_Die entry)
{
    struct code_attributes code = {0};
    code.low.value = entry_number(entry, DW_AT_low_pc, &code.low.form);
    code.high.value = entry_number(entry, DW_AT_high_pc, &code.high.form);
    if (!code.high.form)
        code.ranges.value = entry_number(entry, DW_AT_ranges, &code.ranges.form);
    return code;
}

struct unit_bases unit_bases_of(const struct dwarf_file *file, Dwarf_Die top,
                                const struct code_attributes *code)
{
    struct unit_bases bases = {.addresses = file->sections[SECTION_ADDR]};
    dwarf_get_version_of_die(top, &bases.version, &bases.offset_size);
    dwarf_get_die_address_size(top, &bases.address_size, NULL);
    bases.address_size = bases.address_size == 4 ? 4 : 8;
    bases.offset_size = bases.offset_size == 8 ? 8 : 4;
    bool modern = bases.version >= 5;
    if (bases.addresses.left)
        cursor_take(&bases.addresses,
                    entry_number(top, modern ? DW_AT_addr_base : DW_AT_GNU_addr_base, NULL));
    bases.lists = file->sections[modern ? SECTION_RNGLISTS : SECTION_RANGES];
    if (modern && bases.lists.left)
        bases.list_table = entry_number(top, DW_AT_rnglists_base, NULL);
    bases.low = address_of(&bases, code->low);
    return bases;
}

void ranges_add(range_list *ranges, uint64_t low, uint64_t high, uint32_t owner)
{
    /* Linkers move discarded code to 0, to 1, or to the very top. */
    if (low > 1 && low < high)
        ARRAY_PUSH(ranges, {low, high, high, owner});
}

static void add_old_list(range_list *ranges, const struct unit_bases *bases, struct cursor in,
                         uint32_t owner)
{
    uint64_t base = bases->low, new_base = UINT64_MAX >> (64 - 8 * bases->address_size);
    for (;;) {
        uint64_t low = cursor_uint(&in, bases->address_size);
        uint64_t high = cursor_uint(&in, bases->address_size);
        if (!low && !high)
            return;
        if (low == new_base)
            base = high;
        else
            ranges_add(ranges, base + low, base + high, owner);
    }
}

static void add_list(range_list *ranges, const struct unit_bases *bases, struct cursor in,
                     uint32_t owner)
{
    uint64_t base = bases->low;
    for (unsigned kind; (kind = cursor_u8(&in)) && kind <= DW_RLE_start_length;) {
        uint64_t first = kind <= DW_RLE_startx_length ? indexed_address(bases, cursor_uleb(&in))
                         : kind == DW_RLE_offset_pair ? base + cursor_uleb(&in)
                                                      : cursor_uint(&in, bases->address_size);
        if (kind == DW_RLE_base_addressx || kind == DW_RLE_base_address)
            base = first;
        else if (kind == DW_RLE_startx_endx)
            ranges_add(ranges, first, indexed_address(bases, cursor_uleb(&in)), owner);
        else if (kind == DW_RLE_start_end)
            ranges_add(ranges, first, cursor_uint(&in, bases->address_size), owner);
        else
            ranges_add(ranges, first,
                       (kind == DW_RLE_offset_pair ? base : first) + cursor_uleb(&in), owner);
    }
}

bool ranges_add_code(range_list *ranges, const struct unit_bases *bases,
                     const struct code_attributes *code, uint32_t owner)
{
    size_t before = ranges->count;
    if (code->high.form) {
        uint64_t low = address_of(bases, code->low), high = address_of(bases, code->high);
        bool is_length = code->high.form != DW_FORM_addr && !is_address_index(code->high.form);
        ranges_add(ranges, low, is_length ? low + high : high, owner);
        return ranges->count > before;
    }
    uint64_t offset = code->ranges.value;
    if (code->ranges.form == DW_FORM_rnglistx)
        offset = bases->list_table + read_at(bases->lists,
                                             bases->list_table + offset * bases->offset_size,
                                             bases->offset_size);
    struct cursor list = bases->lists;
    cursor_take(&list, offset);
    if (code->ranges.form)
        (bases->version >= 5 ? add_list : add_old_list)(ranges, bases, list, owner);
    return ranges->count > before;
}

void ranges_sort(range_list *ranges)
{
    ARRAY_SORT(ranges, compare_addresses);
    uint64_t reach = 0;
    ARRAY_EACH (range, ranges)
        range->reach = reach = MAX(reach, range->high);
}

const struct range *ranges_find(const range_list *ranges, uint64_t address, bool highest)
{
    const struct range *best = NULL;
    size_t count = COUNT_UP_TO(ranges, address);
    for (size_t back = 1; back <= MIN(count, MAX_OVERLAPS); back++) {
        const struct range *range = &ranges->items[count - back];
        if (range->reach <= address)
            break;
        if (address < range->high && (!best || (range->owner > best->owner) == highest))
            best = range;
    }
    return best;
}
