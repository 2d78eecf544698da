/* Bounds the frames and strings that a target can go on making. Their ids are held by queries,
 * recordings and the namer, so unlike samples they cannot be taken back: new ones are refused. */
#include "index.h"

/* A ceiling that is too small for many samples is still no reason to go without names. */
#define LEAST_CEILING ((size_t)16 << 20)

static const struct {
    unsigned eighths; /* of the ceiling */
    const char *note;
} allowances[ALLOWANCE_COUNT] = {
    [ALLOWANCE_THREADS] = {1, "Too many thread names: new ones are shown as " PROFILE_FOLDED "."},
    [ALLOWANCE_PROCESSES] =
        {1, "Too many process and cgroup names: new ones are shown as " PROFILE_FOLDED "."},
    [ALLOWANCE_JIT_NAMES] = {4,
                             "Too many JIT functions: new ones are shown as " PROFILE_FOLDED "."},
    [ALLOWANCE_JIT_ADDRESSES] =
        {4, "Too much unnamed JIT code: a map that comes later will not name all of its samples."},
    [ALLOWANCE_FILES] = {32, "Too much code has been sampled: each new file is shown as one row."},
};

bool profile_allows(struct profile *profile, enum allowance kind)
{
    size_t limit = MAX(profile->ceiling, LEAST_CEILING) / 8 * allowances[kind].eighths;
    if (!profile->ceiling || profile->index->charged[kind] < limit)
        return true;
    profile_add_note(profile, allowances[kind].note, "A larger --memory makes room for more.");
    return false;
}

void profile_charge(struct profile *profile, enum allowance kind, size_t bytes)
{
    profile->index->charged[kind] += bytes;
}

uint32_t profile_allowed_string(struct profile *profile, enum allowance kind, const char *text)
{
    uint32_t id = find_string(profile, text);
    if (id || !*text)
        return id;
    if (!profile_allows(profile, kind))
        return profile_string(profile, PROFILE_FOLDED);
    size_t known = profile->strings.count;
    id = profile_string(profile, text);
    if (id >= known)
        profile_charge(profile, kind, PROFILE_NAME_COST + strlen(profile_text(profile, id)));
    return id;
}
