#include "pipeline.h"

#include <errno.h>
#include <sys/eventfd.h>

struct pipeline *pipeline_create(struct profile *profile, struct loans *loans)
{
    struct pipeline *pipeline = NEW(struct pipeline);
    pipeline->modules = modules_create(loans != NULL);
    pipeline->namer = namer_create(pipeline->modules, profile);
    pipeline->ingest = ingest_create(profile, pipeline->namer);
    pipeline->records = queue_create();
    pipeline->messages = queue_create();
    pipeline->analysis = analysis_create(pipeline->modules, pipeline->messages, loans);
    pipeline->cancel_fd = eventfd(0, EFD_CLOEXEC);
    return pipeline;
}

static void save_raw(const struct pipeline *pipeline, struct cursor bytes, struct record record)
{
    AUTO_BUFFER struct buffer censored = {0};
    if (record.kind == RECORD_TITLE && !pipeline->raw_with_args) {
        record.own.command = NULL;
        record_write(&censored, &record, 0);
        bytes = cursor_of(censored.bytes, censored.size);
    }
    /* perf would show the chain's frames and then its own unwinding of the copy. */
    if (record.kind == RECORD_SAMPLE && record.sample.stack.left &&
        !analysis_used_chain(pipeline->analysis))
        perfdata_writer_add_unchained(pipeline->raw, bytes, &record.sample);
    else
        perfdata_writer_add(pipeline->raw, bytes);
}

static void *run_live(void *context)
{
    struct pipeline *pipeline = context;
    AUTO_BUFFER struct buffer batch = {0};
    while (queue_receive(pipeline->records, &batch, true)) {
        struct cursor rest = cursor_of(batch.bytes, batch.size);
        for (struct cursor bytes; !(bytes = record_next(&rest)).failed;) {
            struct record record;
            if (!record_parse(pipeline->layouts, bytes, &record))
                continue;
            analysis_add(pipeline->analysis, pipeline->layouts, &record, 0);
            if (pipeline->raw)
                save_raw(pipeline, bytes, record);
        }
    }
    analysis_finish(pipeline->analysis, NULL);
    return NULL;
}

static bool visit(void *analysis, const struct layouts *layouts, const struct record *record,
                  double progress)
{
    return analysis_add(analysis, layouts, record, progress);
}

static void *run_file(void *context)
{
    struct pipeline *pipeline = context;
    struct error error;
    bool read =
        perfdata_read(pipeline->file_fd, pipeline->cancel_fd, visit, pipeline->analysis, &error);
    analysis_finish(pipeline->analysis, read ? NULL : error.text);
    return NULL;
}

static bool start_thread(struct pipeline *pipeline, void *(*run)(void *), struct error *error)
{
    errno = pthread_create(&pipeline->thread, NULL, run, pipeline);
    pipeline->has_thread = errno == 0;
    return pipeline->has_thread || FAIL_ERRNO(error, "cannot start the unwinding thread");
}

bool pipeline_run_live(struct pipeline *pipeline, const struct layouts *layouts,
                       const char *raw_path, bool with_args, struct error *error)
{
    pipeline->layouts = layouts;
    pipeline->raw_with_args = with_args;
    pipeline->raw = raw_path ? perfdata_writer_create(raw_path, layouts, error) : NULL;
    return (!raw_path || pipeline->raw) && start_thread(pipeline, run_live, error);
}

bool pipeline_run_file(struct pipeline *pipeline, int fd, struct error *error)
{
    pipeline->file_fd = fd;
    return start_thread(pipeline, run_file, error);
}

void pipeline_pump(struct pipeline *pipeline, uint64_t deadline)
{
    while (queue_receive(pipeline->messages, &pipeline->batch, false)) {
        ingest_batch(pipeline->ingest, &pipeline->batch);
        if (clock_now() > deadline) {
            queue_send(pipeline->messages, &(struct buffer){0}, true); /* there may be more */
            return;
        }
    }
}

void pipeline_await(struct pipeline *pipeline)
{
    queue_receive(pipeline->messages, &pipeline->batch, true);
    ingest_batch(pipeline->ingest, &pipeline->batch);
}

bool pipeline_finish(struct pipeline *pipeline, struct error *error)
{
    if (pipeline->has_thread) {
        eventfd_write(pipeline->cancel_fd, 1);
        queue_close(pipeline->records);
        while (!ingest_status(pipeline->ingest)->finished)
            pipeline_await(pipeline);
        pthread_join(pipeline->thread, NULL);
        pipeline->has_thread = false;
    }
    struct perfdata_writer *raw = pipeline->raw;
    pipeline->raw = NULL;
    return !raw || perfdata_writer_close(raw, error);
}

void pipeline_destroy(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    pipeline_finish(pipeline, NULL);
    analysis_destroy(pipeline->analysis);
    ingest_destroy(pipeline->ingest);
    namer_destroy(pipeline->namer);
    modules_destroy(pipeline->modules);
    queue_destroy(pipeline->records);
    queue_destroy(pipeline->messages);
    buffer_deinit(&pipeline->batch);
    cleanup_close(&pipeline->cancel_fd);
    free(pipeline);
}
