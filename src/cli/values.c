/* The values of options. */
#include "options.h"

#include <ctype.h>
#include <inttypes.h>

/* A decimal number that is not negative, and what follows it. */
static bool read_number(const char *text, double *number, const char **rest)
{
    char *end;
    *number = strtod(text, &end);
    *rest = end + strspn(end, " ");
    return end != text && !strpbrk(text, "xX") && *number >= 0 && *number < 1e18;
}

bool parse_count(const char *text, uint64_t least, uint64_t most, uint64_t *count,
                 struct error *error)
{
    double number;
    const char *rest;
    *count = read_number(text, &number, &rest) ? (uint64_t)number : 0;
    return (rest != text && !*rest && (double)*count == number && *count >= least &&
            *count <= most) ||
           FAIL(error, "'%s' is not a whole number from %" PRIu64 " to %" PRIu64, text, least,
                most);
}

bool parse_size(const char *text, uint64_t least, uint64_t most, uint64_t *size,
                struct error *error)
{
    static const char units[] = "KMG";
    double number;
    const char *rest;
    bool valid = read_number(text, &number, &rest);
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    if (unit) {
        number *= 1 << 10 * (unit - units + 1);
        rest += 1 + (tolower((unsigned char)rest[1]) == 'i');
    }
    rest += toupper((unsigned char)*rest) == 'B';
    if (!valid || *rest || number < (double)least || number > (double)most)
        return FAIL(error,
                    "'%s' is not a size from %" PRIu64 " to %" PRIu64 " bytes (K, M and G work)",
                    text, least, most);
    *size = (uint64_t)number;
    return true;
}

bool parse_seconds(const char *text, uint64_t least, uint64_t *time, struct error *error)
{
    double number;
    const char *rest;
    if (!read_number(text, &number, &rest) || (*rest && strcasecmp(rest, "s") != 0) ||
        number > 1e9 || number * SECOND < (double)least)
        return FAIL(error, "'%s' is not a number of seconds from %g up", text,
                    (double)least / SECOND);
    *time = (uint64_t)(number * SECOND + 0.5);
    return true;
}

bool parse_percent(const char *text, double *percent, struct error *error)
{
    const char *rest;
    return (read_number(text, percent, &rest) && !rest[*rest == '%']) ||
           FAIL(error, "'%s' is not a percentage", text);
}

bool parse_ids(const char *text, id_list *ids, struct error *error)
{
    AUTO_FREE char *copy = mem_strdup(text);
    char *rest = copy;
    size_t before = ids->count;
    for (const char *word; (word = strtok_r(NULL, ", \t\r\n", &rest));) {
        uint64_t id;
        if (!parse_count(word, 1, INT32_MAX, &id, error))
            return false;
        ARRAY_PUSH(ids, (int32_t)id);
    }
    return ids->count > before || FAIL(error, "the list is empty");
}

bool parse_switch(const char *text, bool *on, struct error *error)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *on = i % 2;
            return true;
        }
    }
    return FAIL(error, "'%s' is neither yes nor no", text);
}
