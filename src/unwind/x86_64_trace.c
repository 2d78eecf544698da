/* Rules for compiled code that has neither unwind tables nor frame pointers, as musl. The code is
 * followed to a return while adding up what it does to the stack pointer. */
#include "rule.h"

#ifdef __x86_64__

#include "stacktop/base/array.h"
#include "stacktop/base/map.h"

enum { MAX_LENGTH = 15, MAX_INSTRUCTIONS = 4096, ENCODED_RSP = 4 };

struct instruction {
    unsigned opcode; /* plus 0x100 after 0f, and 0x200 in the further maps */
    unsigned rex, modrm;
    bool has_modrm;
    int64_t immediate;
    size_t length;
};

/* What follows each opcode. m: ModRM; b, w: 1 or 2 bytes; z: 2 or 4; v: 2, 4 or 8; q: 8; B, Z:
 * ModRM and then b or z; p: it is a prefix; x: invalid or not followed; a dot: nothing. */
static const char operands[] = "mmmmbzxxmmmmbzxx"
                               "mmmmbzxxmmmmbzxx"
                               "mmmmbzpxmmmmbzpx"
                               "mmmmbzpxmmmmbzpx"
                               "pppppppppppppppp"
                               "................"
                               "xxxmppppzZbBxxxx"
                               "bbbbbbbbbbbbbbbb"
                               "BZxBmmmmmmmmmmmx"
                               "..........x.xx.."
                               "qqqq....bz......"
                               "bbbbbbbbvvvvvvvv"
                               "BBx.xxBZxxxxxxxx"
                               "mmmmxxx.mmmmmmmm"
                               "bbbbxxxxzzxbxxxx"
                               "pxppx.mm..xx..mm"
                               "mmxxx.xxxxxxxmxx"
                               "mmmmmmmmmmmmmmmm"
                               "xxxxxxxxmmmmmmmm"
                               "x.xxxxxxmxBxxxxx"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "BBBBmmm.xxxxmmmm"
                               "zzzzzzzzzzzzzzzz"
                               "mmmmmmmmmmmmmmmm"
                               "xx.mBmxxxxxmBmmm"
                               "mmmmmmmmmxBmmmmm"
                               "mmBmBBBm........"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmx";

