/* A function's instructions and source. */
#include "answers.h"
#include "stacktop/base/file.h"
#include "stacktop/base/sorted.h"
#include "stacktop/base/text.h"

#include <sys/stat.h>

enum {
    MAX_CODE = 1 << 20,
    MAX_SOURCE = 64 << 20,
    MAX_LINES = 100000,
    MAX_LINE_LENGTH = 500,
    CONTEXT_LINES = 2,
    TAB_WIDTH = 8,
};

struct draft {
    struct object *object;
    ARRAY(struct function_place) parts; /* the function, and its cold parts and clones */
    struct buffer instructions;
    uint32_t instruction_count, first_line, last_line;
    char *file;
};

static void find_parts(struct draft *draft, struct cursor addresses)
{
    uint64_t total = 0;
    while (addresses.left) {
        uint64_t address = cursor_u64(&addresses);
        uint32_t tag = cursor_u32(&addresses);
        bool known = total >= MAX_CODE;
        ARRAY_EACH (part, &draft->parts)
            known |= address - part->start < part->size;
        if (known)
            continue;
        struct function_place part = object_function_at(draft->object, address, tag);
        struct function_place to_end = object_function_at(draft->object, address, 0);
        free(part.name);
        free(to_end.name);
        total += part.size = MIN(to_end.start + to_end.size - part.start, MAX_CODE - total);
        ARRAY_PUSH(&draft->parts, {part.start, part.size});
    }
    ARRAY_SORT(&draft->parts, compare_addresses);
}

static uint32_t line_at(struct draft *draft, uint64_t address)
{
    struct position positions[MAX_POSITIONS];
    if (!object_positions_at(draft->object, address, positions) || !positions[0].line)
        return 0;
    if (!draft->file)
        draft->file = mem_strdup(positions[0].file);
    if (strcmp(draft->file, positions[0].file) != 0)
        return 0;
    uint32_t line = positions[0].line;
    draft->first_line = draft->first_line ? MIN(draft->first_line, line) : line;
    draft->last_line = MAX(draft->last_line, line);
    return line;
}

static void add_instruction(void *context, const struct instruction *instruction)
{
    struct draft *draft = context;
    struct buffer *out = &draft->instructions;
    buffer_add_uint(out, instruction->address, 8);
    buffer_add_uint(out, instruction->size, 4);
    buffer_add_uint(out, line_at(draft, instruction->address), 4);
    buffer_add_text(out, instruction->text);
    if (instruction->target) {
        struct function_place callee = object_function_at(draft->object, instruction->target, 0);
        if (callee.name && callee.start == instruction->target)
            buffer_printf(out, " <%.200s>", callee.name);
        free(callee.name);
    }
    buffer_add_uint(out, 0, 1);
    draft->instruction_count++;
}

static const char *add_code(struct draft *draft, const struct disassembler *disassembler)
{
    const struct elf_file *elf = &draft->object->elf;
    const char *problem = draft->parts.count ? NULL : "none of its code has been sampled";
    ARRAY_EACH (part, &draft->parts) {
        AUTO_FREE uint8_t *code = mem_resize(NULL, part->size, 1);
        if (!elf_read(elf, part->start, code, part->size))
            problem = "its code cannot be read";
        else if (!disassemble(disassembler, elf->machine, part->start, cursor_of(code, part->size),
                              add_instruction, draft))
            problem = disassembler
                          ? "its architecture cannot be disassembled"
                          : "disassembly needs the capstone library, which is not installed";
        for (uint64_t at = 0; problem && at < part->size; at++) /* the source is still of use */
            line_at(draft, part->start + at);
    }
    return problem;
}

static void add_source_line(struct buffer *out, const char *line)
{
    size_t length = strlen(line), column = 0;
    length -= length && line[length - 1] == '\r';
    for (size_t i = 0; i < MIN(length, MAX_LINE_LENGTH); i++) {
        if (line[i] == '\t') {
            buffer_printf(out, "%*s", (int)(TAB_WIDTH - column % TAB_WIDTH), "");
            column = 0;
        } else {
            buffer_add(out, &line[i], 1);
            column += (line[i] & 0xc0) != 0x80;
        }
    }
    buffer_add_uint(out, 0, 1);
}

static bool add_source(const struct draft *draft, uint32_t first, struct buffer *out)
{
    const struct file_source *source = draft->object->source;
    AUTO_CLOSE int fd = source->open_path(source->context, draft->file);
    AUTO_BUFFER struct buffer text = {0};
    struct stat status;
    if (fd < 0 || fstat(fd, &status) || status.st_size > MAX_SOURCE ||
        !file_read_at(fd, buffer_extend(&text, (size_t)status.st_size), (size_t)status.st_size, 0))
        return false;
    char *rest = buffer_text(&text);
    if (text_starts_with(rest, "\xef\xbb\xbf"))
        rest += 3;
    uint64_t last = MIN((uint64_t)draft->last_line + CONTEXT_LINES, (uint64_t)first + MAX_LINES);
    for (uint64_t number = 1; rest && *rest && number <= last; number++) {
        const char *line = strsep(&rest, "\n");
        if (number >= first)
            add_source_line(out, line);
    }
    return out->size > 0;
}

void answer_listing(struct object *object, const struct disassembler *disassembler,
                    struct cursor addresses, struct buffer *answer)
{
    struct draft draft = {.object = object};
    AUTO_BUFFER struct buffer lines = {0};
    find_parts(&draft, addresses);
    const char *problem = add_code(&draft, disassembler);
    uint32_t first = MAX(draft.first_line, CONTEXT_LINES + 1) - CONTEXT_LINES;
    AUTO_FREE char *no_source = NULL;
    if (!draft.file)
        no_source = mem_strdup("no source: there is no debug data for this code");
    else if (!add_source(&draft, first, &lines))
        no_source = mem_printf(
            "%s is not here, is over 64 MiB, or the process's owner may not read it", draft.file);

    message_start_answer(answer, problem ? problem : no_source, NULL, false);
    buffer_add_uint(answer, draft.instruction_count, 4);
    buffer_add(answer, draft.instructions.bytes, draft.instructions.size);
    message_add_text(answer, draft.file);
    buffer_add_uint(answer, first, 4);
    buffer_add(answer, lines.bytes, lines.size);
    buffer_deinit(&draft.instructions);
    free(draft.parts.items);
    free(draft.file);
}
