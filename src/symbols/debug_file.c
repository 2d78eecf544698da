#include "debug_file.h"

#include "stacktop/base/file.h"
#include "stacktop/base/text.h"

#include <libdeflate.h>
#include <limits.h>

#define DEBUG_FOLDER "/usr/lib/debug"

struct wanted {
    struct build_id id;
    uint32_t checksum;
    uint64_t checksum_limit;
};

char *debug_file_path(const struct build_id *id)
{
    AUTO_FREE char *text = build_id_text(id);
    return mem_printf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", text, id->size ? text + 2 : "");
}

char *path_beside(const char *path, const char *name)
{
    return mem_printf("%.*s%s", *name == '/' ? 0 : (int)(text_basename(path) - path), path, name);
}

static bool has_checksum(const struct elf_file *elf, const struct wanted *wanted)
{
    uint8_t piece[1 << 15];
    uint32_t checksum = 0;
    if (elf->size > wanted->checksum_limit)
        return false;
    for (uint64_t at = 0; at < elf->size; at += sizeof piece) {
        size_t size = MIN(sizeof piece, elf->size - at);
        if (!file_read_at(elf->fd, piece, size, at))
            return false;
        checksum = libdeflate_crc32(checksum, piece, size);
    }
    return checksum == wanted->checksum;
}

static bool accept_file(struct elf_file *debug, int fd, const struct wanted *wanted)
{
    if (elf_open(debug, fd) && elf_load_sections(debug) &&
        (elf_section_named(debug, ".debug_str") || elf_section_named(debug, ".debug_info") ||
         elf_section_named(debug, ".debug_frame") || elf_section_of_type(debug, SHT_SYMTAB)) &&
        (wanted->id.size ? build_id_equal(&debug->build_id, &wanted->id)
                         : has_checksum(debug, wanted)))
        return true;
    elf_close(debug);
    return false;
}

static bool open_by_id(struct elf_file *debug, const struct wanted *wanted,
                       const struct file_source *source)
{
    if (!wanted->id.size)
        return false;
    AUTO_FREE char *path = debug_file_path(&wanted->id);
    return accept_file(debug, source->open_build(source->context, &wanted->id), wanted) ||
           accept_file(debug, source->open_path(source->context, path), wanted);
}

/* Returns the path of the file that it opened, or NULL. */
static char *open_by_link(struct elf_file *debug, const struct elf_file *elf, const char *path,
                          struct wanted *wanted, const struct file_source *source)
{
    static const char *const places[][2] = {{"", ""}, {"", ".debug/"}, {DEBUG_FOLDER, ""}};
    AUTO_BUFFER struct buffer link = {0};
    if (!elf_read_section(elf, elf_section_named(elf, ".gnu_debuglink"), PATH_MAX, &link))
        return NULL;
    struct cursor in = cursor_of(link.bytes, link.size);
    const char *name = cursor_string(&in);
    cursor_take(&in, (in.left - link.size) & 3);
    wanted->checksum = cursor_u32(&in);
    AUTO_FREE char *folder = path_beside(path, "");
    for (size_t i = 0; i < COUNT_OF(places) && !in.failed; i++) {
        char *candidate = mem_printf("%s%s%s%s", places[i][0], folder, places[i][1], name);
        if (strcmp(candidate, path) != 0 &&
            accept_file(debug, source->open_path(source->context, candidate), wanted))
            return candidate;
        free(candidate);
    }
    return NULL;
}

bool debug_file_open(struct elf_file *debug, const struct elf_file *elf, const char *path,
                     const struct file_source *source, uint64_t checksum_limit, char **found_at)
{
    struct wanted wanted = {.id = elf->build_id, .checksum_limit = checksum_limit};
    *debug = ELF_CLOSED;
    char *found = open_by_id(debug, &wanted, source)
                      ? debug_file_path(&wanted.id)
                      : open_by_link(debug, elf, path, &wanted, source);
    if (found_at)
        *found_at = found;
    else
        free(found);
    return debug->fd >= 0;
}

struct build_id debug_file_shared_id(const struct elf_file *elf, char **name)
{
    AUTO_BUFFER struct buffer link = {0};
    if (!elf_read_section(elf, elf_section_named(elf, ".gnu_debugaltlink"), PATH_MAX, &link))
        link.size = 0;
    struct cursor in = cursor_of(link.bytes, link.size);
    const char *text = cursor_string(&in);
    if (name)
        *name = mem_strdup(text);
    return build_id_of(in.at, in.left);
}

bool debug_file_open_shared(struct elf_file *shared, const struct elf_file *elf, const char *path,
                            const struct file_source *source)
{
    AUTO_FREE char *name = NULL;
    struct wanted wanted = {.id = debug_file_shared_id(elf, &name)};
    AUTO_FREE char *candidate = path_beside(path, name);
    *shared = ELF_CLOSED;
    return wanted.id.size &&
           (open_by_id(shared, &wanted, source) ||
            accept_file(shared, source->open_path(source->context, candidate), &wanted));
}
