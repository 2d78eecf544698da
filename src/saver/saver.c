#include "stacktop/saver.h"

#include "schedule.h"
#include "spill.h"
#include "stream.h"

#include <inttypes.h>
#include <strings.h>

#define FLUSH_INTERVAL (SECOND / 2)
#define NAME_PATIENCE (SECOND / 5)
enum { MAX_MESSAGES = 256 };

struct output {
    const char *path;
    const struct format *format;
    bool streamed;
    struct stream stream;
    bool failure_told;
    ARRAY(char *) saved; /* its numbered files that are still there, oldest first */
};

struct saver {
    const struct saver_options *options;
    struct profile *profile;
    struct namer *namer;
    ARRAY(struct output) outputs;
    bool scheduled; /* by rotation or the flight recorder */
    bool writes_at_end, wants_order, wants_lines, wants_lines_early;
    struct schedule schedule;
    bool has_saved;
    bool stopped; /* there is no point in going on */
    struct spill spill;
    bool spill_tried;
    uint64_t last_flush;
    ARRAY(char *) messages;
    char *message; /* the one handed out last */
    struct error failure;
};

/* Takes `message` over. */
static void tell(struct saver *saver, char *message)
{
    if (saver->messages.count == MAX_MESSAGES)
        saver_next_message(saver);
    ARRAY_PUSH(&saver->messages, message);
}

const char *saver_next_message(struct saver *saver)
{
    free(saver->message);
    saver->message = NULL;
    if (saver->messages.count) {
        char **items = saver->messages.items;
        saver->message = items[0];
        memmove(items, items + 1, --saver->messages.count * sizeof *items);
    }
    return saver->message;
}

/* The first failure is the saver's result. Others, and any that come during the run, are told. */
static void fail(struct saver *saver, const struct error *error, bool at_end)
{
    if (!at_end || saver->failure.text[0])
        tell(saver, mem_strdup(error->text));
    if (!saver->failure.text[0])
        saver->failure = *error;
}

/* "cpu.pb.gz" becomes "cpu-20250131-235959.250.pb.gz", in UTC. */
static char *stamped_path(const struct output *output, const struct profile *profile, uint64_t time)
{
    uint64_t moment = profile->meta.start_realtime + (time - MIN(time, profile->meta.start));
    time_t seconds = (time_t)(moment / SECOND);
    struct tm parts;
    char stamp[64] = "";
    if (gmtime_r(&seconds, &parts))
        strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", &parts);
    size_t stem = strlen(output->path), suffix = strlen(output->format->suffix);
    if (stem >= suffix && strcasecmp(output->path + stem - suffix, output->format->suffix) == 0)
        stem -= suffix;
    return mem_printf("%.*s-%s.%03" PRIu64 "%s", (int)stem, output->path, stamp,
                      moment % SECOND / MILLISECOND, output->path + stem);
}

static bool open_output(struct saver *saver, struct output *output, struct error *error)
{
    output->streamed = output->format->streamed && !saver->scheduled;
    saver->wants_lines |= output->format->wants_lines || saver->options->inlined;
    saver->wants_lines_early |= saver->wants_lines && (output->streamed || saver->scheduled);
    if (output->streamed)
        return stream_open(&output->stream, output->path, saver->profile, saver->options->with_args,
                           error);
    if (saver->scheduled) {
        AUTO_FREE char *path = stamped_path(output, saver->profile, 0);
        return outfile_check(path, error);
    }
    saver->writes_at_end = true;
    saver->wants_order |= output->format->wants_order;
    return outfile_check(output->path, error);
}

struct saver *saver_create(const struct saver_options *options, struct profile *profile,
                           struct namer *namer, struct error *error)
{
    if (!saver_check(options, error))
        return NULL;
    struct saver *saver = NEW(struct saver);
    *saver =
        (struct saver){options, profile, namer, .scheduled = options->rotate || options->flight,
                       .schedule = {options, profile}};
    ARRAY_EACH (output, &options->outputs)
        ARRAY_PUSH(&saver->outputs, {output->path, output->format});
    ARRAY_EACH (output, &saver->outputs)
        if (!open_output(saver, output, error)) {
            saver_destroy(saver);
            return NULL;
        }
    return saver;
}

void saver_destroy(struct saver *saver)
{
    if (!saver)
        return;
    ARRAY_EACH (output, &saver->outputs) {
        stream_close(&output->stream);
        ARRAY_EACH (path, &output->saved)
            free(*path);
        free(output->saved.items);
    }
    while (saver_next_message(saver))
        continue;
    spill_close(&saver->spill);
    free(saver->outputs.items);
    free(saver->messages.items);
    free(saver);
}

static struct query *select_range(const struct saver *saver, struct profile *profile, uint64_t from,
                                  uint64_t to)
{
    struct query *query = query_create(profile);
    struct selection selection = saver_selection(saver->options, profile, from, to);
    query_update(query, &selection);
    return query;
}

/* Takes `path` over. Only files that this run has written are ever removed. */
static void keep_newest(struct saver *saver, struct output *output, char *path, bool at_end)
{
    if (output->saved.count && strcmp(output->saved.items[output->saved.count - 1], path) == 0)
        free(output->saved.items[--output->saved.count]);
    ARRAY_PUSH(&output->saved, path);
    if (output->saved.count <= (saver->options->keep ? saver->options->keep : SAVER_DEFAULT_KEEP))
        return;
    char **paths = output->saved.items;
    struct error error;
    if (!outfile_remove(paths[0], &error))
        fail(saver, &error, at_end);
    free(paths[0]);
    memmove(paths, paths + 1, --output->saved.count * sizeof *paths);
}

