/* The text report: plain ASCII around the names, so that it survives any ticket system. */
#include "context.h"
#include "stacktop/query/gaps.h"
#include "stacktop/query/layout.h"
#include "stacktop/query/ranking.h"
#include "stacktop/query/series.h"
#include "stacktop/query/usage.h"
#include "stacktop/query/words.h"

#include <inttypes.h>
#include <math.h>

enum { WIDTH = 100, TOP_FUNCTIONS = 15, TOP_PROCESSES = 8, PATH_ROWS = 30, TOP_GAPS = 5 };

/* One line of a table that is ranked. */
struct line {
    double rank;
    uint32_t id;
};

struct lines {
    ARRAY(struct line) list;
};

static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(a->id, b->id);
}

static void keep_top(struct lines *lines, size_t count)
{
    ARRAY_SORT(&lines->list, compare_lines);
    lines->list.count = MIN(lines->list.count, count);
}

static void write_value(const struct query *query, uint64_t weight, FILE *out)
{
    fprintf(out, " %6s", words_value(query_unit(query), query_value(query, weight)).text);
}

static void write_context(const struct export_job *job, FILE *out)
{
    const struct query_summary *summary = query_summary(job->query);
    AUTO_CONTEXT struct context context;
    context_init(&context, job);
    fputs("stacktop report\n", out);
    ARRAY_EACH (item, &context.items)
        fprintf(out, "  %-10s %s\n", item->key, item->value);
    if (summary->samples)
        fprintf(out, "  %-10s %s whole\n", "stacks",
                words_share(summary->whole, summary->samples).text);
    if (query_unit(job->query) == UNIT_PERCENT)
        fprintf(out, "  %-10s %.1f%% (100%% is one %s)\n", "total",
                query_value(job->query, summary->total),
                query_selection(job->query)->measure == MEASURE_CPU ? "core" : "thread");
}

static void write_heading(const struct export_job *job, const char *title, const char *name,
                          FILE *out)
{
    fprintf(out, "\n%s\n", title);
    if (job->baseline)
        fprintf(out, " %6s %6s %7s  %s\n", "BEFORE", "NOW", "CHANGE", name);
    else
        fprintf(out, " %6s %6s  %s\n", words_heading(job->query), "SELF", name);
}

/* A change within sampling noise is marked with a tilde. */
static void write_change(const struct export_job *job, uint64_t before, uint64_t now, FILE *out)
{
    struct change change = query_change(job->baseline, before, job->query, now);
    enum unit unit = query_unit(job->query);
    AUTO_FREE char *difference =
        mem_printf("%s%c%s", change.significant ? "" : "~", change.now < change.before ? '-' : '+',
                   words_value(unit, fabs(change.now - change.before)).text);
    fprintf(out, " %6s %6s %7s", words_value(unit, change.before).text,
            words_value(unit, change.now).text, difference);
}

static double rank_of(const struct export_job *job, const struct ranked *entry)
{
    if (!job->baseline)
        return (double)entry->now.self;
    struct change change =
        query_change(job->baseline, entry->before.self, job->query, entry->now.self);
    return fabs(change.now - change.before);
}

static void write_functions(const struct export_job *job, FILE *out)
{
    struct ranking ranking = {0};
    struct lines lines = {0};
    ranking_fill(&ranking, job->query, job->baseline, BY_FUNCTION);
    for (uint32_t i = 0; i < ranking.list.count; i++)
        if (ranking.list.items[i].now.self || ranking.list.items[i].before.self)
            ARRAY_PUSH(&lines.list, {rank_of(job, &ranking.list.items[i]), i});
    keep_top(&lines, TOP_FUNCTIONS);
    write_heading(job, job->baseline ? "Top functions, by change of own time" : "Top functions",
                  "FUNCTION", out);
    ARRAY_EACH (line, &lines.list) {
        const struct ranked *entry = &ranking.list.items[line->id];
        const struct profile *profile = entry->profile;
        uint32_t module = profile->modules.items[profile->functions.items[entry->id].module].name;
        if (job->baseline) {
            write_change(job, entry->before.self, entry->now.self, out);
        } else {
            write_value(job->query, entry->now.total, out);
            write_value(job->query, entry->now.self, out);
        }
        fprintf(out, module ? "  %s  (%s)\n" : "  %s%s\n", ranked_name(entry, BY_FUNCTION),
                profile_text(profile, module));
    }
    free(lines.list.items);
    free(ranking.list.items);
}

static void write_paths(const struct export_job *job, FILE *out)
{
    struct outline outline = {0};
    struct layout layout = {0};
    outline_reset(&outline, job->query, job->baseline, OUTLINE_TOP_DOWN, 0);
    layout_build(&layout, &outline, PATH_ROWS, false);
    write_heading(job, "Hot paths", "CALL PATH", out);
    ARRAY_EACH (row, &layout.rows) {
        AUTO_BUFFER struct buffer label = {0};
        if (job->baseline) {
            write_change(job, row->before, row->total, out);
        } else {
            write_value(job->query, row->total, out);
            write_value(job->query, row->self, out);
        }
        layout_row_label(&outline, row, WIDTH - 24 - (int)row->depth, true, &label);
        fprintf(out, "  %*s%s\n", (int)row->depth, "", buffer_text(&label));
    }
    layout_deinit(&layout);
    outline_deinit(&outline);
}

