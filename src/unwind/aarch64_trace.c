/* Rules for code without unwind tables, as the vDSO and musl. The code is followed to a return
 * while noting what it does to the stack pointer, and whence it takes the registers it restores. */
#include "rule.h"

#ifdef __aarch64__

#include "stacktop/base/array.h"
#include "stacktop/base/map.h"

enum { MAX_INSTRUCTIONS = 4096, MAX_DEPTH = 1 << 17, RETURN = KEPT_COUNT, FOLLOWED };

/* A register holds what it held at the start, something unknown, or the word at a depth. */
enum { UNCHANGED = INT32_MAX, UNKNOWN = INT32_MIN };

/* Depths are in bytes above the stack pointer of the start. */
struct path {
    uint64_t address;
    int32_t depth;
    struct {
        int32_t holds;
        int32_t stored_at, stored; /* its last store on the way, and what it held then */
    } registers[FOLLOWED];
};

enum outcome { GOES_ON, BRANCHES, RETURNS, LOST };

static unsigned bits(uint32_t word, unsigned lowest, unsigned count)
{
    return word >> lowest & ((1U << count) - 1);
}

static int32_t signed_bits(uint32_t word, unsigned lowest, unsigned count)
{
    return (int32_t)(word << (32 - lowest - count)) >> (32 - count);
}

static bool is_register(size_t followed, unsigned reg)
{
    return reg == (followed == RETURN ? REG_RETURN : kept_registers[followed]);
}

static void set(struct path *path, unsigned reg, int32_t holds)
{
    for (size_t i = 0; i < FOLLOWED; i++)
        if (is_register(i, reg))
            path->registers[i].holds = holds;
}

static void transfer(struct path *path, bool loads, unsigned reg, int32_t depth)
{
    int32_t word = depth >= 0 && depth % 8 == 0 ? depth : UNKNOWN;
    for (size_t i = 0; depth != UNKNOWN && i < FOLLOWED; i++) {
        if (loads && path->registers[i].stored_at == depth)
            word = path->registers[i].stored;
        if (!loads && is_register(i, reg)) {
            path->registers[i].stored_at = depth;
            path->registers[i].stored = path->registers[i].holds;
        }
    }
    if (loads)
        set(path, reg, word);
}

/* Loads and stores of one register or of a pair. Any other form is taken to load. */
static void note_access(struct path *path, uint32_t word)
{
    enum { POST_INDEX = 1, WRITES_BACK = 1 };
    bool pair = bits(word, 27, 3) == 5, vector = bits(word, 26, 1), scaled = bits(word, 24, 1);
    bool single = bits(word, 27, 3) == 7 && (scaled || !bits(word, 21, 1));
    unsigned size = bits(word, 30, 2), base = bits(word, 5, 5);
    unsigned mode = pair ? bits(word, 23, 2) : single && !scaled ? bits(word, 10, 2) : 0;
    int32_t offset = pair     ? signed_bits(word, 15, 7) * (4 << (vector ? size : size / 2))
                     : scaled ? (int32_t)(bits(word, 10, 12) << size)
                              : signed_bits(word, 12, 9);
    bool whole_words = pair ? size == 2 : single && size == 3;
    int32_t depth = path->depth + (mode == POST_INDEX ? 0 : offset);
    bool on_stack = whole_words && base == REG_SP;
    bool loads = pair ? bits(word, 22, 1) : !single || bits(word, 22, 2);
    if (!vector)
        transfer(path, loads, bits(word, 0, 5), on_stack ? depth : UNKNOWN);
    if (!vector && pair)
        transfer(path, loads, bits(word, 10, 5), on_stack ? depth + 8 : UNKNOWN);
    if (mode & WRITES_BACK) {
        path->depth += base == REG_SP ? offset : 0;
        set(path, base, UNKNOWN);
    }
}

static enum outcome note_arithmetic(struct path *path, uint32_t word)
{
    if ((word & 0xbf8003ff) == 0x910003ff) { /* add or sub sp, sp, #n */
        int32_t amount = (int32_t)(bits(word, 10, 12) << 12 * bits(word, 22, 1));
        path->depth += bits(word, 30, 1) ? -amount : amount;
        return GOES_ON;
    }
    set(path, bits(word, 0, 5), UNKNOWN);
    /* In these forms register 31 is sp; in the others it discards the result. */
    bool adds = (word & 0x3f000000) == 0x11000000 || (word & 0x3fe00000) == 0x0b200000;
    bool masks = (word & 0x1f800000) == 0x12000000 && bits(word, 29, 2) != 3;
    return (adds || masks) && bits(word, 0, 5) == REG_SP ? LOST : GOES_ON;
}

