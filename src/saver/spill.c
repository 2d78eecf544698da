#include "spill.h"

#include "stacktop/base/file.h"

#include <fcntl.h>

enum { PIECE = 64 * 1024 };

bool spill_open(struct spill *spill, struct profile *profile, bool with_args, struct error *error)
{
    /* Not /tmp, which is often memory. */
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder)
        folder = "/var/tmp";
    AUTO_FREE char *path = mem_printf("%s/stacktop-XXXXXX", folder);
    *spill = (struct spill){.fd = mkostemp(path, O_CLOEXEC)};
    if (spill->fd < 0)
        return FAIL_ERRNO(error, "cannot make a temporary file in %s", folder);
    unlink(path);
    spill->recorder = recorder_create(profile, with_args, &spill->bytes);
    return true;
}

void spill_close(struct spill *spill)
{
    if (!spill->recorder)
        return;
    recorder_destroy(spill->recorder);
    buffer_deinit(&spill->bytes);
    close(spill->fd);
    spill->recorder = NULL;
}

static bool drain(struct spill *spill, struct error *error)
{
    if (file_write(spill->fd, spill->bytes.bytes, spill->bytes.size)) {
        buffer_deinit(&spill->bytes);
        return true;
    }
    error_set_errno(error, "cannot write to a temporary file");
    spill_close(spill);
    return false;
}

bool spill_flush(struct spill *spill, struct error *error)
{
    recorder_flush(spill->recorder);
    return drain(spill, error);
}

static bool feed_file(int fd, struct importer *importer, struct error *error)
{
    AUTO_FREE uint8_t *piece = mem_resize(NULL, PIECE, 1);
    for (ssize_t at = 0, size; (size = pread(fd, piece, PIECE, at)); at += size) {
        if (size < 0)
            return FAIL_ERRNO(error, "cannot read a temporary file");
        if (!importer_feed(importer, piece, (size_t)size, error))
            return false;
    }
    return importer_finish(importer, error);
}

struct profile *spill_load(struct spill *spill, uint64_t from, bool in_order, struct error *error)
{
    recorder_finish(spill->recorder);
    if (!drain(spill, error))
        return NULL;
    struct profile *profile = profile_create();
    struct importer *importer = importer_create(profile);
    if (!in_order)
        importer_keep_sums(importer, from);
    bool loaded = feed_file(spill->fd, importer, error);
    importer_destroy(importer);
    spill_close(spill);
    if (loaded)
        return profile;
    profile_destroy(profile);
    return NULL;
}
