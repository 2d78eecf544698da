#include "dwarf_lines.h"

#include "stacktop/base/sorted.h"

struct line_program {
    uint16_t version;
    uint8_t instruction_size, line_range, first_special;
    int8_t line_base;
    const uint8_t *operand_counts; /* of the standard opcodes, from 1 */
    struct cursor code;
};

static bool parse_header(struct line_program *program, struct cursor in)
{
    uint64_t length = cursor_u32(&in);
    size_t offset_size = length == UINT32_MAX ? 8 : 4;
    in = cursor_split(&in, offset_size == 8 ? cursor_u64(&in) : length);
    program->version = cursor_u16(&in);
    cursor_take(&in, program->version >= 5 ? 2 : 0); /* the sizes of addresses and segments */
    struct cursor header = cursor_split(&in, cursor_uint(&in, offset_size));
    program->code = in;
    program->instruction_size = cursor_u8(&header);
    cursor_take(&header, program->version >= 4 ? 2 : 1); /* VLIW operations, and is_stmt */
    program->line_base = (int8_t)cursor_u8(&header);
    program->line_range = cursor_u8(&header);
    program->first_special = cursor_u8(&header);
    program->operand_counts = cursor_take(&header, program->first_special - UINT64_C(1));
    return !header.failed && program->line_range && program->version >= 2 && program->version <= 5;
}

static uint32_t sequence_start(const struct line_table *table)
{
    return table->starts.items[table->starts.count - 1];
}

static void add_row(struct line_table *table, struct line_row row)
{
    if (table->rows.count > sequence_start(table)) {
        struct line_row *last = &table->rows.items[table->rows.count - 1];
        if (last->address == row.address) /* the last row for an address describes it */
            *last = row;
        if (last->line == row.line && last->file == row.file)
            return;
    }
    ARRAY_PUSH(&table->rows, row);
}

static void run_extended(struct line_table *table, struct line_row *row, struct cursor operation)
{
    uint8_t opcode = cursor_u8(&operation);
    if (opcode == DW_LNE_set_address)
        row->address = cursor_uint(&operation, MIN(operation.left, 8));
    if (opcode != DW_LNE_end_sequence)
        return;
    if (table->rows.count > sequence_start(table)) {
        ranges_add(&table->sequences, table->rows.items[sequence_start(table)].address,
                   row->address, (uint32_t)table->starts.count - 1);
        ARRAY_PUSH(&table->starts, (uint32_t)table->rows.count);
    }
    *row = (struct line_row){.file = 1, .line = 1};
}

static bool run_program(struct line_table *table, const struct line_program *program)
{
    struct line_row row = {.file = 1, .line = 1};
    struct cursor in = program->code;
    ARRAY_PUSH(&table->starts, 0);
    while (in.left) {
        uint8_t opcode = cursor_u8(&in);
        if (opcode >= program->first_special) {
            uint8_t step = opcode - program->first_special;
            row.address += (uint64_t)(step / program->line_range) * program->instruction_size;
            row.line += (uint32_t)(program->line_base + step % program->line_range);
            add_row(table, row);
            continue;
        }
        switch (opcode) {
        case 0:
            run_extended(table, &row, cursor_split(&in, cursor_uleb(&in)));
            break;
        case DW_LNS_copy:
            add_row(table, row);
            break;
        case DW_LNS_advance_pc:
            row.address += cursor_uleb(&in) * program->instruction_size;
            break;
        case DW_LNS_const_add_pc:
            row.address += (uint64_t)((UINT8_MAX - program->first_special) / program->line_range) *
                           program->instruction_size;
            break;
        case DW_LNS_fixed_advance_pc:
            row.address += cursor_u16(&in);
            break;
        case DW_LNS_advance_line:
            row.line += (uint32_t)cursor_sleb(&in);
            break;
        case DW_LNS_set_file:
            row.file = (uint32_t)cursor_uleb(&in);
            break;
        default:
            for (unsigned i = 0; i < program->operand_counts[opcode - 1]; i++)
                cursor_uleb(&in);
        }
    }
    return !in.failed;
}

static void load_file_names(struct line_table *table, const struct dwarf_file *file, Dwarf_Die top)
{
    char **names;
    Dwarf_Signed count;
    if (dwarf_srcfiles(top, &names, &count, NULL) != DW_DLV_OK)
        return;
    if (table->version < 5) /* numbered from 1 */
        ARRAY_PUSH(&table->files, mem_strdup(""));
    for (Dwarf_Signed i = 0; i < count; i++) {
        ARRAY_PUSH(&table->files, mem_strdup(names[i]));
        dwarf_dealloc(file->debug, names[i], DW_DLA_STRING);
    }
    dwarf_dealloc(file->debug, names, DW_DLA_LIST);
}

bool line_table_decode(struct line_table *table, struct cursor in)
{
    struct line_program program;
    if (!parse_header(&program, in))
        return false;
    table->version = program.version;
    bool whole = run_program(table, &program);
    ranges_sort(&table->sequences);
    return whole;
}

bool line_table_load(struct line_table *table, const struct dwarf_file *file, Dwarf_Die top)
{
    Dwarf_Half form;
    struct cursor section = file->sections[SECTION_LINE];
    cursor_take(&section, entry_number(top, DW_AT_stmt_list, &form));
    bool whole = !form || line_table_decode(table, section);
    if (table->version)
        load_file_names(table, file, top);
    return whole;
}

void line_table_deinit(struct line_table *table)
{
    ARRAY_EACH (name, &table->files)
        free(*name);
    free(table->files.items);
    free(table->rows.items);
    free(table->starts.items);
    free(table->sequences.items);
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address)
{
    const struct range *sequence = ranges_find(&table->sequences, address, false);
    if (!sequence)
        return NULL;
    const uint32_t *starts = &table->starts.items[sequence->owner];
    const struct line_row *rows = &table->rows.items[starts[0]];
    size_t count = count_up_to(rows, starts[1] - starts[0], sizeof *rows, address);
    return count ? &rows[count - 1] : NULL;
}

const char *line_table_file(const struct line_table *table, uint32_t number)
{
    return number < table->files.count ? table->files.items[number] : "";
}
