/* The table of formats. */
#include "stacktop/base/outfile.h"
#include "writers.h"

#include <strings.h>

static const struct format formats[] = {
    {"text", ".txt", "a report to paste into a ticket", .write = report_write},
    {"folded", ".folded", "folded stacks, for flamegraph.pl", .write = folded_write},
    {"pprof", ".pb.gz", "for go tool pprof", .binary = true, .wants_lines = true,
     .write = pprof_write},
    {"speedscope", ".speedscope.json", "for speedscope", .wants_order = true,
     .write = speedscope_write},
    {"chrome", ".trace.json", "a Chrome trace, for the timelines of trace viewers",
     .wants_order = true, .write = chrome_write},
    {"fuchsia", ".fxt", "a Fuchsia trace, a compact binary timeline", .binary = true,
     .wants_order = true, .write = fuchsia_write},
    {"svg", ".svg", "a flame graph as a picture", .write = svg_write},
    {"html", ".html", "a flame graph page with zoom and search", .write = html_write},
    {"stacktop", ".stacktop", "a recording that opens again with -i", .binary = true,
     .wants_lines = true, .wants_order = true, .streamed = true, .write = recording_write},
};

const struct format *format_table(size_t *count)
{
    *count = COUNT_OF(formats);
    return formats;
}

static void list_formats(struct buffer *list, bool suffixes)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        buffer_printf(list, "%s%s", i ? ", " : "", suffixes ? formats[i].suffix : formats[i].name);
}

const struct format *format_named(const char *name, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcasecmp(name, formats[i].name) == 0 || strcasecmp(name, formats[i].suffix + 1) == 0)
            return &formats[i];
    AUTO_BUFFER struct buffer list = {0};
    list_formats(&list, false);
    error_set(error, "there is no format '%s'; the formats are %s", name, buffer_text(&list));
    return NULL;
}

const struct format *format_of_path(const char *path, struct error *error)
{
    if (strcmp(path, "-") == 0)
        return format_named("stacktop", error);
    size_t length = strlen(path);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        size_t suffix = strlen(formats[i].suffix);
        if (length >= suffix && strcasecmp(path + length - suffix, formats[i].suffix) == 0)
            return &formats[i];
    }
    AUTO_BUFFER struct buffer list = {0};
    list_formats(&list, true);
    error_set(error, "cannot tell the format of '%s'; end the name in one of %s", path,
              buffer_text(&list));
    return NULL;
}

static struct query *with_idle_stacks(struct query *query)
{
    struct selection selection = *query_selection(query);
    selection.keep_idle = true;
    struct query *fork = query_fork(query);
    query_update(fork, &selection);
    return fork;
}

/* The report is short of room, unless it has to match folded stacks, which keep those of idle
 * threads. And a narrowing has to apply to the stacks that it was made for. */
static bool folds_idle(const struct format *format, const struct export_job *job)
{
    const struct selection *selection = query_selection(job->query);
    return selection->focus.count || selection->hidden_count || *selection->filter ||
           (format->write == report_write &&
            !(job->baseline && query_profile(job->baseline)->meta.timeless));
}

bool format_write(const struct format *format, const struct export_job *job, FILE *out,
                  struct error *error)
{
    if (query_selection(job->query)->measure == MEASURE_CPU || folds_idle(format, job))
        return format->write(job, out, error);
    struct export_job whole = {with_idle_stacks(job->query),
                               job->baseline ? with_idle_stacks(job->baseline) : NULL,
                               job->with_args};
    bool written = format->write(&whole, out, error);
    query_destroy(whole.query);
    query_destroy(whole.baseline);
    return written;
}

bool format_save(const struct format *format, const struct export_job *job, const char *path,
                 struct error *error)
{
    struct outfile *file = outfile_open(path, 0666, error);
    if (!file)
        return false;
    if (format_write(format, job, outfile_stream(file), error))
        return outfile_commit(file, error);
    outfile_discard(file);
    error_prefix(error, "cannot write %s", path);
    return false;
}
