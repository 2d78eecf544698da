/* Reads folded stacks. The first frame of each line stands for the process. */
#include "folded.h"
#include "stacktop/base/map.h"
#include "stacktop/base/text.h"

#include <ctype.h>

enum { MAX_LINE = 32 << 20, MAX_QUOTED = 60, SAMPLE_TIME = 1 };
#define MAX_TOTAL (UINT64_C(1) << 62)

/* A frame of the previous line. Sorted input repeats most of them. */
struct known_frame {
    size_t end; /* where its separator is */
    uint32_t stack, depth;
};

struct folded_reader {
    struct profile *profile;
    struct map threads; /* by the string of the process's name */
    size_t line_number;
    size_t searched; /* bytes of the unfinished line */
    bool after_return;
    uint64_t total;
    size_t stacks, differential_stacks;

    struct buffer previous;
    ARRAY(struct known_frame) known;
    uint32_t thread, epoch;
    enum stop stop;
};

struct folded_reader *folded_reader_create(struct profile *profile)
{
    struct folded_reader *reader = NEW(struct folded_reader);
    reader->profile = profile;
    uint32_t samples = profile_string(profile, "samples");
    ARRAY_PUSH(&profile->events, {.name = samples, .unit = samples, .period = 1});
    profile->meta.timeless = true;
    profile->meta.target = profile_string(profile, "folded stacks");
    profile->now = SAMPLE_TIME;
    return reader;
}

void folded_reader_destroy(struct folded_reader *reader)
{
    if (!reader)
        return;
    map_deinit(&reader->threads);
    buffer_deinit(&reader->previous);
    free(reader->known.items);
    free(reader);
}

