/* The terminal: taking it over and giving it back, keys, and clipped text in a theme's roles. */
#ifndef UI_TERMINAL_H
#define UI_TERMINAL_H

#include "config.h"

#include <curses.h>

struct terminal {
    SCREEN *screen;
    FILE *input;
    bool plain; /* it has no colour, as far as is known */
    bool ascii; /* for that reason, or as the locale is not UTF-8 */
    attr_t roles[ROLE_COUNT];
};

struct key {
    int code;        /* as in keys.h; 0 for other text */
    wchar_t text;    /* if it is printable */
    int row, column; /* of KEY_MOUSE */
    mmask_t buttons;
};

bool terminal_open(struct terminal *terminal, const struct ui_config *config, struct error *error);
void terminal_close(struct terminal *terminal);
/* Falls back to a plainer theme if the terminal lacks the colours; false if it had to. */
bool terminal_use_theme(struct terminal *terminal, const struct ui_config *config);
/* False if none is waiting. */
bool terminal_read(struct key *key);
/* Sends text to the clipboard of the machine that the terminal runs on. */
void terminal_copy(const char *text, size_t size);

/* Writes along one line, up to `end`. In ASCII it replaces what cannot be shown. */
struct pen {
    const struct terminal *terminal;
    int row, column, end;
    bool selected; /* everything is in the cursor's role */
};

struct pen pen_at(const struct terminal *terminal, int row);
void pen_text(struct pen *pen, enum role role, const char *text);
/* The same, but an ellipsis shows if it is cut short. */
void pen_name(struct pen *pen, enum role role, const char *text);
PRINTF_LIKE(3, 4) void pen_printf(struct pen *pen, enum role role, const char *format, ...);
/* Writes spaces up to a column. */
void pen_fill(struct pen *pen, enum role role, int column);
/* Writes at the line's right end, and keeps later text clear of it. */
void pen_right(struct pen *pen, enum role role, const char *text);
/* The same, cut to `width` as by pen_name(). */
void pen_right_within(struct pen *pen, enum role role, int width, const char *text);
/* A bar of a fraction's height: blank for none, and visible for any more. */
const char *pen_bar(double fraction);

#endif