static void save_stretch(struct saver *saver, const struct stretch *stretch, bool at_end)
{
    if (saver->namer)
        namer_work(saver->namer, NAME_PATIENCE);
    struct export_job job = {select_range(saver, saver->profile, stretch->from, stretch->to), NULL,
                             saver->options->with_args};
    ARRAY_EACH (output, &saver->outputs) {
        char *path = stamped_path(output, saver->profile, stretch->stamp);
        struct error error;
        if (!format_save(output->format, &job, path, &error)) {
            fail(saver, &error, at_end);
            free(path);
            continue;
        }
        tell(saver,
             mem_printf("saved %s%s%s", path, *stretch->reason ? ": " : "", stretch->reason));
        keep_newest(saver, output, path, at_end);
    }
    saver->has_saved = true;
    query_destroy(job.query);
}

static void follow_schedule(struct saver *saver, bool at_end)
{
    const struct profile *profile = saver->profile;
    if (saver->options->trigger_cpu > 0 && profile->events.count &&
        !profile->events.items[0].is_time) {
        error_set(&saver->failure, "--trigger-cpu needs the first event to be cpu-clock");
        saver->stopped = true;
        return;
    }
    for (struct stretch stretch; schedule_next(&saver->schedule, at_end, &stretch);)
        save_stretch(saver, &stretch, at_end);
}

static void note_stream_failure(struct saver *saver, struct output *output, bool at_end)
{
    if (output->stream.failure.text[0] && !output->failure_told) {
        output->failure_told = true;
        fail(saver, &output->stream.failure, at_end);
    }
}

static void update_streams(struct saver *saver, bool flush)
{
    ARRAY_EACH (output, &saver->outputs) {
        stream_update(&output->stream, flush);
        note_stream_failure(saver, output, false);
        saver->stopped |= output->stream.reader_gone;
    }
}

bool saver_update(struct saver *saver)
{
    const struct profile *profile = saver->profile;
    /* Until there is something to save, a file of the same name is left alone. */
    if (!profile->periods.count && !profile->sample_count)
        return true;
    if (saver->namer && saver->wants_lines_early)
        namer_want_all_lines(saver->namer, true);
    uint64_t now = clock_now();
    bool sampling = profile->periods.count &&
                    profile->periods.items[profile->periods.count - 1].to == UINT64_MAX;
    bool flush =
        now - saver->last_flush >= FLUSH_INTERVAL || (!sampling && !profile->meta.timeless);
    if (flush)
        saver->last_flush = now;
    update_streams(saver, flush);
    if (saver->scheduled)
        follow_schedule(saver, false);
    return !saver->stopped;
}

static void tell_spill_failure(struct saver *saver, const struct error *error)
{
    tell(saver, mem_printf("%s; old samples will be saved merged, with their rare stacks folded",
                           error->text));
}

void saver_before_trim(struct saver *saver)
{
    update_streams(saver, true);
    if (saver->scheduled)
        follow_schedule(saver, false);
    struct error error;
    if (saver->writes_at_end && !saver->spill_tried) {
        saver->spill_tried = true;
        if (!spill_open(&saver->spill, saver->profile, saver->options->with_args, &error))
            tell_spill_failure(saver, &error);
    }
    if (saver->spill.recorder && !spill_flush(&saver->spill, &error))
        tell_spill_failure(saver, &error);
}

void saver_after_trim(struct saver *saver)
{
    ARRAY_EACH (output, &saver->outputs)
        if (output->stream.recorder)
            recorder_after_trim(output->stream.recorder);
    if (saver->spill.recorder)
        recorder_after_trim(saver->spill.recorder);
}

uint64_t saver_done_with(const struct saver *saver)
{
    return saver->scheduled ? schedule_horizon(&saver->schedule) : 0;
}

void saver_trigger(struct saver *saver)
{
    saver->schedule.signalled = true;
}

static void write_at_end(struct saver *saver, struct query *baseline)
{
    struct error error;
    struct profile *spilled = NULL;
    uint64_t from = saver->profile->origin;
    if (saver->spill.recorder) {
        spilled = spill_load(&saver->spill, from, saver->wants_order, &error);
        if (!spilled)
            tell_spill_failure(saver, &error);
    }
    struct profile *profile = spilled ? spilled : saver->profile;
    struct export_job job = {select_range(saver, profile, from, profile->now), baseline,
                             saver->options->with_args};
    ARRAY_EACH (output, &saver->outputs)
        if (!output->streamed && !format_save(output->format, &job, output->path, &error))
            fail(saver, &error, true);
    query_destroy(job.query);
    profile_destroy(spilled);
}

static void finish_schedule(struct saver *saver)
{
    follow_schedule(saver, true);
    struct error error = {
        "--rotate and --flight need a profile with times, and folded stacks have none"};
    if (saver->profile->meta.timeless)
        fail(saver, &error, true);
    else if (!saver->has_saved && saver->options->flight)
        tell(saver, mem_strdup("nothing triggered the flight recorder, so nothing was saved"));
}

bool saver_finish(struct saver *saver, struct query *baseline, struct error *error)
{
    if (saver->namer && saver->outputs.count) {
        if (saver->wants_lines)
            namer_want_all_lines(saver->namer, true);
        namer_finish(saver->namer);
    }
    if (saver->scheduled)
        finish_schedule(saver);
    if (saver->writes_at_end)
        write_at_end(saver, baseline);
    /* Last, since a pipe's reader may keep this waiting. */
    ARRAY_EACH (output, &saver->outputs) {
        stream_finish(&output->stream, saver->options->quit_fd);
        note_stream_failure(saver, output, true);
    }
    *error = saver->failure;
    return !saver->failure.text[0];
}
