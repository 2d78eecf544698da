#include "options.h"

#include <getopt.h>

enum { DEFAULT_BUDGET = 10, FIRST_LONG_KEY = 256 };

typedef bool setter(struct options *options, void *field, const char *value, struct error *error);

#define SETTER(name) \
    static bool name( \
        __attribute__((unused)) struct options *options, __attribute__((unused)) void *field, \
        __attribute__((unused)) const char *value, __attribute__((unused)) struct error *error)

static char *keep(struct options *options, const char *text)
{
    ARRAY_PUSH(&options->strings, mem_strdup(text));
    return options->strings.items[options->strings.count - 1];
}

SETTER(set_flag)
{
    *(bool *)field = true;
    return true;
}

SETTER(set_text)
{
    *(const char **)field = keep(options, value);
    return *value || FAIL(error, "the value is empty");
}

SETTER(set_ids)
{
    return parse_ids(value, field, error);
}

SETTER(set_count)
{
    uint64_t count;
    bool valid = parse_count(value, 1, INT32_MAX, &count, error);
    *(uint32_t *)field = (uint32_t)count;
    return valid;
}

SETTER(set_period)
{
    return parse_count(value, 1, UINT64_C(1) << 52, field, error);
}

SETTER(set_seconds)
{
    return parse_seconds(value, MILLISECOND, field, error);
}

SETTER(set_after)
{
    options->has_after = true;
    return parse_seconds(value, 0, field, error);
}

SETTER(set_percent)
{
    return parse_percent(value, field, error);
}

SETTER(set_size)
{
    return parse_size(value, 64 << 10, UINT64_C(1) << 40, field, error);
}

SETTER(set_stack_size)
{
    uint64_t size = 0;
    bool valid = parse_size(value, 64, 64 << 10, &size, error);
    *(uint32_t *)field = (uint32_t)MIN(size, CAPTURE_MAX_STACK);
    return valid;
}

SETTER(set_unwind)
{
    static const char *const modes[] = {"auto", "dwarf", "fp", "none"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (strcasecmp(value, modes[i]) == 0) {
            options->capture.unwind = i;
            return true;
        }
    }
    return FAIL(error, "'%s' is none of auto, dwarf, fp and none", value);
}

SETTER(set_off_cpu)
{
    options->saving.measure = MEASURE_WAITING;
    return true;
}

SETTER(set_wall)
{
    options->saving.measure = MEASURE_WALL;
    return true;
}

SETTER(add_event)
{
    ARRAY_PUSH(&options->capture.events, {value});
    return true;
}

static struct event_request *last_event(const struct options *options, struct error *error)
{
    if (options->capture.events.count)
        return &options->capture.events.items[options->capture.events.count - 1];
    error_set(error, "it has to follow the -e that it is for");
    return NULL;
}

SETTER(set_filter)
{
    struct event_request *event = last_event(options, error);
    return event && set_text(options, &event->filter, value, error);
}

SETTER(set_weight)
{
    struct event_request *event = last_event(options, error);
    return event && set_text(options, &event->weight, value, error);
}

SETTER(set_format)
{
    options->format = format_named(value, error);
    return options->format != NULL;
}

SETTER(add_output)
{
    const struct format *format = options->format ? options->format : format_of_path(value, error);
    options->format = NULL;
    if (format)
        ARRAY_PUSH(&options->saving.outputs, {value, format});
    return format != NULL;
}

SETTER(set_trigger_function)
{
    char *name = keep(options, value), *colon = strrchr(name, ':');
    if (!colon || colon == name)
        return FAIL(error, "'%s' is not NAME:PERCENT", value);
    *colon = '\0';
    options->saving.trigger_function = name;
    return parse_percent(colon + 1, &options->saving.trigger_share, error);
}

enum row_flags {
    LIVE = 1,    /* makes no sense with -i */
    DEFAULT = 2, /* can be set in the config file */
};

