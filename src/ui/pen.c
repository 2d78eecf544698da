#include "stacktop/query/words.h"
#include "terminal.h"

#include <math.h>
#include <unistr.h>
#include <wchar.h>

static wchar_t in_ascii(wchar_t character)
{
    static const wchar_t drawn[] = L"▁▂▃▄▅▆▇█▾▸›‹‥…×◆·▒▏─│→↑↓",
                         plain[] = L"_.:-=+*#v>><.~x*.o|-|>^v";
    const wchar_t *found = wcschr(drawn, character);
    return found ? plain[found - drawn] : L'?';
}

struct pen pen_at(const struct terminal *terminal, int row)
{
    return (struct pen){terminal, row, 0, row >= 0 && row < LINES ? COLS : 0};
}

void pen_text(struct pen *pen, enum role role, const char *text)
{
    if (pen->column >= pen->end)
        return;
    attrset(pen->terminal->roles[pen->selected ? ROLE_CURSOR : role]);
    move(pen->row, pen->column);
    ucs4_t next;
    for (const uint8_t *at = (const uint8_t *)text; (at = u8_next(&next, at));) {
        wchar_t character = (wchar_t)next;
        int width = next >= ' ' && next <= '~' ? 1 : pen->terminal->ascii ? -1 : wcwidth(character);
        if (width < 0) {
            character = in_ascii(character);
            width = 1;
        }
        if (pen->column + width > pen->end)
            return;
        if (character <= '~')
            addch((chtype)character);
        else
            addnwstr(&character, 1);
        pen->column += width;
    }
}

void pen_name(struct pen *pen, enum role role, const char *text)
{
    bool cut = pen->column + words_width(text) > pen->end;
    pen->end -= cut;
    pen_text(pen, role, text);
    pen->end += cut;
    pen_text(pen, role, cut ? "…" : "");
}

void pen_printf(struct pen *pen, enum role role, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    pen_text(pen, role, text);
}

void pen_fill(struct pen *pen, enum role role, int column)
{
    int count = MIN(column, pen->end) - pen->column;
    if (count <= 0)
        return;
    attrset(A_NORMAL);
    mvhline(pen->row, pen->column, ' ' | pen->terminal->roles[pen->selected ? ROLE_CURSOR : role],
            count);
    pen->column += count;
}

void pen_right_within(struct pen *pen, enum role role, int width, const char *text)
{
    struct pen right = *pen;
    right.column = pen->end - MIN(words_width(text), width) - 1;
    if (right.column < pen->column)
        return;
    pen->end = right.column;
    pen_text(&right, role, " ");
    pen_name(&right, role, text);
}

void pen_right(struct pen *pen, enum role role, const char *text)
{
    pen_right_within(pen, role, words_width(text), text);
}

const char *pen_bar(double fraction)
{
    static const char *const bars[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    return bars[fraction > 0 ? (int)MAX(round(MIN(fraction, 1) * 8), 1) : 0];
}
