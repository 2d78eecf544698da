/* The interned tables of a profile. */
#include "index.h"
#include "stacktop/base/text.h"

#define INEXACT_KEY (UINT64_C(1) << 63)

struct profile *profile_create(void)
{
    struct profile *profile = NEW(struct profile);
    profile->index = NEW(struct profile_index);
    ARRAY_PUSH(&profile->strings, mem_strdup(""));
    ARRAY_RESIZE(&profile->modules, 1);
    ARRAY_RESIZE(&profile->functions, 1);
    ARRAY_RESIZE(&profile->spots, 1);
    ARRAY_RESIZE(&profile->frames, 1);
    ARRAY_RESIZE(&profile->stacks, 1);
    ARRAY_RESIZE(&profile->processes, 1);
    ARRAY_RESIZE(&profile->threads, 1);
    return profile;
}

static void index_destroy(struct profile_index *index)
{
    TABLE_FREE(index->strings, free);
    map_deinit(&index->frames);
    map_deinit(&index->functions);
    map_deinit(&index->stacks);
    map_deinit(&index->pending_functions);
    free(index->free_processes.items);
    free(index->free_threads.items);
    free(index);
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    log_clear(profile);
    index_destroy(profile->index);
    ARRAY_EACH (text, &profile->strings)
        free(*text);
    ARRAY_EACH (process, &profile->processes)
        free(process->command);
    free(profile->strings.items);
    free(profile->modules.items);
    free(profile->functions.items);
    free(profile->spots.items);
    free(profile->frames.items);
    free(profile->stacks.items);
    free(profile->processes.items);
    free(profile->threads.items);
    free(profile->events.items);
    free(profile->periods.items);
    free(profile->notes.items);
    free(profile->health.cpus.items);
    free(profile);
}

uint32_t find_string(const struct profile *profile, const char *text)
{
    struct string_entry *entry;
    HASH_FIND_STR(profile->index->strings, text, entry);
    return entry ? entry->id : 0;
}

uint32_t profile_string(struct profile *profile, const char *text)
{
    uint32_t id = find_string(profile, text);
    if (id || !*text)
        return id;
    char *clean = text_clean(text, strnlen(text, PROFILE_MAX_NAME));
    id = strcmp(clean, text) ? find_string(profile, clean) : 0;
    if (id) {
        free(clean);
        return id;
    }
    struct string_entry *entry = NEW(struct string_entry);
    entry->id = (uint32_t)profile->strings.count;
    ARRAY_PUSH(&profile->strings, clean);
    HASH_ADD_KEYPTR(hh, profile->index->strings, clean, strlen(clean), entry);
    return entry->id;
}

uint32_t profile_function(struct profile *profile, const char *name, uint32_t module,
                          enum code_kind kind, bool unnamed)
{
    struct profile_function function = {profile_string(profile, name), 0, module, kind, unnamed};
    uint64_t key = map_pair(function.name, module << 4 | kind << 1 | unnamed);
    uint32_t id = (uint32_t)map_get(&profile->index->functions, key);
    if (id)
        return id;
    function.brief = function.name;
    if (kind != CODE_LABEL && kind != CODE_JIT && !unnamed && strpbrk(name, "<(")) {
        AUTO_FREE char *brief = brief_name(profile_text(profile, function.name));
        function.brief = profile_string(profile, brief);
    }
    id = (uint32_t)profile->functions.count;
    ARRAY_PUSH(&profile->functions, function);
    map_put(&profile->index->functions, key, id);
    return id;
}

static uint32_t pending_function(struct profile *profile, uint32_t module)
{
    uint32_t function = (uint32_t)map_get(&profile->index->pending_functions, module);
    if (function)
        return function;
    const struct profile_module *entry = &profile->modules.items[module];
    const char *name = profile_text(profile, entry->name);
    AUTO_FREE char *label = name[0] == '[' ? mem_strdup(name) : mem_printf("[%s]", name);
    function = profile_function(profile, label, module, entry->kind, true);
    map_put(&profile->index->pending_functions, module, function);
    return function;
}

uint32_t profile_frame(struct profile *profile, uint32_t module, uint64_t offset, uint32_t tag)
{
    /* The three numbers mostly fit the key, and then the frame itself need not be looked at. */
    enum { OFFSET_BITS = 32, TAG_BITS = 18, MODULE_BITS = 13 };
    bool fits = !(offset >> OFFSET_BITS) && !(tag >> TAG_BITS) && !(module >> MODULE_BITS);
    uint64_t key = fits ? map_pair(module << TAG_BITS | tag, (uint32_t)offset)
                        : map_hash(map_hash(offset) + map_pair(module, tag)) | INEXACT_KEY;
    for (uint32_t id; (id = (uint32_t)map_get(&profile->index->frames, key));
         key = (key + 1) | INEXACT_KEY) {
        const struct profile_frame *frame = &profile->frames.items[id];
        if (fits || (frame->offset == offset && frame->module == module && frame->tag == tag))
            return id;
    }
    uint32_t id = (uint32_t)profile->frames.count;
    map_put(&profile->index->frames, key, id);
    uint32_t function = tag == FRAME_NO_ADDRESS ? 0 : pending_function(profile, module);
    ARRAY_PUSH(&profile->frames,
               {.offset = offset, .module = module, .tag = tag, .function = function});
    return id;
}

