/* Which module a mapping belongs to. */
#include "kallsyms.h"
#include "registry.h"
#include "stacktop/base/file.h"
#include "stacktop/base/text.h"

#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#if defined(__x86_64__)
#define OWN_MACHINE EM_X86_64
#else
#define OWN_MACHINE EM_AARCH64
#endif

#define DELETED " (deleted)"

/* A module is known by its file's identity, and by each description of a mapping that led to it. */
struct module_key {
    UT_hash_handle hh;
    struct module_entry *entry;
    char text[];
};

struct modules *modules_create(bool live)
{
    struct modules *modules = NEW(struct modules);
    modules->table_pages.page_count = 4096;
    modules->code_pages.page_count = 256;
    modules->live = live;
    pthread_mutex_init(&modules->entries_lock, NULL);
    pthread_mutex_init(&modules->files_lock, NULL);
    return modules;
}

static void entry_destroy(struct module_entry *entry)
{
    if (entry->file)
        module_file_deinit(entry->file);
    jit_destroy(entry->jit);
    buffer_deinit(&entry->parts.debug_frame);
    free(entry->file);
    free(entry->process_name);
    free((char *)entry->module.path);
    free(entry);
}

void modules_destroy(struct modules *modules)
{
    if (!modules)
        return;
    ARRAY_EACH (entry, &modules->entries)
        entry_destroy(*entry);
    TABLE_FREE(modules->keys, free);
    free(modules->entries.items);
    free(modules->open_files.items);
    free(modules->retired_jits.items);
    page_cache_deinit(&modules->table_pages);
    page_cache_deinit(&modules->code_pages);
    pthread_mutex_destroy(&modules->entries_lock);
    pthread_mutex_destroy(&modules->files_lock);
    free(modules);
}

struct module *modules_get(struct modules *modules, uint32_t id)
{
    pthread_mutex_lock(&modules->entries_lock);
    struct module_entry *entry =
        id && id <= modules->entries.count ? modules->entries.items[id - 1] : NULL;
    pthread_mutex_unlock(&modules->entries_lock);
    return entry ? &entry->module : NULL;
}

bool modules_are_full(const struct modules *modules)
{
    return modules->entries.count >= MAX_MODULES || HASH_COUNT(modules->keys) >= 2 * MAX_MODULES;
}

struct module_entry *modules_add_entry(struct modules *modules, enum module_kind kind,
                                       const char *path)
{
    struct module_entry *entry = NEW(struct module_entry);
    entry->modules = modules;
    entry->module = (struct module){.kind = kind, .path = mem_strdup(path)};
    pthread_mutex_lock(&modules->entries_lock);
    ARRAY_PUSH(&modules->entries, entry);
    entry->module.id = (uint32_t)modules->entries.count;
    pthread_mutex_unlock(&modules->entries_lock);
    return entry;
}

static struct module_entry *recall(const struct modules *modules, const char *text)
{
    struct module_key *key;
    HASH_FIND_STR(modules->keys, text, key);
    return key ? key->entry : NULL;
}

static void remember(struct modules *modules, const char *text, struct module_entry *entry)
{
    struct module_key *key;
    HASH_FIND_STR(modules->keys, text, key);
    if (!key) {
        key = mem_alloc(1, sizeof *key + strlen(text) + 1);
        memcpy(key->text, text, strlen(text) + 1);
        HASH_ADD_STR(modules->keys, text, key);
    }
    key->entry = entry;
}

static void set_build_id(struct module *module, const uint8_t *bytes, size_t size)
{
    module->build_id_size = (uint8_t)MIN(size, MODULE_MAX_BUILD_ID);
    memcpy(module->build_id, bytes, module->build_id_size);
}

/* Takes over `found`. */
static struct module_entry *add_file(struct modules *modules, const struct module_file *found,
                                     const char *path)
{
    struct module_entry *entry = modules_add_entry(modules, MODULE_ELF, path);
    entry->file = mem_copy(found, sizeof *found);
    entry->file->origin.path = entry->module.path;
    entry->module.entry = found->elf.entry;
    entry->module.foreign = found->elf.machine != OWN_MACHINE || found->elf.word != 8;
    set_build_id(&entry->module, found->elf.build_id.bytes, found->elf.build_id.size);
    return entry;
}

