/* The modules that stand for a process's JIT code. */
#include "registry.h"
#include "stacktop/base/file.h"
#include "stacktop/base/text.h"

#include <fnmatch.h>

enum { MAX_RETIRED_BYTES = 32 << 20 };

/* Programs rename themselves, and embed runtimes, so the name of a process is only a hint. */
static const char *runtime_of(int32_t pid)
{
    static const char *const marks[][2] = {{"/libjvm.so", "java"},    {"/bin/node\n", "node"},
                                           {"/libnode.so", "node"},   {"/libcoreclr.so", "dotnet"},
                                           {"/bin/python", "python"}, {"/libruby", "ruby"}};
    AUTO_BUFFER struct buffer maps = {0};
    if (file_load(&maps, "/proc/%d/maps", pid))
        for (size_t i = 0; i < COUNT_OF(marks); i++)
            if (strstr(buffer_text(&maps), marks[i][0]))
                return marks[i][1];
    return NULL;
}

static struct module_entry *add_jit(struct modules *modules, int32_t pid, const char *process_name,
                                    enum jit_source source)
{
    struct module_entry *entry = modules_add_entry(modules, MODULE_JIT, "[jit]");
    entry->pid = pid;
    entry->process_name = mem_strdup(process_name);
    entry->runtime = source == JIT_LIVE ? runtime_of(pid) : NULL;
    entry->jit = jit_create(pid, source, &modules->memory_used);
    return entry;
}

struct module *modules_add_jit(struct modules *modules, int32_t pid, const char *process_name)
{
    enum jit_source replayed = modules->other_boot ? JIT_FOREIGN : JIT_REPLAYED;
    if (!modules_are_full(modules))
        return &add_jit(modules, pid, process_name, modules->live ? JIT_LIVE : replayed)->module;
    if (!modules->other_jit) {
        struct module_entry *entry = add_jit(modules, 0, "other", JIT_FOREIGN);
        entry->problem = "too many files and processes have been seen";
        entry->remedy = "start again";
        modules->other_jit = &entry->module;
    }
    return modules->other_jit;
}

bool module_find_jit(struct module *module, uint64_t address, uint64_t time, struct jit_code *code)
{
    return module->kind == MODULE_JIT && jit_find(entry_of(module)->jit, address, time, code);
}

bool module_is_jitdump(const char *path)
{
    return fnmatch("jit-[0-9]*.dump", text_basename(path), 0) == 0;
}

void module_add_jitdump(struct module *module, const struct mapping_origin *origin)
{
    jit_add_dump(entry_of(module)->jit, origin->path);
}

/* The namer meets a process's last samples after it has gone, so its names are dropped only when
 * those of later processes have taken their room. */
void module_retire_jit(struct module *module)
{
    struct module_entry *entry = entry_of(module);
    struct modules *modules = entry->modules;
    jit_retire(entry->jit);
    entry->retired = true;
    size_t size = jit_size(entry->jit);
    if (!size)
        return;
    ARRAY_PUSH(&modules->retired_jits, entry->jit);
    modules->retired_bytes += size;
    struct jit **jits = modules->retired_jits.items;
    while (modules->retired_bytes - jit_size(jits[0]) > MAX_RETIRED_BYTES) {
        modules->retired_bytes -= jit_size(jits[0]);
        jit_drop_names(jits[0]);
        memmove(jits, jits + 1, --modules->retired_jits.count * sizeof *jits);
    }
}
