#include "stacktop/query/pattern.h"

#include "stacktop/base/alloc.h"

#include <regex.h>
#include <string.h>

struct pattern {
    char *text;
    bool any_case, has_regex;
    regex_t regex;
};

struct pattern *pattern_create(const char *text)
{
    if (!*text)
        return NULL;
    struct pattern *pattern = NEW(struct pattern);
    pattern->text = mem_strdup(text);
    pattern->any_case = !strpbrk(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    int flags = REG_EXTENDED | REG_NOSUB | (pattern->any_case ? REG_ICASE : 0);
    pattern->has_regex = strpbrk(text, ".[(*+?{|^$\\") && !regcomp(&pattern->regex, text, flags);
    return pattern;
}

void pattern_destroy(struct pattern *pattern)
{
    if (!pattern)
        return;
    if (pattern->has_regex)
        regfree(&pattern->regex);
    free(pattern->text);
    free(pattern);
}

bool pattern_matches(const struct pattern *pattern, const char *name)
{
    if (pattern->any_case ? strcasestr(name, pattern->text) : strstr(name, pattern->text))
        return true;
    return pattern->has_regex && !regexec(&pattern->regex, name, 0, NULL, 0);
}