uint32_t profile_named_frame(struct profile *profile, uint32_t function)
{
    uint32_t module = profile->functions.items[function].module;
    uint32_t frame = profile_frame(profile, module, function, FRAME_NO_ADDRESS);
    profile_name_frame(profile, frame, function);
    return frame;
}

uint32_t profile_label(struct profile *profile, const char *label)
{
    return profile_named_frame(profile, profile_function(profile, label, 0, CODE_LABEL, false));
}

void profile_name_frame(struct profile *profile, uint32_t frame, uint32_t function)
{
    struct profile_frame *entry = &profile->frames.items[frame];
    if (entry->function == function && entry->revision)
        return;
    if (entry->function != function) {
        profile->names_epoch += frame < profile->frames_shown;
        entry->function = function;
        if (entry->spot_count)
            profile->spots.items[entry->first_spot].function = function;
    }
    entry->revision = ++profile->revision;
}

void profile_place_frame(struct profile *profile, uint32_t frame, const struct profile_spot *spots,
                         size_t count)
{
    struct profile_frame *entry = &profile->frames.items[frame];
    if (count > entry->spot_count) {
        entry->first_spot = (uint32_t)profile->spots.count;
        ARRAY_RESIZE(&profile->spots, profile->spots.count + count);
    }
    for (size_t i = 0; i < count; i++)
        profile->spots.items[entry->first_spot + i] = spots[i];
    entry->spot_count = (uint32_t)count;
    entry->revision = ++profile->revision;
    profile->lines_epoch += frame < profile->frames_shown;
}

uint32_t profile_stack(struct profile *profile, uint32_t parent, uint32_t frame)
{
    /* Most stacks are made just after their parent, and those need no entry in the index. */
    uint32_t next = parent + 1;
    if (next == profile->stacks.count)
        ARRAY_PUSH(&profile->stacks, {parent, frame});
    if (profile->stacks.items[next].parent == parent && profile->stacks.items[next].frame == frame)
        return next;
    uint64_t key = map_pair(parent, frame);
    uint32_t id = (uint32_t)map_get(&profile->index->stacks, key);
    if (id)
        return id;
    id = (uint32_t)profile->stacks.count;
    ARRAY_PUSH(&profile->stacks, {parent, frame});
    map_put(&profile->index->stacks, key, id);
    return id;
}

uint32_t profile_add_module(struct profile *profile, const struct profile_module *module)
{
    ARRAY_PUSH(&profile->modules, *module);
    return (uint32_t)profile->modules.count - 1;
}

uint32_t profile_add_process(struct profile *profile, int32_t pid, const char *name)
{
    struct profile_index *index = profile->index;
    uint32_t id = (uint32_t)profile->processes.count;
    if (index->free_processes.count)
        id = index->free_processes.items[--index->free_processes.count];
    else
        ARRAY_RESIZE(&profile->processes, id + 1);
    profile->processes.items[id] =
        (struct profile_process){.pid = pid, .name = profile_string(profile, name), .members = 1};
    return id;
}

uint32_t profile_add_thread(struct profile *profile, uint32_t process, int32_t tid,
                            const char *name)
{
    struct profile_index *index = profile->index;
    uint32_t id = (uint32_t)profile->threads.count;
    if (index->free_threads.count)
        id = index->free_threads.items[--index->free_threads.count];
    else
        ARRAY_RESIZE(&profile->threads, id + 1);
    profile->threads.items[id] = (struct profile_thread){
        .process = process, .tid = tid, .name = profile_string(profile, name)};
    return id;
}

void profile_set_command(struct profile *profile, uint32_t process, const char *command)
{
    char **slot = &profile->processes.items[process].command;
    profile->index->command_bytes -= *slot ? strlen(*slot) : 0;
    free(*slot);
    *slot = command && *command ? text_clean(command, strnlen(command, PROFILE_MAX_NAME)) : NULL;
    profile->index->command_bytes += *slot ? strlen(*slot) : 0;
}

void profile_add_note(struct profile *profile, const char *text, const char *remedy)
{
    struct profile_note note = {profile_string(profile, text), profile_string(profile, remedy)};
    ARRAY_EACH (known, &profile->notes)
        if (known->text == note.text)
            return;
    ARRAY_PUSH(&profile->notes, note);
}
