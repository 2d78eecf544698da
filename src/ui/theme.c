#include "theme.h"

#include "stacktop/base/array.h"

#include <strings.h>

static const char *const role_names[ROLE_COUNT] = {
    [ROLE_TEXT] = "text",
    [ROLE_DIM] = "dim",
    [ROLE_TITLE] = "title",
    [ROLE_HEADING] = "heading",
    [ROLE_CURSOR] = "cursor",
    [ROLE_TAB] = "tab",
    [ROLE_KEY] = "key",
    [ROLE_GOOD] = "good",
    [ROLE_WARNING] = "warning",
    [ROLE_BAD] = "bad",
    [ROLE_TASK] = "task",
    [ROLE_KERNEL] = "kernel",
    [ROLE_JIT] = "jit",
    [ROLE_INLINED] = "inlined",
    [ROLE_HISTORY] = "history",
    [ROLE_BURST] = "burst",
    [ROLE_WORSE] = "worse",
    [ROLE_BETTER] = "better",
    [ROLE_MATCH] = "match",
    [ROLE_FLAME] = "flame",
    [ROLE_FLAME_ALTERNATE] = "flame_alternate",
    [ROLE_FLAME_KERNEL] = "flame_kernel",
    [ROLE_FLAME_WORSE] = "flame_worse",
    [ROLE_FLAME_BETTER] = "flame_better",
    [ROLE_FLAME_SAME] = "flame_same",
};

static int index_of(const char *word, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!strcasecmp(word, names[i]))
            return (int)i;
    return -1;
}

static bool parse_color(const char *word, short *color)
{
    static const char *const names[] = {"default", "black",   "red",  "green", "yellow",
                                        "blue",    "magenta", "cyan", "white"};
    int named = index_of(word, names, COUNT_OF(names));
    char *end;
    long number = strtol(word, &end, 10);
    *color = (short)(named >= 0 ? named - 1 : number);
    return named >= 0 || (!*end && number >= 0 && number <= 255);
}

static bool parse_style(const char *value, struct style *style, struct error *error)
{
    static const char *const flags[] = {"bold", "dim", "reverse", "underline"};
    AUTO_FREE char *words = mem_strdup(value);
    short *color = &style->foreground;
    *style = (struct style){COLOR_DEFAULT, COLOR_DEFAULT};
    for (char *rest, *word = strtok_r(words, " \t", &rest); word;
         word = strtok_r(NULL, " \t", &rest)) {
        int flag = index_of(word, flags, COUNT_OF(flags));
        if (flag >= 0)
            style->flags |= 1U << flag;
        else if (!strcasecmp(word, "on"))
            color = &style->background;
        else if (color && parse_color(word, color))
            color = NULL;
        else
            return FAIL(error,
                        "unexpected '%s'; write COLOUR [on COLOUR] [bold] [dim] [reverse] "
                        "[underline], with colours by name or from 0 to 255",
                        word);
    }
    return color != &style->background || FAIL(error, "a colour must follow 'on'");
}

bool theme_set(struct theme *theme, const char *role, const char *value, struct error *error)
{
    int index = index_of(role, role_names, ROLE_COUNT);
    if (index < 0)
        return FAIL(error, "there is no role '%s'", role);
    return parse_style(value, &theme->styles[index], error);
}

int theme_colors(const struct theme *theme)
{
    int highest = COLOR_DEFAULT;
    for (size_t i = 0; i < ROLE_COUNT; i++)
        highest = MAX(highest, MAX(theme->styles[i].foreground, theme->styles[i].background));
    return highest + 1;
}
