/* The namer's modules, and what is wanted of each of their frames. */
#include "namer_state.h"
#include "stacktop/base/text.h"

#include <ctype.h>

struct namer *namer_create(struct modules *modules, struct profile *profile)
{
    struct namer *namer = NEW(struct namer);
    namer->modules = modules;
    namer->profile = profile;
    namer->lanes = lanes_create();
    namer->may_download = namer_may_download();
    return namer;
}

void namer_destroy(struct namer *namer)
{
    if (!namer)
        return;
    lanes_destroy(namer->lanes);
    ARRAY_EACH (slot, &namer->by_id) {
        if (!*slot)
            continue;
        free((*slot)->frames.items);
        free((*slot)->names.frames.items);
        free((*slot)->lines.frames.items);
        free(*slot);
    }
    free(namer->by_id.items);
    free(namer->active.items);
    free(namer->lines_asked.items);
    free(namer->jit_waiting.items);
    map_deinit(&namer->by_profile_module);
    map_deinit(&namer->jit_profile_modules);
    map_deinit(&namer->jit_frames);
    listing_clear(&namer->listing);
    free(namer);
}

void namer_set_problem(struct namer *namer, const struct named_module *module, const char *problem,
                       const char *remedy)
{
    struct profile_module *shown = &namer->profile->modules.items[module->profile_module];
    AUTO_FREE char *sentence =
        module->download_problem
            ? mem_printf("Install its debug package (debuginfod: %s).",
                         profile_text(namer->profile, module->download_problem))
            : mem_printf("%s%s", remedy, *remedy ? "." : "");
    *sentence = (char)toupper((unsigned char)*sentence);
    shown->problem = profile_string(namer->profile, problem);
    shown->remedy = profile_string(namer->profile, sentence);
}

static uint32_t add_profile_module(struct profile *profile, const struct module *module)
{
    struct build_id id = build_id_of(module->build_id, module->build_id_size);
    AUTO_FREE char *id_text = build_id_text(&id);
    struct profile_module shown = {.kind =
                                       module->kind == MODULE_KERNEL ? CODE_KERNEL : CODE_NATIVE};
    shown.name = profile_string(profile, text_basename(module->path));
    shown.path = profile_string(profile, module->path);
    shown.build_id = profile_string(profile, id_text);
    return profile_add_module(profile, &shown);
}

static struct named_module *meet_module(struct namer *namer, uint32_t id)
{
    if (id >= namer->by_id.count)
        ARRAY_RESIZE(&namer->by_id, id + 1);
    if (namer->by_id.items[id])
        return namer->by_id.items[id];
    struct named_module *module = namer->by_id.items[id] = NEW(struct named_module);
    struct module_entry *entry = module->entry = entry_of(modules_get(namer->modules, id));
    module->profile_module = entry->jit ? namer_jit_profile_module(namer, entry)
                                        : add_profile_module(namer->profile, &entry->module);
    map_put(&namer->by_profile_module, module->profile_module, id);
    if (entry->problem)
        namer_set_problem(namer, module, entry->problem, entry->remedy);
    bool folded = !entry->jit && entry->module.kind != MODULE_KERNEL &&
                  !profile_allows(namer->profile, ALLOWANCE_FILES);
    if (folded && !entry->problem)
        namer_set_problem(namer, module, "there is no room left for its names",
                          "start again, or with a larger --memory");
    module->has_one_frame = folded || entry->module.nameless;
    module->names.failed = folded || entry->problem;
    module->lines.failed = folded || entry->module.kind != MODULE_ELF;
    return module;
}

struct named_module *namer_module_of_function(const struct namer *namer, uint32_t function)
{
    uint32_t shown = namer->profile->functions.items[function].module;
    uint64_t id = map_get(&namer->by_profile_module, shown);
    return id ? namer->by_id.items[id] : NULL;
}

void namer_activate(struct namer *namer, struct named_module *module)
{
    if (!module->is_active)
        ARRAY_PUSH(&namer->active, module->entry->module.id);
    module->is_active = true;
}

static void ask_name(struct namer *namer, struct named_module *module, uint32_t frame)
{
    ARRAY_PUSH(&module->names.frames, frame);
    namer_activate(namer, module);
}

void namer_ask_lines(struct namer *namer, struct named_module *module, uint32_t frame)
{
    if (frame >= namer->lines_asked.count)
        ARRAY_RESIZE(&namer->lines_asked, frame + 1);
    if (namer->lines_asked.items[frame] || module->lines.failed)
        return;
    namer->lines_asked.items[frame] = true;
    ARRAY_PUSH(&module->lines.frames, frame);
    namer_activate(namer, module);
}

uint32_t namer_frame(struct namer *namer, const struct code_address *address)
{
    struct named_module *module = meet_module(namer, address->module);
    if (module->entry->jit)
        return namer_jit_frame(namer, module, address);
    size_t known = namer->profile->frames.count;
    uint32_t frame =
        module->has_one_frame
            ? profile_frame(namer->profile, module->profile_module, 0, 0)
            : profile_frame(namer->profile, module->profile_module, address->offset, address->tag);
    if (frame < known)
        return frame;
    profile_charge(namer->profile, ALLOWANCE_FILES, PROFILE_FRAME_COST);
    ARRAY_PUSH(&module->frames, frame);
    ask_name(namer, module, frame);
    if (namer->wants_all_lines)
        namer_ask_lines(namer, module, frame);
    return frame;
}

void namer_start_over(struct namer *namer, struct named_module *module)
{
    module->edition++;
    module->names = (struct backlog){module->names.frames, module->names.busy};
    module->lines = (struct backlog){module->lines.frames, module->lines.busy};
    module->names.frames.count = module->lines.frames.count = 0;
    module->has_names_problem = false;
    namer_set_problem(namer, module, "", "");
    ARRAY_EACH (frame, &module->frames) {
        ask_name(namer, module, *frame);
        if (*frame < namer->lines_asked.count && namer->lines_asked.items[*frame])
            ARRAY_PUSH(&module->lines.frames, *frame);
    }
}

void namer_want_all_lines(struct namer *namer, bool wanted)
{
    if (wanted && !namer->wants_all_lines)
        ARRAY_EACH (module, &namer->by_id)
            for (size_t i = 0; *module && i < (*module)->frames.count; i++)
                namer_ask_lines(namer, *module, (*module)->frames.items[i]);
    namer->wants_all_lines = wanted;
}

void namer_want_lines(struct namer *namer, uint32_t function)
{
    struct named_module *module = namer_module_of_function(namer, function);
    if (!module || function == namer->wanted_function)
        return;
    namer->wanted_function = function;
    ARRAY_EACH (frame, &module->frames)
        if (namer->profile->frames.items[*frame].function == function)
            namer_ask_lines(namer, module, *frame);
}