static void write_bursts(struct query *query, FILE *out)
{
    const struct profile *profile = query_profile(query);
    struct burst bursts[5];
    size_t count = query_bursts(query, bursts, COUNT_OF(bursts));
    if (count)
        fprintf(out, "\nBursts\n %6s %9s  FUNCTION\n", "PEAK", "AT");
    for (size_t i = 0; i < count; i++)
        fprintf(out, " %6.0f %7.1f s  %s\n", 100.0 * (double)bursts[i].weight / PEAK_SPAN,
                (double)(bursts[i].time - extent_of(query).from) / SECOND,
                profile_text(profile, profile->functions.items[bursts[i].function].brief));
}

/* The function in which each listed process spends most of its own time. */
static void find_hottest(const struct query *query, const struct lines *lines,
                         uint32_t hottest[static TOP_PROCESSES])
{
    const struct profile *profile = query_profile(query);
    struct extent extent = extent_of(query);
    size_t functions = profile->functions.count;
    AUTO_FREE uint64_t *all_weights = mem_alloc(lines->list.count * functions, sizeof *all_weights);
    AUTO_FREE uint8_t *ranks = mem_alloc(profile->processes.count, sizeof *ranks); /* from 1 */
    for (size_t i = 0; i < lines->list.count; i++)
        ranks[lines->list.items[i].id] = (uint8_t)(i + 1);
    for (size_t i = extent.first; i < extent.end; i++) {
        const struct sample *sample = profile_sample(profile, i);
        size_t rank = ranks[profile->threads.items[sample->thread].process];
        uint32_t function = rank ? query_leaf_at(query, i) : 0;
        if (!function)
            continue;
        uint64_t *weights = all_weights + (rank - 1) * functions;
        weights[function] += sample->weight;
        if (weights[function] > weights[hottest[rank - 1]])
            hottest[rank - 1] = function;
    }
}

static void write_processes(const struct export_job *job, FILE *out)
{
    const struct profile *profile = query_profile(job->query);
    uint32_t hottest[TOP_PROCESSES] = {0};
    struct lines lines = {0};
    AUTO_FREE uint64_t *weights = mem_alloc(profile->processes.count, sizeof *weights);
    size_t threads;
    const struct usage *usage = query_usage(job->query, &threads);
    for (size_t id = 0; id < threads; id++)
        weights[profile->threads.items[id].process] += usage[id].selected;
    for (uint32_t id = 0; id < profile->processes.count; id++)
        if (weights[id] && profile->processes.items[id].pid > 0)
            ARRAY_PUSH(&lines.list, {(double)weights[id], id});
    keep_top(&lines, lines.list.count > 1 ? TOP_PROCESSES : 0);
    if (lines.list.count) {
        find_hottest(job->query, &lines, hottest);
        fprintf(out, "\nTop processes\n %6s %10s  %-16s MOSTLY IN\n", words_heading(job->query),
                "PID", "NAME");
    }
    ARRAY_EACH (line, &lines.list) {
        const struct profile_process *process = &profile->processes.items[line->id];
        uint32_t function = hottest[line - lines.list.items];
        write_value(job->query, weights[line->id], out);
        /* One entry can stand for many that have exited. */
        AUTO_FREE char *id = process->members > 1
                                 ? mem_printf("%" PRIu32 " ended", process->members)
                                 : mem_printf("%d", process->pid);
        fprintf(out, " %10s  %-16s %s\n", id, profile_text(profile, process->name),
                profile_text(profile, profile->functions.items[function].brief));
        if (job->with_args && process->command)
            fprintf(out, "%20s%s\n", "", process->command);
    }
    free(lines.list.items);
}

static void write_gaps(struct query *query, FILE *out)
{
    struct gaps gaps = gaps_find(query);
    for (size_t i = 0; i < MIN(gaps.list.count, TOP_GAPS); i++) {
        const struct gap *gap = &gaps.list.items[i];
        fprintf(out, "%s %6s  %s\n", i ? "" : "\nMissing\n",
                gap->whole ? words_share(gap->part, gap->whole).text : "", gap->text);
        if (*gap->remedy)
            fprintf(out, "%9s%s\n", "", gap->remedy);
    }
    gaps_deinit(&gaps);
}

bool report_write(const struct export_job *job, FILE *out, struct error *error)
{
    (void)error;
    write_context(job, out);
    if (query_summary(job->query)->total || job->baseline) {
        write_functions(job, out);
        write_paths(job, out);
        write_bursts(job->query, out);
        write_processes(job, out);
    } else {
        fputs("\nThere are no samples.\n", out);
    }
    write_gaps(job->query, out);
    return true;
}
