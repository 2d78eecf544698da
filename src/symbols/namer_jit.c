/* Frames in JIT code. Processes of one name share a module in the profile, so that the workers of
 * a server have their functions in common.
 *
 * JIT code has neither lines nor a listing, so a function that has a name is one frame, however
 * often it is compiled. An address is kept only for as yet unnamed code, which a map may name. */
#include "namer_state.h"
#include "stacktop/base/text.h"

#define REVISIT_INTERVAL (500 * MILLISECOND)
enum { MAX_CACHED_FRAMES = 1 << 16 };

#define NODE_FLAGS "--perf-basic-prof --interpreted-frames-native-stack"
#define PYTHON_REMEDY "run Python 3.12 or later with -X perf, or with PYTHONPERFSUPPORT=1"

/* A new string. */
static char *remedy_for(const struct module_entry *entry)
{
    static const char *const remedies[][2] = {
        {"node", "run node with " NODE_FLAGS},
        {"deno", "run deno with --v8-flags=--perf-basic-prof"},
        {"chrom", "run it with --no-sandbox --js-flags=--perf-basic-prof"},
        {"python", PYTHON_REMEDY},
        {"dotnet", "run it with DOTNET_PerfMapEnabled=1"},
        {"ruby", "run ruby with --yjit-perf"},
        {"php", "run php with -d opcache.jit_debug=0x10"},
        {"beam", "run erl with +JPperf true"},
        {"julia", "run julia with ENABLE_JITPROFILING=1"},
        {"postgres", "set jit_profiling_support = on"},
        {"luajit", "build LuaJIT with -DLUAJIT_USE_PERFTOOLS"},
    };
    const char *runtime = entry->runtime ? entry->runtime : entry->process_name;
    if (text_starts_with(runtime, "java"))
        return mem_printf("run jcmd %d Compiler.perfmap (whole stacks need java "
                          "-XX:+PreserveFramePointer)",
                          entry->pid);
    for (size_t i = 0; i < COUNT_OF(remedies); i++)
        if (text_starts_with(runtime, remedies[i][0]))
            return mem_strdup(remedies[i][1]);
    return mem_printf("have its runtime write /tmp/perf-%d.map or a jitdump file", entry->pid);
}

uint32_t namer_jit_profile_module(struct namer *namer, const struct module_entry *entry)
{
    AUTO_FREE char *text = mem_printf("[%s JIT]", entry->process_name);
    uint32_t name = profile_string(namer->profile, text);
    uint32_t id = (uint32_t)map_get(&namer->jit_profile_modules, name);
    if (!id) {
        struct profile_module shown = {.name = name, .path = name, .kind = CODE_JIT};
        id = profile_add_module(namer->profile, &shown);
        map_put(&namer->jit_profile_modules, name, id);
    }
    return id;
}