static struct module *missing_module(struct modules *modules, const struct mapping_origin *origin,
                                     const char *problem, const char *remedy)
{
    AUTO_FREE char *key = mem_printf("missing %s: %s", origin->path, problem);
    struct module_entry *entry = recall(modules, key);
    if (!entry) {
        entry = modules_add_entry(modules, MODULE_MISSING, origin->path);
        entry->problem = problem;
        entry->remedy = remedy;
        set_build_id(&entry->module, origin->build_id, origin->build_id_size);
        remember(modules, key, entry);
    }
    return &entry->module;
}

static struct module *explain_missing(struct modules *modules, const struct mapping_origin *origin,
                                      enum search_result result)
{
    static const char *const problems[] = {
        [FILE_NOT_ELF] = "the file is damaged, or is not ELF",
        [FILE_REPLACED] = "the file has been replaced since it was mapped",
        [FILE_DENIED] = "no permission to read the file",
        [FILE_GONE] = "the file has been deleted, or is out of reach",
    };
    const char *remedy = "put the same build at this path";
    if (result == FILE_NOT_ELF)
        remedy = "";
    else if (modules->live)
        remedy = geteuid() ? "run stacktop with sudo" : "profile the process while it still runs";
    return missing_module(modules, origin, problems[result], remedy);
}

/* The kernel gives every 64-bit process the same vDSO, so ours will do. */
static struct module *copy_own_vdso(struct modules *modules)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    struct module_file file = {.view = OWN_VIEW, .owner = owner_of_uid(NOBODY)};
    int fd = memfd_create("vdso", MFD_CLOEXEC);
    file_write(fd, header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr));
    if (!elf_open(&file.elf, fd))
        return NULL;
    fstat(fd, &file.status);
    return &add_file(modules, &file, "[vdso]")->module;
}

static struct module *open_vdso(struct modules *modules, const struct mapping_origin *origin)
{
    if (origin->start <= UINT32_MAX) {
        struct mapping_origin narrow = {.path = "[vdso32]"};
        return missing_module(modules, &narrow, "the vDSO of 32-bit processes is not read", "");
    }
    if (!modules->vdso)
        modules->vdso = copy_own_vdso(modules);
    if (modules->vdso && (origin->build_id_size ? !memcmp(origin->build_id, modules->vdso->build_id,
                                                          origin->build_id_size)
                                                : !modules->other_boot))
        return modules->vdso;
    return missing_module(modules, origin, "it belongs to another kernel than the running one", "");
}

static bool is_anonymous(const char *path)
{
    static const char *const prefixes[] = {"//anon", "/anon_hugepage", "/dev/zero", "/SYSV",
                                           "[anon",  "[heap]",         "[stack"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(path, prefixes[i]))
            return true;
    return !*path;
}

/* A stripped copy shares its build id with the original, and anyone can forge one, so size and
 * owner count too. */
static char *identity_of(const struct module_file *file)
{
    const struct stat *status = &file->status;
    AUTO_FREE char *id = build_id_text(&file->elf.build_id);
    if (*id)
        return mem_printf("build %s %" PRIu64 " %u", id, file->elf.size, status->st_uid);
    return mem_printf("file %ju %ju %" PRIu64 " %jd.%ld", (uintmax_t)status->st_dev,
                      (uintmax_t)status->st_ino, file->elf.size, (intmax_t)status->st_mtim.tv_sec,
                      status->st_mtim.tv_nsec);
}

/* Takes over `found`. */
static struct module_entry *intern_file(struct modules *modules, struct module_file *found)
{
    AUTO_FREE char *identity = identity_of(found);
    struct module_entry *entry = recall(modules, identity);
    if (entry) {
        module_file_offer(entry, found);
        module_file_deinit(found);
        return entry;
    }
    entry = add_file(modules, found, found->origin.path);
    module_file_register(modules, entry->file);
    remember(modules, identity, entry);
    return entry;
}

