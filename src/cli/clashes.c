/* Keeps one file of a run from replacing another. */
#include "options.h"
#include "stacktop/base/text.h"

#include <sys/stat.h>

struct written {
    const char *option, *path;
};

static bool is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool stat_folder(const char *path, struct stat *status)
{
    AUTO_FREE char *folder = mem_printf("%.*s.", (int)(text_basename(path) - path), path);
    return stat(folder, status) == 0;
}

/* A pipe or a device can take any number of writers. */
static bool share_a_file(const char *a, const char *b)
{
    struct stat first, second;
    return strcmp(text_basename(a), text_basename(b)) == 0 &&
           (stat(a, &first) || S_ISREG(first.st_mode)) && stat_folder(a, &first) &&
           stat_folder(b, &second) && is_same(&first, &second);
}

static bool is_input(const char *path, const char *input)
{
    struct stat source, target;
    return input &&
           (strcmp(input, "-") ? stat(input, &source) : fstat(STDIN_FILENO, &source)) == 0 &&
           S_ISREG(source.st_mode) && stat(path, &target) == 0 && is_same(&source, &target);
}

bool options_check_export(const void *context, const char *path, struct error *error)
{
    const struct options *options = context;
    const struct saver_options *saving = &options->saving;
    AUTO_FREE struct written *files = mem_alloc(saving->outputs.count + 3, sizeof *files);
    size_t count = 0;
    if (!saving->rotate && !saving->flight) /* their files get other names */
        ARRAY_EACH (output, &saving->outputs)
            files[count++] = (struct written){"-o", output->path};
    if (options->stats)
        files[count++] = (struct written){"--stats", options->stats};
    if (options->session.raw_path)
        files[count++] = (struct written){"--raw", options->session.raw_path};
    if (path)
        files[count++] = (struct written){"the export", path};

    for (const struct written *file = files; file < files + count; file++) {
        if (strcmp(file->path, "-") == 0)
            continue;
        if (is_input(file->path, options->session.input))
            return FAIL(error, "%s %s would replace the file being read; give another name",
                        file->option, file->path);
        for (const struct written *other = files; other < file; other++)
            if (share_a_file(file->path, other->path))
                return FAIL(error, "%s %s and %s %s are the same file", other->option, other->path,
                            file->option, file->path);
    }
    return true;
}