/* V8 marks each compilation of a function with its tier, as in "JS:*name". */
static const char *without_tier(const char *name)
{
    static const char *const prefixes[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return name + strlen(prefixes[i]) + strspn(name + strlen(prefixes[i]), "~^+*'");
    return name;
}

/* 0 if the map does not know it. */
static uint32_t find_function(struct namer *namer, const struct named_module *module,
                              uint64_t address, uint32_t generation)
{
    struct profile *profile = namer->profile;
    AUTO_FREE char *found = jit_name(module->entry->jit, address, generation);
    if (!found)
        return 0;
    const char *rest = without_tier(found);
    AUTO_FREE char *name = mem_printf("%s%s", *rest == ' ' || !*rest ? "(anonymous)" : "", rest);
    namer->has_python_names |= text_starts_with(name, "py::");
    uint32_t allowed = profile_allowed_string(profile, ALLOWANCE_JIT_NAMES, name);
    return profile_function(profile, profile_text(profile, allowed), module->profile_module,
                            CODE_JIT, false);
}

static void explain(struct namer *namer, const struct named_module *module)
{
    if (module->entry->problem)
        return;
    const char *problem = jit_problem(module->entry->jit);
    AUTO_FREE char *remedy = remedy_for(module->entry);
    if (!problem)
        problem = module->jit_generations ? "some of its JIT code is not in its JIT map"
                                          : "its runtime does not name its JIT code";
    namer_set_problem(namer, module, problem, remedy);
}

/* 0 if the map does not know it. */
static uint32_t named_frame(struct namer *namer, const struct named_module *module,
                            const struct code_address *address)
{
    uint64_t key = map_pair(address->module, address->tag);
    uint32_t frame = (uint32_t)map_get(&namer->jit_frames, key);
    uint32_t function = frame ? 0 : find_function(namer, module, address->offset, address->tag);
    if (!function)
        return frame;
    if (namer->jit_frames.count >= MAX_CACHED_FRAMES)
        map_clear(&namer->jit_frames);
    frame = profile_named_frame(namer->profile, function);
    map_put(&namer->jit_frames, key, frame);
    return frame;
}

/* It has no address, since a made-up one would give away the others in an export. */
static uint32_t shared_frame(struct namer *namer, const struct named_module *module)
{
    struct profile *profile = namer->profile;
    const char *name = profile_text(profile, profile->modules.items[module->profile_module].name);
    size_t known = profile->frames.count;
    uint32_t frame = profile_named_frame(
        profile, profile_function(profile, name, module->profile_module, CODE_JIT, true));
    if (frame >= known)
        explain(namer, module);
    return frame;
}

/* The module's id is the tag, since the processes that share a name do not share addresses. */
static uint32_t unnamed_frame(struct namer *namer, struct named_module *module,
                              const struct code_address *address)
{
    struct profile *profile = namer->profile;
    if (!profile_allows(profile, ALLOWANCE_JIT_ADDRESSES))
        return shared_frame(namer, module);
    size_t known = profile->frames.count;
    uint32_t frame =
        profile_frame(profile, module->profile_module, address->offset, address->module);
    if (frame < known)
        return frame;
    profile_charge(profile, ALLOWANCE_JIT_ADDRESSES, PROFILE_FRAME_COST);
    uint32_t function = find_function(namer, module, address->offset, 0);
    profile_name_frame(profile, frame, function ? function : profile->frames.items[frame].function);
    if (function)
        return frame;
    if (!module->frames.count) {
        ARRAY_PUSH(&namer->jit_waiting, address->module);
        explain(namer, module);
    }
    ARRAY_PUSH(&module->frames, frame);
    return frame;
}

uint32_t namer_jit_frame(struct namer *namer, struct named_module *module,
                         const struct code_address *address)
{
    uint32_t frame = address->tag ? named_frame(namer, module, address) : 0;
    return frame ? frame : unnamed_frame(namer, module, address);
}

static void revisit(struct namer *namer, struct named_module *module, bool wait)
{
    struct profile *profile = namer->profile;
    uint32_t generations = jit_refresh(module->entry->jit, wait);
    if (generations <= module->jit_generations)
        return;
    module->jit_generations = generations;
    size_t left = 0;
    ARRAY_EACH (frame, &module->frames) {
        uint32_t function = find_function(namer, module, profile->frames.items[*frame].offset, 0);
        if (function)
            profile_name_frame(profile, *frame, function);
        else
            module->frames.items[left++] = *frame;
    }
    module->frames.count = left;
    if (!left)
        namer_set_problem(namer, module, "", "");
}

/* Even with its flag, Python runs without names for a moment as it starts. */
static void suggest_python_flag(struct namer *namer, bool finishing)
{
    if (!namer->python_seen_at || (!finishing && clock_now() < namer->python_seen_at + SECOND))
        return;
    namer->python_seen_at = 0;
    if (!namer->has_python_names)
        profile_add_note(namer->profile,
                         "Python's own functions are not shown, only its interpreter's.",
                         "To see them, " PYTHON_REMEDY ".");
}

void namer_revisit_jit(struct namer *namer, bool finishing)
{
    suggest_python_flag(namer, finishing);
    if (!namer->jit_waiting.count ||
        (!finishing && clock_now() < namer->jit_checked_at + REVISIT_INTERVAL))
        return;
    namer->jit_checked_at = clock_now();
    size_t left = 0;
    ARRAY_EACH (id, &namer->jit_waiting) {
        struct named_module *module = namer->by_id.items[*id];
        bool last_chance = module->entry->retired;
        revisit(namer, module, finishing || last_chance);
        if (last_chance && module->frames.count) {
            explain(namer, module);
            ARRAY_FREE(&module->frames);
        }
        if (module->frames.count)
            namer->jit_waiting.items[left++] = *id;
    }
    namer->jit_waiting.count = left;
    /* Of the processes that share a module, the newest is the likeliest to be there still. */
    for (size_t i = left - MIN(left, 64); i < left; i++)
        explain(namer, namer->by_id.items[namer->jit_waiting.items[i]]);
}

bool namer_awaits_jit_map(const struct namer *namer)
{
    return namer->jit_waiting.count;
}

void namer_notice_interpreter(struct namer *namer, const char *name)
{
    if (!namer->python_seen_at && strcmp(name, "_PyEval_EvalFrameDefault") == 0)
        namer->python_seen_at = clock_now();
}
