/* An ELF file: all that the privileged process reads of it, and a helper's search for names. */
#include "stacktop/base/file.h"
#include "symbols/object.h"
#include "symbols/registry.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int no_path(__attribute__((unused)) void *context, __attribute__((unused)) const char *path)
{
    return -1;
}

static int no_build(__attribute__((unused)) void *context,
                    __attribute__((unused)) const struct build_id *id)
{
    return -1;
}

static const struct file_source no_files = {no_path, no_build};

/* The input's debug link is never followed: its module gets a view in which nothing exists. */
static void read_as_unwinder(int fd)
{
    struct modules *modules = modules_create(false);
    struct module_file file = {.view = {.contained = true, .root = -1}};
    struct module_entry entry = {{.id = 1, .path = "/input"}, modules, .file = &file};
    fstat(fd, &file.status);
    if (elf_open(&file.elf, dup(fd))) {
        uint8_t bytes[24];
        struct go_frame frame;
        module_bias(&entry.module, &(struct mapping_origin){.size = 4096});
        for (enum module_part part = PART_EH_FRAME_HDR; part <= PART_DEBUG_FRAME; part++)
            module_read_part(&entry.module, part, 4, bytes, sizeof bytes);
        module_read(&entry.module, file.elf.entry, bytes, sizeof bytes);
        module_find_go(&entry.module, file.elf.entry, &frame);
    }
    buffer_deinit(&entry.parts.debug_frame);
    module_file_deinit(&file);
    modules_destroy(modules);
}

static void read_as_helper(int fd)
{
    struct object *object = object_open(dup(fd), "/input", &no_files);
    for (size_t i = 0; i < MIN(object->elf.sections.count, 32); i++)
        for (uint32_t offset = 0; offset < 48; offset += 17)
            free(
                object_function_at(object, object->elf.sections.items[i].address + offset, 0).name);
    object_close(object);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("input", 0);
    file_write(fd, data, size);
    read_as_unwinder(fd);
    read_as_helper(fd);
    return 0;
}
