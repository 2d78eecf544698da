/* A perf.data file after its magic: the container, every kind of record, and all that follows from
 * them up to the profile. */
#include "stacktop/analysis.h"
#include "stacktop/base/file.h"
#include "stacktop/perfdata.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* libtraceevent leaks a token of a format that it rejects. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:libtraceevent";
}

struct run {
    struct queue *messages;
    struct analysis *analysis;
    struct ingest *ingest;
    struct buffer batch;
};

static void take_messages(struct run *run)
{
    while (queue_receive(run->messages, &run->batch, false))
        ingest_batch(run->ingest, &run->batch);
}

/* No input gets to name a file. */
static bool visit(void *context, const struct layouts *layouts, const struct record *record,
                  double progress)
{
    struct run *run = context;
    struct record copy = *record;
    if (copy.kind == RECORD_MAPPING && copy.pid < 0)
        return true;
    if (copy.kind == RECORD_MAPPING)
        copy.mapping.path = copy.mapping.path[0] == '/' ? "/nonexistent/file" : "//anon";
    analysis_add(run->analysis, layouts, &copy, progress);
    take_messages(run);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("input", 0);
    file_write(fd, data, size);
    lseek(fd, PERFDATA_MAGIC_SIZE, SEEK_SET);
    struct profile *profile = profile_create();
    struct modules *modules = modules_create(false);
    struct namer *namer = namer_create(modules, profile);
    struct run run = {queue_create(), .ingest = ingest_create(profile, namer)};
    run.analysis = analysis_create(modules, run.messages, NULL);

    struct error error;
    perfdata_read(fd, -1, visit, &run, &error);
    analysis_finish(run.analysis, NULL);
    take_messages(&run);
    profile_trim(profile, 0, profile_size(profile) / 2);

    analysis_destroy(run.analysis);
    ingest_destroy(run.ingest);
    queue_destroy(run.messages);
    buffer_deinit(&run.batch);
    namer_destroy(namer);
    modules_destroy(modules);
    profile_destroy(profile);
    return 0;
}
