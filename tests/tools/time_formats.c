/* time_formats SAMPLES FOLDER: saves a made-up run in every format, and reads it back where
 * stacktop can. Prints a line for each: what, seconds of CPU, bytes. */
#include "../unit/random_run.h"
#include "stacktop/formats.h"

#include <fcntl.h>
#include <sys/stat.h>

static bool save(struct profile *profile, const struct format *format, const char *path,
                 struct error *error)
{
    struct export_job job = {query_create(profile)};
    query_update(job.query, &(struct selection){profile->origin, profile->now});
    bool saved = format_save(format, &job, path, error);
    query_destroy(job.query);
    return saved;
}

static bool load(const char *path, struct error *error)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct profile *profile = profile_create();
    struct importer *importer = importer_create(profile);
    char piece[64 << 10];
    bool loaded = true;
    for (ssize_t size; loaded && (size = read(fd, piece, sizeof piece)) > 0;)
        loaded = importer_feed(importer, piece, (size_t)size, error);
    loaded = loaded && importer_finish(importer, error);
    importer_destroy(importer);
    profile_destroy(profile);
    return loaded;
}

static void report(const char *what, const struct format *format, const char *path, uint64_t *since)
{
    struct stat status = {0};
    stat(path, &status);
    uint64_t now = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    printf("%s %s %.4f %lld\n", what, format->name, (double)(now - *since) / SECOND,
           (long long)status.st_size);
    *since = now;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    struct random_run run;
    random_run_init(&run, 1, 0);
    random_run_extend(&run, strtoul(argv[1], NULL, 10));
    size_t count;
    const struct format *formats = format_table(&count);
    struct error error = {""};
    for (const struct format *format = formats; format < formats + count; format++) {
        AUTO_FREE char *path = mem_printf("%s/run%s", argv[2], format->suffix);
        uint64_t since = clock_read(CLOCK_PROCESS_CPUTIME_ID);
        if (save(run.profile, format, path, &error))
            report("export", format, path, &since);
        if ((format->streamed || !strcmp(format->name, "folded")) && load(path, &error))
            report("import", format, path, &since);
        unlink(path);
    }
    profile_destroy(run.profile);
    fputs(error.text, stderr);
    return error.text[0] != '\0';
}
