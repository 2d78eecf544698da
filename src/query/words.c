#include "stacktop/query/words.h"

#include <stdarg.h>
#include <stdio.h>
#include <uniwidth.h>

PRINTF_LIKE(1, 2) static struct words words_of(const char *format, ...)
{
    struct words words;
    va_list args;
    va_start(args, format);
    vsnprintf(words.text, sizeof words.text, format, args);
    va_end(args);
    return words;
}

struct words words_count(double count)
{
    static const char prefixes[] = "kMGTPE";
    if (count < 999.5)
        return words_of("%.0f", count);
    size_t prefix = 0;
    for (count /= 1000; count >= 999.5 && prefixes[prefix + 1]; count /= 1000)
        prefix++;
    return words_of("%.*f%c", count < 9.95, count, prefixes[prefix]);
}

struct words words_duration(uint64_t nanoseconds)
{
    if (nanoseconds < 10 * MILLISECOND && nanoseconds % MILLISECOND)
        return words_of("%.1f ms", (double)nanoseconds / MILLISECOND);
    if (nanoseconds < SECOND - MILLISECOND / 2)
        return words_of("%.0f ms", (double)nanoseconds / MILLISECOND);
    unsigned long seconds = nanoseconds / SECOND + (nanoseconds % SECOND >= SECOND / 2);
    if (seconds < 100)
        return words_of("%.*f s", seconds < 10 && nanoseconds % SECOND,
                        (double)nanoseconds / SECOND);
    if (seconds >= 3600)
        return words_of("%lu h %lu min", seconds / 3600, seconds / 60 % 60);
    return seconds % 60 ? words_of("%lu min %lu s", seconds / 60, seconds % 60)
                        : words_of("%lu min", seconds / 60);
}

struct words words_share(uint64_t part, uint64_t whole)
{
    if (!part || part >= whole)
        return words_of("%d%%", part ? 100 : 0);
    double percent = 100.0 * (double)part / (double)whole;
    return percent < 0.05 ? words_of("<0.1%%") : words_of("%.1f%%", MIN(percent, 99.9));
}

struct words words_value(enum unit unit, double value)
{
    if (value < (unit == UNIT_PER_SECOND ? 99.95 : 999.95))
        return words_of("%.1f", value);
    return value < 99999.5 && unit != UNIT_PER_SECOND ? words_of("%.0f", value)
                                                      : words_count(value);
}

const char *words_heading(const struct query *query)
{
    static const char *const times[] = {"CPU%", "WAIT%", "WALL%"};
    enum unit unit = query_unit(query);
    return unit == UNIT_SHARE        ? "SHARE"
           : unit == UNIT_PER_SECOND ? "EV/S"
                                     : times[query_selection(query)->measure];
}

const char *words_measure(const struct query *query)
{
    static const char *const times[] = {"cpu", "waiting", "wall time"};
    const struct profile *profile = query_profile(query);
    const struct selection *selection = query_selection(query);
    if (query_unit(query) != UNIT_PERCENT && selection->event < profile->events.count)
        return profile_text(profile, profile->events.items[selection->event].name);
    return times[selection->measure];
}

int words_width(const char *text)
{
    return u8_strwidth((const uint8_t *)text, "UTF-8");
}