#define AT(member) offsetof(struct options, member)

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is that of reading a row
static const struct option_row {
    const char *name; /* NULL for a heading */
    char letter;
    const char *argument, *help;
    setter *set; /* NULL for an action, which `field` then is */
    size_t field;
    enum row_flags flags;
} rows[] = {
    {.help = "Targets (different kinds intersect)"},
    {"pid", 'p', "PID,...", "these processes, their threads and descendants", set_ids,
     AT(capture.pids), LIVE},
    {"tid", 't', "TID,...", "these threads", set_ids, AT(capture.tids), LIVE},
    {"name", 0, "NAME", "processes of this name; waits, and follows restarts", set_text,
     AT(capture.name), LIVE},
    {"user", 'u', "USER", "this user's processes", set_text, AT(capture.user), LIVE},
    {"cgroup", 0, "PATH", "this cgroup and those below it", set_text, AT(capture.cgroup), LIVE},
    {"cpus", 'C', "CPUS", "only on these CPUs, as in 0-3,8", set_text, AT(capture.cpus), LIVE},
    {"no-children", 0, NULL, "leave out descendants", set_flag, AT(capture.no_children), LIVE},
    {"input", 'i', "FILE", "open a recording, perf.data or folded stacks", set_text,
     AT(session.input)},

    {.help = "Sampling"},
    {"rate", 'F', "HZ", "samples a second (default 997)", set_count, AT(capture.rate),
     LIVE | DEFAULT},
    {"count", 'c', "COUNT", "one sample per COUNT events", set_period, AT(capture.period), LIVE},
    {"event", 'e', "EVENT,...", "what to sample (default cpu-clock); repeatable", add_event, 0,
     LIVE},
    {"filter", 0, "EXPR", "kernel-side filter for the -e before it", set_filter, 0, LIVE},
    {"weight", 0, "FIELD", "weight the -e before it by a tracepoint field", set_weight, 0, LIVE},
    {"branches", 0, NULL, "take last-branch records (needs a PMU)", set_flag, AT(capture.branches),
     LIVE},
    {"off-cpu", 0, NULL, "time spent waiting", set_off_cpu},
    {"wall", 0, NULL, "time spent waiting plus time running", set_wall},
    {"duration", 'd', "SECONDS", "stop after this long", set_seconds, AT(session.duration)},
    {"budget", 0, "PERCENT", "lower the rate above this own CPU (10; 0: never)", set_percent,
     AT(session.budget), LIVE | DEFAULT},
    {"unwind", 0, "MODE", "auto, dwarf, fp or none", set_unwind, 0, LIVE | DEFAULT},
    {"stack-size", 0, "BYTES", "stack copied with a sample (at most 64K)", set_stack_size,
     AT(capture.stack_size), LIVE | DEFAULT},
    {"buffer-size", 0, "BYTES", "each CPU's ring", set_size, AT(capture.buffer_size),
     LIVE | DEFAULT},
    {"memory", 0, "BYTES", "merge old samples above this size (default 64M)", set_size,
     AT(session.memory), DEFAULT},

    {.help = "Output"},
    {"batch", 'b', NULL, "no UI; a text report unless -o is given", set_flag, AT(batch)},
    {"output", 'o', "FILE", "save, in the format that the name says; repeatable", add_output},
    {"format", 0, "NAME", "the format of the next -o", set_format},
    {"inline", 0, NULL, "show inlined functions as frames", set_flag, AT(saving.inlined), DEFAULT},
    {"with-args", 0, NULL, "keep command-line arguments in what is saved", set_flag,
     AT(saving.with_args), DEFAULT},
    {"stats", 0, "FILE", "run statistics, as JSON", set_text, AT(stats)},
    {"raw", 0, "FILE", "the raw records with stack memory, as perf.data", set_text,
     AT(session.raw_path), LIVE},

    {.help = "Left running"},
    {"rotate", 0, "SECONDS", "write each -o once per interval", set_seconds, AT(saving.rotate)},
    {"flight", 0, "SECONDS", "keep this much, and save it on a trigger or SIGUSR1", set_seconds,
     AT(saving.flight)},
    {"after", 0, "SECONDS", "also save this much after a trigger (default 2)", set_after,
     AT(saving.flight_after)},
    {"trigger-cpu", 0, "PERCENT", "trigger above this CPU use (100 is one core)", set_percent,
     AT(saving.trigger_cpu)},
    {"trigger-function", 0, "NAME:PERCENT", "trigger above this share of the samples",
     set_trigger_function},
    {"keep", 0, "COUNT", "keep only the newest files (default 100)", set_count, AT(saving.keep)},

    {.help = "Screen"},
    {"interval", 0, "SECONDS", "between refreshes (default 1)", set_seconds, AT(ui.interval),
     DEFAULT},
    {"window", 0, "SECONDS", "the time in view (default 10 when attached)", set_seconds,
     AT(ui.window), DEFAULT},
    {"theme", 0, "NAME", "colours", set_text, AT(theme), DEFAULT},
    {"diff", 0, "FILE", "compare with a saved profile", set_text, AT(diff)},

    {.help = "Information"},
    {"check", 0, NULL, "what this user can profile here, and the fixes", NULL, ACTION_CHECK},
    {"list-events", 0, NULL, "the events that this machine has", NULL, ACTION_LIST_EVENTS},
    {"help", 'h', NULL, "this text", NULL, ACTION_HELP},
    {"version", 'V', NULL, "the version", NULL, ACTION_VERSION},
};

