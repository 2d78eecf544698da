/* Colours, named by what they are for. */
#ifndef UI_THEME_H
#define UI_THEME_H

#include "stacktop/base/error.h"

enum role {
    ROLE_TEXT,
    ROLE_DIM,
    ROLE_TITLE,
    ROLE_HEADING,
    ROLE_CURSOR,
    ROLE_TAB,
    ROLE_KEY,
    ROLE_GOOD,
    ROLE_WARNING,
    ROLE_BAD,
    ROLE_TASK,
    ROLE_KERNEL,
    ROLE_JIT,
    ROLE_INLINED,
    ROLE_HISTORY,
    ROLE_BURST,
    ROLE_WORSE,
    ROLE_BETTER,
    ROLE_MATCH,
    ROLE_FLAME,
    ROLE_FLAME_ALTERNATE,
    ROLE_FLAME_KERNEL,
    ROLE_FLAME_WORSE,
    ROLE_FLAME_BETTER,
    ROLE_FLAME_SAME,
    ROLE_COUNT
};

enum { COLOR_DEFAULT = -1 };
enum style_flag { STYLE_BOLD = 1, STYLE_DIM = 2, STYLE_REVERSE = 4, STYLE_UNDERLINE = 8 };

struct style {
    short foreground, background;
    unsigned flags;
};

struct theme {
    char name[64];
    struct style styles[ROLE_COUNT];
};

/* Takes a line such as "cursor = black on 214 bold". */
bool theme_set(struct theme *theme, const char *role, const char *value, struct error *error);
/* How many colours a terminal needs for it. */
int theme_colors(const struct theme *theme);

#endif
