/* libunwind trusts its input: it asserts, indexes and divides by what a file says. So it never sees
 * a file, only a checked copy of one entry, the same for .eh_frame and .debug_frame. */
#include "arch.h"
#include "cfi.h"

enum {
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEF_CFA = 0x0c,
    CFA_NEGATE_RA_STATE = 0x2d,
};
enum { INDEX_SIZE = 8, MAX_REMEMBERED = 32 };

/* Operands: a digit is a size in bytes; u and s are LEB128 numbers; r is a register, i one that
 * may be beyond those that are followed; e is an expression. NULL if not allowed. */
static const char *instruction_operands(uint8_t opcode)
{
    static const char *const forms[0x30] = {
        [0x00] = "",   [0x05] = "iu", [0x06] = "i",  [0x07] = "i", [0x08] = "i",  [0x09] = "ir",
        [0x0c] = "ru", [0x0d] = "r",  [0x0e] = "u",  [0x0f] = "e", [0x10] = "ie", [0x11] = "is",
        [0x12] = "rs", [0x13] = "s",  [0x16] = "ie", [0x2d] = "",  [0x2e] = "u",  [0x2f] = "iu",
    };
    if (opcode >> 6) /* offset and restore hold their first operand */
        return opcode >> 6 == 2 ? "u" : "";
    return opcode < COUNT_OF(forms) ? forms[opcode] : NULL;
}

/* No division and no jumps. */
static const char *expression_operands(uint8_t opcode)
{
    static const char *const forms[0x30] = {
        [0x06] = "",  [0x08] = "1", [0x09] = "1", [0x0a] = "2", [0x0b] = "2", [0x0c] = "4",
        [0x0d] = "4", [0x10] = "u", [0x11] = "s", [0x12] = "",  [0x13] = "",  [0x1a] = "",
        [0x1c] = "",  [0x1e] = "",  [0x1f] = "",  [0x21] = "",  [0x22] = "",  [0x23] = "u",
        [0x24] = "",  [0x25] = "",  [0x26] = "",  [0x27] = "",  [0x29] = "",  [0x2a] = "",
        [0x2b] = "",  [0x2c] = "",  [0x2d] = "",  [0x2e] = "",
    };
    enum { LITERAL = 0x30, REGISTER = 0x50, BASED = 0x70 };
    if (opcode >= BASED)
        return opcode < BASED + REG_COUNT ? "s" : NULL;
    return opcode >= REGISTER ? NULL : opcode >= LITERAL ? "" : forms[opcode];
}

static bool check_expression(struct cursor code);

/* Clears `followed` if the instruction concerns a register that is not. */
static bool check_operands(struct cursor *code, const char *operands, bool *followed)
{
    for (; operands && *operands; operands++) {
        if (*operands == 'e' && !check_expression(cursor_split(code, cursor_uleb(code))))
            return false;
        if (*operands == 'r' && cursor_uleb(code) >= REG_COUNT)
            return false;
        if (*operands == 'i')
            *followed = cursor_uleb(code) < REG_COUNT;
        else if (*operands == 'u' || *operands == 's')
            cursor_uleb(code);
        else if (*operands <= '9')
            cursor_take(code, (size_t)(*operands - '0'));
    }
    return operands && !code->failed;
}

static bool check_expression(struct cursor code)
{
    bool unused;
    while (code.left)
        if (!check_operands(&code, expression_operands(cursor_u8(&code)), &unused))
            return false;
    return !code.failed;
}

/* How far an instruction moves on in the code, in units of the code alignment. */
static bool read_advance(struct cursor *code, uint8_t opcode, uint64_t *distance)
{
    bool sized = opcode >= CFA_ADVANCE_LOC1 && opcode <= CFA_ADVANCE_LOC4;
    *distance = sized ? cursor_uint(code, (size_t)1 << (opcode - CFA_ADVANCE_LOC1)) : opcode & 0x3f;
    return sized || opcode >> 6 == 1;
}

/* Copies those that are in force `offset` bytes into the function, without the advances. */
static bool copy_instructions(const struct cfi_entry *entry, struct cursor code, uint64_t offset,
                              struct buffer *out)
{
    /* A state that is remembered and restored leaves no trace, and so is cut out. */
    size_t remembered[MAX_REMEMBERED], depth = 0;
    for (uint64_t at = 0, distance; code.left && at <= offset;) {
        const uint8_t *start = code.at;
        uint8_t opcode = cursor_u8(&code);
        /* Signatures are masked off every return address, so their state is of no interest. */
        bool followed = opcode && opcode != CFA_NEGATE_RA_STATE &&
                        (opcode < 0x80 || (opcode & 0x3f) < REG_COUNT);
        if (read_advance(&code, opcode, &distance))
            at += distance * entry->code_alignment;
        else if (opcode == CFA_REMEMBER_STATE && depth < MAX_REMEMBERED)
            remembered[depth++] = out->size;
        else if (opcode == CFA_RESTORE_STATE && depth)
            out->size = remembered[--depth];
        else if (!check_operands(&code, instruction_operands(opcode), &followed))
            return false;
        else if (followed)
            buffer_add(out, start, (size_t)(code.at - start));
    }
    return !code.failed;
}

static void add_sleb(struct buffer *out, int8_t small)
{
    buffer_add_uint(out, (uint8_t)small & 0x7f, 1);
}

static void close_record(struct buffer *out, size_t start)
{
    buffer_pad(out, 8); /* zero is the instruction that does nothing */
    uint32_t length = (uint32_t)(out->size - start - 4);
    memcpy(out->bytes + start, &length, sizeof length);
}

bool cfi_normalise(const struct cfi_entry *entry, uint64_t offset, struct buffer *out)
{
    if (entry->return_column != REG_RETURN || entry->data_alignment < -64 ||
        entry->data_alignment > 63)
        return false;
    out->size = 0;
    buffer_add_uint(out, 0, INDEX_SIZE);

    buffer_add_uint(out, 0, 8); /* the length, and the id of a CIE */
    buffer_add_uint(out, 1, 2); /* the version, and no augmentation */
    buffer_add_uleb(out, 1);    /* the code alignment */
    add_sleb(out, (int8_t)entry->data_alignment);
    const uint8_t rest[] = {REG_RETURN, CFA_DEF_CFA, REG_SP, CALL_PUSHES};
    buffer_add(out, rest, sizeof rest);
    bool valid = copy_instructions(entry, entry->common, UINT64_MAX, out);
    close_record(out, INDEX_SIZE);

    uint32_t fde = (uint32_t)out->size;
    memcpy(out->bytes + 4, &fde, sizeof fde);
    buffer_add_uint(out, 0, 4);
    buffer_add_uint(out, fde + 4 - INDEX_SIZE, 4); /* back to the CIE */
    buffer_add_uint(out, 0, 8);                    /* it covers all code */
    buffer_add_uint(out, INT64_MAX, 8);
    valid = valid && copy_instructions(entry, entry->own, offset - entry->start, out);
    close_record(out, fde);
    buffer_add_uint(out, 0, 8); /* libunwind reads whole words */
    return valid;
}