static char *trim(char *text)
{
    text += strspn(text, " \t");
    for (char *end = text + strlen(text); end > text && isblank((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

static uint32_t thread_named(struct folded_reader *reader, const char *name)
{
    struct profile *profile = reader->profile;
    uint32_t string = profile_string(profile, name);
    uint32_t thread = (uint32_t)map_get(&reader->threads, string);
    if (!thread) {
        thread = profile_add_thread(profile, profile_add_process(profile, 0, name), 0, name);
        map_put(&reader->threads, string, thread);
    }
    return thread;
}

static uint32_t frame_named(struct profile *profile, char *name)
{
    enum code_kind kind = name[0] == '[' && text_ends_with(name, "]") ? CODE_LABEL : CODE_NATIVE;
    for (enum code_kind marked = CODE_KERNEL; marked <= CODE_INLINED; marked++) {
        const char *suffix = folded_suffix(marked);
        if (text_ends_with(name, suffix) && strlen(name) > strlen(suffix)) {
            name[strlen(name) - strlen(suffix)] = '\0';
            kind = marked;
            break;
        }
    }
    return profile_named_frame(profile, profile_function(profile, name, 0, kind, false));
}

static enum stop stop_named(const char *outermost)
{
    static const char prefix[] = "[incomplete: ";
    if (!text_starts_with(outermost, prefix))
        return STOP_WHOLE;
    for (enum stop stop = STOP_WHOLE + 1; stop < STOP_COUNT; stop++)
        if (text_starts_with(outermost + strlen(prefix), stop_name(stop)))
            return stop;
    return STOP_NO_UNWIND_DATA;
}

/* Keeps the known frames that `path` begins with, and returns the rest of it. */
static char *skip_known(struct folded_reader *reader, char *path)
{
    size_t length = strlen(path), kept = 0, start = 0;
    if (reader->epoch != reader->profile->epoch)
        reader->known.count = 0;
    for (; kept < reader->known.count; kept++) {
        size_t end = reader->known.items[kept].end;
        if (end >= length ||
            memcmp(path + start, reader->previous.bytes + start, end + 1 - start) != 0)
            break;
        start = end + 1;
    }
    reader->known.count = kept;
    reader->epoch = reader->profile->epoch;
    reader->previous.size = start;
    buffer_add(&reader->previous, path + start, length + 1 - start);
    return path + start;
}

static bool add_stack(struct folded_reader *reader, char *path, uint64_t count, struct error *error)
{
    struct profile *profile = reader->profile;
    char *rest = skip_known(reader, path);
    struct known_frame last = {0};
    if (reader->known.count)
        last = reader->known.items[reader->known.count - 1];
    for (char *name; (name = strsep(&rest, ";"));) {
        last.end = (size_t)(name - path) + strlen(name);
        name = trim(name);
        if (!*name)
            continue;
        if (!reader->known.count) {
            reader->thread = thread_named(reader, name);
        } else {
            if (++last.depth > PROFILE_MAX_DEPTH)
                return FAIL(error, "the stack is deeper than the limit of %d frames",
                            PROFILE_MAX_DEPTH);
            if (last.depth == 1)
                reader->stop = stop_named(name);
            last.stack = profile_stack(profile, last.stack, frame_named(profile, name));
        }
        ARRAY_PUSH(&reader->known, last);
    }
    if (!reader->known.count)
        return FAIL(error, "there is a count but no stack");
    enum stop stop = last.stack ? reader->stop : STOP_WHOLE;
    profile_append(profile, &(struct sample){.time = SAMPLE_TIME,
                                             .weight = count,
                                             .stack = last.stack,
                                             .thread = reader->thread,
                                             .count = (uint32_t)MIN(count, UINT32_MAX),
                                             .stop = stop});
    profile->health.samples += count;
    profile->health.stops[stop] += count;
    return true;
}

static bool parse_count(struct folded_reader *reader, const char *text, uint64_t *count,
                        struct error *error)
{
    char *end;
    *count = strtoull(text, &end, 10);
    /* "12.000" is twelve to some people and twelve thousand to others. */
    if (*end && strcmp(end, ".0") != 0 && strcmp(end, ".00") != 0)
        return FAIL(error,
                    "the count %.*s is not a plain whole number; scale the counts up or "
                    "take the separators out",
                    MAX_QUOTED, text);
    if (*count > MAX_TOTAL - reader->total)
        return FAIL(error, "the counts add up to more than the limit of 2^62");
    reader->total += *count;
    return true;
}

static bool parse_line(struct folded_reader *reader, char *line, struct error *error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (text_starts_with(line, byte_order_mark))
        line += strlen(byte_order_mark);
    line = trim(line);
    char *number = folded_last_number(line);
    if (!*line || (line[0] == '#' && (!number || isblank((unsigned char)line[1]))))
        return true;
    if (!number) {
        size_t length = strlen(line), shown = MIN(length, MAX_QUOTED);
        AUTO_FREE char *tail = text_clean(line + length - shown, shown);
        return FAIL(error,
                    "'%s%s' does not end in a space and a whole number, as in 'main;work 12'",
                    shown < length ? "..." : "", tail);
    }
    uint64_t count;
    if (!parse_count(reader, number, &count, error))
        return false;
    number[-1] = '\0';
    line = trim(line);
    reader->stacks++;
    reader->differential_stacks += folded_last_number(line) != NULL;
    return !count || add_stack(reader, line, count, error);
}

static bool read_line(struct folded_reader *reader, char *line, size_t length, struct error *error)
{
    bool second_half = reader->after_return && !length && line[0] == '\n';
    reader->after_return = line[length] == '\r';
    reader->line_number += !second_half;
    line[length] = '\0';
    if (parse_line(reader, line, error))
        return true;
    error_prefix(error,
                 reader->stacks ? "line %zu"
                                : "not a recording, perf.data or folded stacks: line %zu",
                 reader->line_number);
    return false;
}

static bool finish(struct folded_reader *reader, struct buffer *input, struct error *error)
{
    char *rest = buffer_text(input);
    bool blank = !rest[strspn(rest, " \t")];
    if (reader->stacks && !blank && !folded_last_number(trim(rest)) && rest[0] != '#')
        profile_add_note(reader->profile,
                         "the file is cut short: its last line has no count and is left out", "");
    else if (!read_line(reader, rest, strlen(rest), error))
        return false;
    if (!reader->stacks)
        return FAIL(error, "there are no stacks in it");
    if (reader->differential_stacks == reader->stacks)
        return FAIL(error, "every line ends in two numbers, as in a differential profile; "
                           "give the two profiles as -i AFTER --diff BEFORE");
    return true;
}

bool folded_reader_read(struct folded_reader *reader, struct buffer *input, bool at_end,
                        struct error *error)
{
    char *text = buffer_text(input);
    size_t start = 0, end = reader->searched;
    for (;; start = ++end) {
        end += strcspn(text + end, "\r\n");
        if (end - start > MAX_LINE)
            return FAIL(error, "line %zu is longer than the limit of %d MiB",
                        reader->line_number + 1, MAX_LINE >> 20);
        if (end == input->size)
            break;
        if (!text[end])
            return FAIL(error,
                        "line %zu holds a NUL byte: this is not a recording, perf.data or "
                        "folded stacks in UTF-8",
                        reader->line_number + 1);
        if (!read_line(reader, text + start, end - start, error))
            return false;
    }
    reader->searched = end - start;
    buffer_consume(input, start);
    return !at_end || finish(reader, input, error);
}
