/* Fetches debug files with elfutils' debuginfod client, which keeps them in the user's cache. The
 * library brings libcurl and dozens more, so it is loaded only here. */
#include "answers.h"

#ifdef STACKTOP_STATIC

void answer_download(__attribute__((unused)) const struct channel *channel,
                     __attribute__((unused)) const struct build_id *id, struct buffer *answer)
{
    message_start_answer(answer, "the static build of stacktop cannot download", NULL, false);
}

#else

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>

#define LIBRARY "libdebuginfod.so.1"
#define CALL(library, function, ...) \
    ((__typeof__(function) *)dlsym(library, #function))(__VA_ARGS__)

struct progress {
    const struct channel *channel;
    uint8_t percent;
};

static int report_progress(debuginfod_client *client, long done, long total)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_NOLOAD);
    struct progress *progress = CALL(library, debuginfod_get_user_data, client);
    uint8_t percent = total > 0 && done <= total ? (uint8_t)(100.0 * done / total) : 0;
    if (percent == progress->percent)
        return 0;
    progress->percent = percent;
    return !channel_send(progress->channel, PROGRESS, &percent, 1, -1);
}

/* Returns a descriptor, or a negative error number. */
static int fetch(void *library, debuginfod_client *client, const struct build_id *id,
                 struct buffer *files)
{
    AUTO_FREE char *path = NULL;
    int fd = CALL(library, debuginfod_find_debuginfo, client, id->bytes, id->size, &path);
    if (fd >= 0) {
        buffer_add_uint(files, id->size, 1);
        buffer_add(files, id->bytes, id->size);
        message_add_text(files, path);
    }
    return fd;
}

void answer_download(const struct channel *channel, const struct build_id *id,
                     struct buffer *answer)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);
    debuginfod_client *client = library ? CALL(library, debuginfod_begin) : NULL;
    if (!client) {
        message_start_answer(answer, LIBRARY " is not installed", NULL, false);
        return;
    }
    struct progress progress = {channel};
    CALL(library, debuginfod_set_user_data, client, &progress);
    CALL(library, debuginfod_set_progressfn, client, report_progress);
    AUTO_BUFFER struct buffer files = {0};
    int fd = fetch(library, client, id, &files);
    struct elf_file elf;
    if (fd >= 0 && elf_open(&elf, fd)) {
        elf_load_sections(&elf);
        struct build_id shared = debug_file_shared_id(&elf, NULL);
        int shared_fd = shared.size ? fetch(library, client, &shared, &files) : -1;
        cleanup_close(&shared_fd);
        elf_close(&elf);
    }
    CALL(library, debuginfod_end, client);
    const char *problem = fd == -ENOENT ? "no server has its debug file" : strerror(-fd);
    message_start_answer(answer, fd < 0 ? problem : NULL, NULL, false);
    buffer_add(answer, files.bytes, files.size);
}

#endif
