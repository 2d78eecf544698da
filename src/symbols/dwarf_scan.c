#include "dwarf_scan.h"

enum { MAX_ABBREVIATIONS = 1 << 18, MAX_FIELDS = 255 };

/* The sizes of forms whose size depends on their value. */
enum { SIZE_LEB = -1, SIZE_TEXT = -2, SIZE_BLOCK = -3, SIZE_UNKNOWN = -4 };

struct field {
    Dwarf_Half name, form;
    int8_t size;
};

struct abbreviation {
    Dwarf_Half tag; /* 0 if the code is not defined */
    bool has_children, has_code;
    uint8_t field_count;
    int16_t size; /* of all fields, or negative if that varies */
    uint32_t first_field;
};

static int size_of_form(uint64_t form, const struct unit_bases *bases)
{
    // clang-format off
    switch (form) {
    case DW_FORM_flag_present: case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1: case DW_FORM_ref1: case DW_FORM_strx1: case DW_FORM_addrx1:
    case DW_FORM_flag:
        return 1;
    case DW_FORM_data2: case DW_FORM_ref2: case DW_FORM_strx2: case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3: case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4: case DW_FORM_ref4: case DW_FORM_strx4: case DW_FORM_addrx4:
    case DW_FORM_ref_sup4:
        return 4;
    case DW_FORM_data8: case DW_FORM_ref8: case DW_FORM_ref_sig8: case DW_FORM_ref_sup8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_addr:
        return bases->address_size;
    case DW_FORM_ref_addr:
        return bases->version == 2 ? bases->address_size : bases->offset_size;
    case DW_FORM_strp: case DW_FORM_line_strp: case DW_FORM_strp_sup: case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt: case DW_FORM_GNU_strp_alt:
        return bases->offset_size;
    case DW_FORM_udata: case DW_FORM_sdata: case DW_FORM_ref_udata: case DW_FORM_strx:
    case DW_FORM_addrx: case DW_FORM_loclistx: case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index: case DW_FORM_GNU_str_index:
        return SIZE_LEB;
    case DW_FORM_string:
        return SIZE_TEXT;
    case DW_FORM_block: case DW_FORM_block1: case DW_FORM_block2: case DW_FORM_block4:
    case DW_FORM_exprloc:
        return SIZE_BLOCK;
    default:
        return SIZE_UNKNOWN;
    }
    // clang-format on
}

/* Most numbers take one byte, and this is the innermost loop. */
static inline uint64_t read_leb(struct cursor *in)
{
    return in->left && *in->at < 0x80 ? cursor_u8(in) : cursor_uleb(in);
}

static bool load_abbreviation(struct unit_layout *layout, struct cursor *in,
                              const struct unit_bases *bases, struct abbreviation *entry)
{
    *entry = (struct abbreviation){.tag = (Dwarf_Half)read_leb(in)};
    entry->has_children = cursor_u8(in);
    entry->first_field = (uint32_t)layout->fields.count;
    for (; entry->field_count < MAX_FIELDS; entry->field_count++) {
        uint64_t name = read_leb(in), form = read_leb(in);
        if (!name)
            return !in->failed;
        if (form == DW_FORM_implicit_const)
            cursor_sleb(in);
        int size = size_of_form(form, bases);
        ARRAY_PUSH(&layout->fields, {(Dwarf_Half)name, (Dwarf_Half)form, (int8_t)size});
        entry->size = (int16_t)(entry->size < 0 || size < 0 ? -1 : entry->size + size);
        entry->has_code |= name == DW_AT_high_pc || name == DW_AT_ranges;
    }
    return false;
}

bool unit_layout_load(struct unit_layout *layout, const struct dwarf_file *file, uint64_t start,
                      uint64_t length, const struct unit_bases *bases)
{
    struct cursor header = file->sections[SECTION_INFO], in = file->sections[SECTION_ABBREV];
    layout->section = cursor_of(header.at, MIN(header.left, start + length));
    /* Past the unit's length and version, and in DWARF 5 its type and address size. */
    cursor_take(&header,
                start + (bases->offset_size == 8 ? 14 : 6) + (bases->version >= 5 ? 2 : 0));
    cursor_take(&in, cursor_uint(&header, bases->offset_size));
    for (uint64_t code; (code = read_leb(&in));) {
        if (code >= MAX_ABBREVIATIONS)
            return false;
        if (code >= layout->abbreviations.count)
            ARRAY_RESIZE(&layout->abbreviations, code + 1);
        if (!load_abbreviation(layout, &in, bases, &layout->abbreviations.items[code]))
            return false;
    }
    return true;
}

void unit_layout_deinit(struct unit_layout *layout)
{
    ARRAY_FREE(&layout->abbreviations);
    ARRAY_FREE(&layout->fields);
}

static void skip_field(struct cursor *in, const struct field *field)
{
    if (field->size >= 0) {
        cursor_take(in, (uint64_t)field->size);
    } else if (field->size == SIZE_LEB) {
        read_leb(in);
    } else if (field->size == SIZE_TEXT) {
        cursor_string(in);
    } else if (field->size == SIZE_BLOCK) {
        size_t prefix = field->form == DW_FORM_block1   ? 1
                        : field->form == DW_FORM_block2 ? 2
                        : field->form == DW_FORM_block4 ? 4
                                                        : 0;
        cursor_take(in, prefix ? cursor_uint(in, prefix) : read_leb(in));
    } else {
        cursor_take(in, UINT64_MAX);
    }
}

static struct code_attributes read_code(struct cursor *in, const struct field *fields, size_t count)
{
    struct code_attributes code = {0};
    for (const struct field *field = fields; field < fields + count; field++) {
        struct attribute *wanted = field->name == DW_AT_low_pc    ? &code.low
                                   : field->name == DW_AT_high_pc ? &code.high
                                   : field->name == DW_AT_ranges  ? &code.ranges
                                                                  : NULL;
        if (wanted && field->size == SIZE_LEB)
            *wanted = (struct attribute){read_leb(in), field->form};
        else if (wanted && field->size > 0 && field->size <= 8)
            *wanted = (struct attribute){cursor_uint(in, (size_t)field->size), field->form};
        else
            skip_field(in, field);
    }
    return code;
}

bool unit_scan(const struct unit_layout *layout, uint64_t offset, bool wants_calls,
               code_entry_visitor *visit, void *context)
{
    struct cursor in = layout->section;
    cursor_take(&in, offset);
    unsigned depth = 0, enclosing = 0;
    do {
        offset = layout->section.left - in.left;
        uint64_t code = read_leb(&in);
        if (!code) {
            depth -= depth > 0;
            continue;
        }
        if (code >= layout->abbreviations.count || !layout->abbreviations.items[code].tag)
            return false;
        const struct abbreviation *entry = &layout->abbreviations.items[code];
        enclosing = MIN(enclosing, depth - 1);
        if (entry->has_code && depth &&
            (entry->tag == DW_TAG_subprogram ||
             (wants_calls && entry->tag == DW_TAG_inlined_subroutine))) {
            struct code_entry found = {offset, depth, enclosing, entry->tag};
            found.code =
                read_code(&in, &layout->fields.items[entry->first_field], entry->field_count);
            visit(context, &found);
            enclosing = depth;
        } else if (entry->size >= 0) {
            cursor_take(&in, (uint64_t)entry->size);
        } else {
            for (size_t i = 0; i < entry->field_count; i++)
                skip_field(&in, &layout->fields.items[entry->first_field + i]);
        }
        depth += entry->has_children;
    } while (depth && in.left);
    return !in.failed;
}
