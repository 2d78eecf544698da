/* Parses the command line and the defaults, and checks the options against each other. */
#include "option_table.h"

#include <getopt.h>

enum { DEFAULT_BUDGET = 10, FIRST_LONG_KEY = 256 };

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
    for (size_t i = 0; i < option_row_count; i++)
        if (key && (key == option_rows[i].letter || key == FIRST_LONG_KEY + (int)i))
            return &option_rows[i];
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
    options->given |= UINT64_C(1) << (row - option_rows);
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
    struct option longs[MAX_OPTION_ROWS] = {0}, *next = longs;
    AUTO_BUFFER struct buffer letters = {0};
    buffer_add_text(&letters, "+:");
    for (size_t i = 0; i < option_row_count; i++) {
        if (option_rows[i].name)
            *next++ = (struct option){option_rows[i].name, option_rows[i].argument != NULL, NULL,
                                      FIRST_LONG_KEY + (int)i};
        if (option_rows[i].letter)
            buffer_printf(&letters, "%c%s", option_rows[i].letter,
                          option_rows[i].argument ? ":" : "");
    }
    const char *last_value = NULL;
    optind = 0;
    for (int key; (key = getopt_long(argc, argv, buffer_text(&letters), longs, NULL)) != -1;
         last_value = optarg)
        if (!parse_one(options, key, argv[optind - 1], error))
            return false;
    if (optind < argc && strcmp(argv[optind - 1], "--") != 0)
        return FAIL(error, "'%s' is no option; to run it as a command, put -- before it",
                    argv[optind]);
    /* As from an empty variable in a script, which must not come to mean the whole machine. */
    if (optind == argc && last_value != argv[argc - 1] && strcmp(argv[argc - 1], "--") == 0)
        return FAIL(error, "there is no command after --");
    options->session.command = optind < argc ? argv + optind : NULL;
    return true;
}

bool options_set_default(void *context, const char *name, const char *value, struct error *error)
{
    struct options *options = context, scratch;
    AUTO_BUFFER struct buffer known = {0};
    for (size_t i = 0; i < option_row_count; i++) {
        const struct option_row *row = &option_rows[i];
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
    for (size_t i = 0; i < option_row_count; i++)
        if (options->given >> i & 1 && strcmp(option_rows[i].name, name) == 0)
            return true;
    return false;
}

static bool check_combinations(const struct options *options, struct error *error)
{
    const struct session_options *session = &options->session;
    for (size_t i = 0; session->input && i < option_row_count; i++)
        if (options->given >> i & 1 && option_rows[i].flags & LIVE)
            return FAIL(error, "--%s is for sampling, and -i opens a saved profile",
                        option_rows[i].name);
    if (session->command &&
        (session->input || options->capture.pids.count || options->capture.tids.count))
        return FAIL(error, "give either a command or %s", session->input ? "-i" : "-p and -t");
    if (was_given(options, "rate") && options->capture.period)
        return FAIL(error, "give either -F or -c");
    if (was_given(options, "on-cpu") + was_given(options, "off-cpu") + was_given(options, "wall") >
        1)
        return FAIL(error, "give only one of --on-cpu, --off-cpu and --wall");
    if (options->diff && (options->saving.rotate || options->saving.flight))
        return FAIL(error,
                    "--diff does not go with --rotate or --flight; compare their files afterwards");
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
        ARRAY_PUSH(&saving->outputs, {"-", options->format});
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
    options->capture.raw = options->session.raw_path != NULL;
    options->capture.measure = saving->measure;
    options->ui.may_export = options_check_export;
    options->ui.context = options;
    options->ui.inlined = saving->inlined;
    options->ui.with_args = saving->with_args;
    return saver_check(saving, error) && options_check_export(options, NULL, error);
}
