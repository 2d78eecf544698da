/* Which of the saver's options go together. */
#include "stacktop/saver.h"

#include <unistd.h>

#define MIN_ROTATION (100 * MILLISECOND)
#define MAX_SPAN (SECOND * 366 * 24 * 3600)

static bool check_outputs(const struct saver_options *options, struct error *error)
{
    ARRAY_EACH (output, &options->outputs) {
        bool standard = strcmp(output->path, "-") == 0;
        if (standard && (options->rotate || options->flight))
            return FAIL(error, "%s writes many files, so it cannot write to standard output",
                        options->rotate ? "--rotate" : "--flight");
        if (standard && output->format->binary && isatty(STDOUT_FILENO))
            return FAIL(error,
                        "the %s format is binary and standard output is a terminal; redirect it, "
                        "or put --format text or --format folded before -o",
                        output->format->name);
        for (const struct saver_output *other = options->outputs.items; other < output; other++)
            if (strcmp(other->path, output->path) == 0)
                return FAIL(error, "-o %s is given twice", output->path);
    }
    return true;
}

bool saver_check(const struct saver_options *options, struct error *error)
{
    if (options->rotate && options->flight)
        return FAIL(error, "--rotate and --flight cannot be used together");
    if (!options->flight &&
        (options->flight_after || options->trigger_cpu > 0 || options->trigger_function))
        return FAIL(error, "--after, --trigger-cpu and --trigger-function need --flight SECONDS");
    if (options->keep && !options->rotate && !options->flight)
        return FAIL(error, "--keep needs --rotate or --flight");
    if ((options->rotate || options->flight) && !options->outputs.count)
        return FAIL(error, "%s needs -o FILE, such as -o %s",
                    options->rotate ? "--rotate" : "--flight",
                    options->rotate ? "cpu.pb.gz" : "incident.stacktop");
    if (options->rotate && options->rotate < MIN_ROTATION)
        return FAIL(error, "--rotate takes at least 0.1 seconds");
    if (MAX(options->rotate, MAX(options->flight, options->flight_after)) > MAX_SPAN)
        return FAIL(error, "--rotate, --flight and --after take at most a year");
    if (options->trigger_function && (!*options->trigger_function || options->trigger_share < 0 ||
                                      options->trigger_share >= 100))
        return FAIL(error,
                    "--trigger-function takes a name and a share below 100, as in malloc:20");
    return check_outputs(options, error);
}

struct selection saver_selection(const struct saver_options *options, const struct profile *profile,
                                 uint64_t from, uint64_t to)
{
    return (struct selection){from, to, profile_first_event(profile), profile_measure(profile),
                              options->inlined};
}