static void read_modrm(struct cursor *code, struct instruction *instruction)
{
    instruction->has_modrm = true;
    instruction->modrm = cursor_u8(code);
    unsigned mode = instruction->modrm >> 6, base = instruction->modrm & 7;
    if (mode != 3 && base == 4)
        base = cursor_u8(code) & 7;
    cursor_take(code, mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

static bool decode(const uint8_t bytes[MAX_LENGTH], struct instruction *instruction)
{
    struct cursor code = cursor_of(bytes, MAX_LENGTH);
    bool narrow = false;
    unsigned opcode;
    *instruction = (struct instruction){0};
    while (operands[opcode = cursor_u8(&code)] == 'p') {
        narrow |= opcode == 0x66;
        instruction->rex = opcode >> 4 == 4 ? opcode : 0;
    }
    opcode = opcode == 0x0f ? 0x100U + cursor_u8(&code) : opcode;
    char form = operands[opcode];
    instruction->opcode = opcode == 0x138 || opcode == 0x13a ? 0x200U + cursor_u8(&code) : opcode;
    if (strchr("mBZ", form))
        read_modrm(&code, instruction);
    if ((opcode | 1) == 0xf7 && (instruction->modrm >> 3 & 7) < 2) /* test has an immediate */
        form = opcode & 1 ? 'z' : 'b';
    if (strchr("bB", form))
        instruction->immediate = (int8_t)cursor_u8(&code); // NOLINT(bugprone-signed-char-misuse)
    else if (form == 'q' || (form == 'v' && (instruction->rex & 8)))
        cursor_take(&code, 8);
    else if (strchr("zZv", form))
        instruction->immediate =
            (int32_t)cursor_uint(&code, narrow && !(instruction->rex & 8) ? 2 : 4);
    instruction->length = MAX_LENGTH - code.left;
    return form != 'x' && !code.failed;
}

/* One way through the code. Depths are in bytes above the stack pointer at the start. */
struct path {
    uint64_t address;
    int32_t depth;
    int32_t popped_at[KEPT_COUNT];
    uint8_t pushed, popped; /* by index of the kept register */
    bool has_call;
    int32_t call_depth;
};

enum outcome { GOES_ON, BRANCHES, RETURNS, LOST };

static void note_stack_operation(struct path *path, const struct instruction *instruction)
{
    static const uint8_t encodings[KEPT_COUNT] = {5, 3, 12, 13, 14, 15};
    unsigned reg = (instruction->opcode & 7) | (instruction->rex & 1) << 3;
    bool is_pop = instruction->opcode & 8;
    for (size_t i = 0; i < KEPT_COUNT; i++) {
        if (encodings[i] != reg)
            continue;
        path->popped_at[i] = path->depth;
        path->popped |= is_pop << i;
        path->pushed |= (!is_pop && !(path->popped >> i & 1)) << i;
    }
    path->depth += is_pop ? 8 : -8;
}

static enum outcome note_modrm(struct path *path, const struct instruction *instruction)
{
    unsigned opcode = instruction->opcode, reg = instruction->modrm >> 3 & 7;
    bool rm_is_rsp =
        (instruction->modrm & 0xc7) == (0xc0 | ENCODED_RSP) && (instruction->rex & 9) == 8;
    bool reg_is_rsp = reg == ENCODED_RSP && (instruction->rex & 12) == 8;
    if (opcode == 0xff && reg >= 3) {
        path->depth -= 8;
        return reg == 6 ? GOES_ON : LOST; /* a push, or an indirect jump */
    }
    if ((opcode | 2) == 0x83 && rm_is_rsp && (reg == 0 || reg == 5)) {
        path->depth += (int32_t)((reg ? -1 : 1) * (instruction->immediate % (1 << 18)));
        return GOES_ON;
    }
    bool writes_rsp = opcode == 0x8b || opcode == 0x8d ? reg_is_rsp : opcode < 0x100 && rm_is_rsp;
    return writes_rsp ? LOST : GOES_ON;
}

static enum outcome advance(struct path *path, const struct instruction *instruction)
{
    unsigned opcode = instruction->opcode;
    path->address += instruction->length;
    if (opcode == 0xc3)
        return RETURNS;
    if (opcode == 0xe8 || (opcode == 0xff && (instruction->modrm >> 3 & 7) == 2)) {
        bool aligned = !path->has_call || (path->depth - path->call_depth) % 16 == 0;
        path->has_call = true;
        path->call_depth = path->depth;
        return aligned ? GOES_ON : LOST;
    }
    if (opcode >> 4 == 7 || opcode >> 4 == 0x18 || opcode >> 2 == 0xe0 >> 2)
        return BRANCHES;
    if (opcode == 0xe9 || opcode == 0xeb)
        path->address += (uint64_t)instruction->immediate;
    else if (opcode >> 4 == 5)
        note_stack_operation(path, instruction);
    else if ((opcode | 2) == 0x6a)
        path->depth -= 8;
    return instruction->has_modrm ? note_modrm(path, instruction) : GOES_ON;
}

/* The stack is 16-byte aligned at every call. A path that ran on past a call that never returns,
 * into the next function, is 8 bytes off, and so is found out. */
static bool make_rule(const struct path *path, struct rule *rule)
{
    int32_t frame = path->depth + 8;
    if (frame < 8 || frame > 1 << 17 || (path->has_call && (frame - path->call_depth) % 16))
        return false;
    *rule = rule_simple(REG_SP, frame, -1);
    for (size_t i = 0; i < KEPT_COUNT; i++)
        if ((path->popped & ~path->pushed) >> i & 1)
            rule->slots[i] = (int16_t)((path->popped_at[i] - frame) / 8);
    return true;
}

bool arch_trace_to_return(code_reader *read, void *context, uint64_t address, bool after_call,
                          struct rule *rule)
{
    ARRAY(struct path) waiting = {0};
    struct map seen = {0};
    bool found = false;
    ARRAY_PUSH(&waiting, {.address = address, .has_call = after_call});
    while (!found && waiting.count && seen.count < MAX_INSTRUCTIONS) {
        struct path path = waiting.items[--waiting.count];
        uint8_t bytes[MAX_LENGTH];
        struct instruction instruction;
        if (map_get(&seen, path.address) || !read(context, path.address, bytes, sizeof bytes) ||
            !decode(bytes, &instruction))
            continue;
        map_put(&seen, path.address, 1);
        enum outcome outcome = advance(&path, &instruction);
        found = outcome == RETURNS && make_rule(&path, rule);
        if (outcome == BRANCHES) {
            ARRAY_PUSH(&waiting, path);
            waiting.items[waiting.count - 1].address += (uint64_t)instruction.immediate;
        }
        if (outcome == GOES_ON || outcome == BRANCHES)
            ARRAY_PUSH(&waiting, path);
    }
    free(waiting.items);
    map_deinit(&seen);
    return found;
}

uint64_t arch_next_call(code_reader *read, void *context, uint64_t address)
{
    struct path path = {.address = address};
    for (int i = 0; i < MAX_INSTRUCTIONS && !path.has_call; i++) {
        uint8_t bytes[MAX_LENGTH];
        struct instruction next;
        if (!read(context, path.address, bytes, sizeof bytes) || !decode(bytes, &next) ||
            advance(&path, &next) >= RETURNS)
            return 0;
    }
    return path.has_call ? path.address : 0;
}

bool arch_seems_frameless(code_reader *read, void *context, uint64_t address)
{
    enum { LOOKED_AT = 48, PUSH_RBP = 0x55, RET = 0xc3, RET_AND_POP = 0xc2 };
    struct path path = {.address = address};
    for (int i = 0; i < LOOKED_AT && !path.has_call; i++) {
        uint8_t bytes[MAX_LENGTH];
        struct instruction next;
        if (!read(context, path.address, bytes, sizeof bytes))
            return false;
        bool known = decode(bytes, &next);
        if (next.opcode == RET || next.opcode == RET_AND_POP ||
            (next.opcode == PUSH_RBP && !(next.rex & 1)) ||
            (next.opcode == 0xff && (next.modrm >> 3 & 7) == 4)) /* an indirect jump */
            return path.depth == 0;
        if (!known || advance(&path, &next) == LOST)
            return false;
    }
    return false;
}

#endif