static struct module *open_file(struct modules *modules, const struct mapping_origin *origin,
                                bool deleted)
{
    struct build_id id = build_id_of(origin->build_id, origin->build_id_size);
    AUTO_FREE char *id_text = build_id_text(&id);
    AUTO_FREE char *key = mem_printf("mapping %s %x:%x %" PRIx64 " %s", id_text, origin->major,
                                     origin->minor, origin->inode, origin->path);
    struct module_entry *entry = recall(modules, key);
    /* A file that is written over keeps its inode, but not its build id. */
    if (entry && module_file_is_held(entry, !id.size))
        return &entry->module;
    if (modules_are_full(modules) && !(entry && id.size))
        return missing_module(modules, &(struct mapping_origin){.path = "[other files]"},
                              "too many files have been seen", "start again");

    struct module_file found;
    enum search_result result = module_file_search(&found, origin, modules->live);
    if (result != FILE_FOUND) {
        if (entry && id.size)
            return &entry->module;
        /* Some runtimes keep their code in a nameless file, to map it twice. */
        bool is_jit = result == FILE_NOT_ELF
                          ? deleted
                          : !id.size && text_starts_with(origin->path, "/memfd:");
        return is_jit ? NULL : explain_missing(modules, origin, result);
    }
    /* Only the file that we hold keeps its inode number from being reused; and a user's container
     * must not get to say what a path and a build id mean for everyone. */
    struct stat status = found.status;
    bool trusted = !found.view.contained || status.st_uid == 0;
    entry = intern_file(modules, &found);
    pthread_mutex_lock(&modules->files_lock);
    bool lasting = id.size ? trusted : entry->file->status.st_ino == status.st_ino;
    pthread_mutex_unlock(&modules->files_lock);
    if (lasting || !modules->live)
        remember(modules, key, entry);
    return &entry->module;
}

struct module *modules_open(struct modules *modules, const struct mapping_origin *origin)
{
    if (is_anonymous(origin->path))
        return NULL;
    struct mapping_origin plain = *origin;
    plain.build_id_size = MIN(plain.build_id_size, MODULE_MAX_BUILD_ID);
    if (strcmp(origin->path, "[vdso]") == 0)
        return open_vdso(modules, &plain);
    if (origin->path[0] != '/')
        return missing_module(modules, &plain, "the kernel's own page of code has no names", "");
    AUTO_FREE char *path = mem_strdup(origin->path);
    bool deleted = text_ends_with(path, DELETED);
    if (deleted)
        path[strlen(path) - strlen(DELETED)] = '\0';
    plain.path = path;
    return open_file(modules, &plain, deleted);
}

uint64_t module_bias(const struct module *module, const struct mapping_origin *origin)
{
    uint64_t file_start = origin->start - origin->file_offset;
    if (module->kind != MODULE_ELF)
        return module->kind == MODULE_MISSING ? file_start : 0;
    /* Segments can share a page of the file, so the executable one is preferred. */
    const struct elf_segment *best = NULL;
    ARRAY_EACH (segment, &entry_of(module)->file->elf.segments)
        if (segment->type == PT_LOAD && segment->offset < origin->file_offset + origin->size &&
            origin->file_offset < segment->offset + segment->size &&
            (!best || (segment->flags & PF_X) > (best->flags & PF_X)))
            best = segment;
    return best ? file_start + best->offset - best->address : file_start;
}

struct module *modules_kernel(struct modules *modules)
{
    if (modules->kernel)
        return modules->kernel;
    struct module_entry *entry = modules_add_entry(modules, MODULE_KERNEL, "[kernel]");
    if (modules->other_boot) {
        entry->problem = "the samples come from another boot than the running kernel's";
        entry->remedy = "save a .stacktop recording, which keeps its names";
    } else if (!kallsyms_has_addresses(KALLSYMS_PATH)) {
        entry->problem = KALLSYMS_PATH " hides the kernel's addresses";
        entry->remedy = geteuid() ? "run stacktop with sudo" : "run sysctl kernel.kptr_restrict=1";
    }
    entry->module.nameless = entry->problem != NULL;
    return modules->kernel = &entry->module;
}

void modules_disown_kernel(struct modules *modules)
{
    modules->other_boot = true;
}