_Static_assert(COUNT_OF(rows) <= 64, "options.given has a bit for each row");

void options_init(struct options *options)
{
    *options = (struct options){
        .session = {.capture = &options->capture,
                    .saving = &options->saving,
                    .budget = DEFAULT_BUDGET},
        .ui.interval = SECOND,
    };
}

void options_deinit(struct options *options)
{
    ARRAY_EACH (text, &options->strings)
        free(*text);
    free(options->strings.items);
    free(options->capture.pids.items);
    free(options->capture.tids.items);
    free(options->capture.events.items);
    free(options->saving.outputs.items);
}

static const struct option_row *row_of_key(int key)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (key && (key == rows[i].letter || key == FIRST_LONG_KEY + (int)i))
            return &rows[i];
    return NULL;
}

static bool apply(struct options *options, const struct option_row *row, const char *value,
                  struct error *error)
{
    if (!row->set)
        options->action = row->field;
    return !row->set || row->set(options, (char *)options + row->field, value, error);
}

static bool parse_one(struct options *options, int key, const char *word, struct error *error)
{
    const struct option_row *row = row_of_key(key == ':' ? optopt : key);
    if (!row)
        return optopt && optopt < FIRST_LONG_KEY
                   ? FAIL(error, "there is no option -%c", optopt)
                   : FAIL(error, "'%s' is no option, or more than one", word);
    options->given |= UINT64_C(1) << (row - rows);
    if (key != ':' ? apply(options, row, optarg, error)
                   : FAIL(error, "%s is missing", row->argument))
        return true;
    if (row->letter)
        error_prefix(error, "-%c", row->letter);
    else
        error_prefix(error, "--%s", row->name);
    return false;
}

bool options_parse(struct options *options, int argc, char **argv, struct error *error)
{
    struct option longs[COUNT_OF(rows)] = {0}, *next = longs;
    AUTO_BUFFER struct buffer letters = {0};
    buffer_add_text(&letters, "+:");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].name)
            *next++ = (struct option){rows[i].name, rows[i].argument != NULL, NULL,
                                      FIRST_LONG_KEY + (int)i};
        if (rows[i].letter)
            buffer_printf(&letters, "%c%s", rows[i].letter, rows[i].argument ? ":" : "");
    }
    optind = 0;
    for (int key; (key = getopt_long(argc, argv, buffer_text(&letters), longs, NULL)) != -1;)
        if (!parse_one(options, key, argv[optind - 1], error))
            return false;
    if (optind < argc && strcmp(argv[optind - 1], "--") != 0)
        return FAIL(error, "'%s' is no option; to run it as a command, put -- before it",
                    argv[optind]);
    options->session.command = optind < argc ? argv + optind : NULL;
    return true;
}

