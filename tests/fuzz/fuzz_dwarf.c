/* An ELF file's debug data. */
#include "no_files.h"
#include "stacktop/base/file.h"
#include "symbols/object.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
const char *__asan_default_options(void);

/* libdwarf leaks on damaged input, which a helper process can afford. */
const char *__asan_default_options(void)
{
    return "detect_leaks=0";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("input", 0);
    file_write(fd, data, size);
    struct object *object = object_open(fd, "/input", &no_files);
    const struct elf_section *text = elf_section_named(&object->elf, ".text");
    struct position positions[MAX_POSITIONS];
    for (uint64_t offset = 0; text && offset < 64; offset += 3)
        object_positions_at(object, text->address + offset, positions);
    object_close(object);
    return 0;
}
