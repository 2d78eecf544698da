/* What each option is called, says and sets. */
#include "option_table.h"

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

static bool set_measure(struct options *options, enum measure measure)
{
    options->saving.measure = measure;
    options->saving.has_measure = true;
    return true;
}

SETTER(set_on_cpu)
{
    return set_measure(options, MEASURE_CPU);
}

SETTER(set_off_cpu)
{
    return set_measure(options, MEASURE_WAITING);
}

SETTER(set_wall)
{
    return set_measure(options, MEASURE_WALL);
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

#define AT(member) offsetof(struct options, member)

const struct option_row option_rows[] = {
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
    {"on-cpu", 0, NULL, "time spent running, also of a file that has waits", set_on_cpu},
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

const size_t option_row_count = COUNT_OF(option_rows);
_Static_assert(COUNT_OF(option_rows) <= MAX_OPTION_ROWS, "too many options");

void options_print_help(FILE *out)
{
    enum { COLUMN = 28 };
    fputs("usage: stacktop [options]                the whole machine, or all your processes\n"
          "       stacktop [options] -p PID[,PID]   running processes\n"
          "       stacktop [options] -- COMMAND...  a command, from its first instruction\n"
          "       stacktop [options] -i FILE        a saved profile\n",
          out);
    for (const struct option_row *row = option_rows; row < option_rows + option_row_count; row++) {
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