bool options_set_default(void *context, const char *name, const char *value, struct error *error)
{
    struct options *options = context, scratch;
    AUTO_BUFFER struct buffer known = {0};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct option_row *row = &rows[i];
        if (!(row->flags & DEFAULT))
            continue;
        buffer_printf(&known, "%s%s", known.size ? ", " : "", row->name);
        if (strcasecmp(name, row->name) != 0)
            continue;
        /* A value that is overridden is still checked. */
        options_init(&scratch);
        struct options *into = options->given >> i & 1 ? &scratch : options;
        bool valid = row->argument
                         ? apply(into, row, value, error)
                         : parse_switch(value, (bool *)((char *)into + row->field), error);
        options_deinit(&scratch);
        return valid;
    }
    return FAIL(error, "'%s' has no default; these do: %s", name, buffer_text(&known));
}

static bool was_given(const struct options *options, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (options->given >> i & 1 && strcmp(rows[i].name, name) == 0)
            return true;
    return false;
}

static bool check_combinations(const struct options *options, struct error *error)
{
    const struct session_options *session = &options->session;
    for (size_t i = 0; session->input && i < COUNT_OF(rows); i++)
        if (options->given >> i & 1 && rows[i].flags & LIVE)
            return FAIL(error, "--%s is for sampling, and -i opens a saved profile", rows[i].name);
    if (session->command &&
        (session->input || options->capture.pids.count || options->capture.tids.count))
        return FAIL(error, "give either a command or %s", session->input ? "-i" : "-p and -t");
    if (was_given(options, "rate") && options->capture.period)
        return FAIL(error, "give either -F or -c");
    if (was_given(options, "off-cpu") && was_given(options, "wall"))
        return FAIL(error, "give either --off-cpu or --wall");
    return true;
}

/* Standard output can carry one thing, and without -o a batch run prints the report. */
static bool settle_outputs(struct options *options, struct error *error)
{
    struct session_options *session = &options->session;
    struct saver_options *saving = &options->saving;
    if (options->format && saving->outputs.count)
        return FAIL(error, "--format has to come before the -o that it is for");
    if (options->format)
        add_output(options, NULL, "-", error);
    size_t on_stdout = options->stats && strcmp(options->stats, "-") == 0;
    ARRAY_EACH (output, &saving->outputs)
        on_stdout += strcmp(output->path, "-") == 0;
    if (on_stdout > 1)
        return FAIL(error, "only one thing can be written to standard output");
    options->batch |=
        on_stdout || !isatty(STDOUT_FILENO) || (session->input && saving->outputs.count);
    session->command_to_stderr = on_stdout;
    session->keep_command_output = !options->batch;
    return true;
}

bool options_complete(struct options *options, struct error *error)
{
    struct saver_options *saving = &options->saving;
    if (!check_combinations(options, error) || !settle_outputs(options, error))
        return false;
    if (saving->flight && !options->has_after)
        saving->flight_after = SAVER_DEFAULT_AFTER;
    if (options->capture.period)
        options->capture.rate = 0;
    if (options->capture.rate || options->capture.period) /* what was asked for is kept */
        options->session.budget = 0;
    options->capture.waits = saving->measure != MEASURE_CPU;
    options->capture.data_mappings = options->session.raw_path != NULL;
    options->ui.measure = saving->measure;
    options->ui.inlined = saving->inlined;
    options->ui.with_args = saving->with_args;
    return saver_check(saving, error) && saver_check_input(saving, options->session.input, error);
}

void options_print_help(FILE *out)
{
    enum { COLUMN = 28 };
    fputs("usage: stacktop [options]                the whole machine, or all your processes\n"
          "       stacktop [options] -p PID[,PID]   running processes\n"
          "       stacktop [options] -- COMMAND...  a command, from its first instruction\n"
          "       stacktop [options] -i FILE        a saved profile\n",
          out);
    for (const struct option_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (!row->name) {
            fprintf(out, "\n%s\n", row->help);
            continue;
        }
        int width = row->letter ? fprintf(out, "  -%c, ", row->letter) : fprintf(out, "  ");
        width += fprintf(out, "--%s %s", row->name, row->argument ? row->argument : "");
        fprintf(out, "%s%*s%s\n", width < COLUMN ? "" : "\n",
                width < COLUMN ? COLUMN - width : COLUMN, "", row->help);
    }
    fputs("\nFormats\n", out);
    size_t count;
    const struct format *formats = format_table(&count);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "  %-11s%-17s%s\n", formats[i].name, formats[i].suffix, formats[i].summary);
}