static bool is_call(uint32_t word)
{
    const uint32_t code[CALL_BYTES / 4] = {0, word};
    uint64_t target;
    return arch_follows_call((const uint8_t *)code, 0, &target);
}

/* `distance` is that of a conditional branch, in instructions. */
static enum outcome note_control(struct path *path, uint32_t word, int32_t *distance)
{
    if (word == 0xd65f03c0 || (word & 0xfffffbff) == 0xd65f0bff) /* ret, retaa, retab */
        return RETURNS;
    if (is_call(word)) {
        set(path, REG_RETURN, UNKNOWN);
        return GOES_ON;
    }
    if (bits(word, 26, 6) == 0x05) { /* b */
        path->address += 4 * (uint64_t)signed_bits(word, 0, 26) - 4;
        return GOES_ON;
    }
    if (bits(word, 24, 8) == 0x54 || bits(word, 26, 5) == 0x0d) { /* b.cond, cbz, tbz */
        *distance = signed_bits(word, 5, bits(word, 25, 1) ? 14 : 19);
        return BRANCHES;
    }
    if (bits(word, 20, 12) == 0xd53) /* mrs */
        set(path, bits(word, 0, 5), UNKNOWN);
    return bits(word, 24, 8) == 0xd5 || word == 0xd4000001 ? GOES_ON : LOST; /* hints, svc */
}

static enum outcome advance(struct path *path, uint32_t word, int32_t *distance)
{
    path->address += 4;
    if (!bits(word, 25, 4) || abs(path->depth) > MAX_DEPTH) /* udf, as in padding */
        return LOST;
    if (bits(word, 25, 4) == 2) /* SVE, whose frames have a size that only the CPU knows */
        return LOST;
    if (bits(word, 26, 3) == 5)
        return note_control(path, word, distance);
    if ((word & 0x0a000000) != 0x08000000)
        return note_arithmetic(path, word);
    note_access(path, word);
    return GOES_ON;
}

static int16_t slot_of(const struct path *path, size_t followed)
{
    int32_t holds = path->registers[followed].holds;
    if (holds == UNCHANGED)
        return SLOT_UNCHANGED;
    return (int16_t)(holds == UNKNOWN || holds >= path->depth ? SLOT_LOST
                                                              : (holds - path->depth) / 8);
}

/* A path that ran on past a call that never returns, into the next function, comes to its end with
 * what that call left in the link register, and so is found out. */
static bool make_rule(const struct path *path, struct rule *rule)
{
    if (path->depth < 0 || path->depth % 16 || slot_of(path, RETURN) == SLOT_LOST)
        return false;
    *rule = rule_simple(REG_SP, path->depth, slot_of(path, RETURN));
    for (size_t i = 0; i < KEPT_COUNT; i++)
        rule->slots[i] = slot_of(path, i);
    return true;
}

bool arch_trace_to_return(code_reader *read, void *context, uint64_t address, bool after_call,
                          struct rule *rule)
{
    struct path path = {.address = address};
    for (size_t i = 0; i < FOLLOWED; i++) {
        path.registers[i].holds = i == RETURN && after_call ? UNKNOWN : UNCHANGED;
        path.registers[i].stored_at = UNKNOWN;
    }
    ARRAY(struct path) untaken = {0};
    struct map seen = {0};
    bool found = false;
    while (!found && seen.count < MAX_INSTRUCTIONS) {
        uint32_t word;
        int32_t distance = 0;
        enum outcome outcome = LOST;
        if (!map_get(&seen, path.address) && read(context, path.address, &word, sizeof word)) {
            map_put(&seen, path.address, 1);
            outcome = advance(&path, word, &distance);
        }
        if (outcome == BRANCHES) {
            ARRAY_PUSH(&untaken, path);
            untaken.items[untaken.count - 1].address += 4 * (uint64_t)distance - 4;
        } else if (outcome != GOES_ON) {
            found = outcome == RETURNS && make_rule(&path, rule);
            if (!untaken.count)
                break;
            path = untaken.items[--untaken.count];
        }
    }
    free(untaken.items);
    map_deinit(&seen);
    return found;
}

uint64_t arch_next_call(code_reader *read, void *context, uint64_t address)
{
    struct path path = {.address = address};
    uint32_t word = 0;
    int32_t distance;
    for (int i = 0; i < MAX_INSTRUCTIONS && !is_call(word); i++)
        if (!read(context, path.address, &word, sizeof word) ||
            advance(&path, word, &distance) >= RETURNS)
            return 0;
    return is_call(word) ? path.address : 0;
}

/* The link register may be left over from any call, so nothing could confirm it. */
bool arch_seems_frameless(code_reader *read, void *context, uint64_t address)
{
    (void)read, (void)context, (void)address;
    return false;
}

#endif
