/* Views that are lines of text. Each line is also a row, so lists scroll and search them. */
#include "app.h"

#include <unistr.h>

void page_clear(struct pane *pane)
{
    ARRAY_EACH (line, &pane->lines)
        free(line->text);
    pane->lines.count = pane->rows.count = 0;
}

void page_add(struct pane *pane, enum role role, const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    if (vasprintf(&text, format, args) < 0)
        mem_exhausted();
    va_end(args);
    ARRAY_PUSH(&pane->rows,
               {.key = pane->lines.count + 1, .name = text, .item = (uint32_t)pane->lines.count});
    ARRAY_PUSH(&pane->lines, {text, role});
}

/* The bytes of the words that fit, or of as much of one word as does. */
static int fitting_length(const char *text, int width)
{
    const char *at = text, *space = NULL;
    for (; *at && width > 0; width--) {
        at += MAX(u8_strmblen((const uint8_t *)at), 1);
        space = *at == ' ' ? at : space;
    }
    return (int)((*at && space ? space : at) - text);
}

void page_wrap(struct pane *pane, enum role role, const char *lead, const char *text)
{
    for (int indent = words_width(lead); *text; lead = "") {
        int length = fitting_length(text, MAX(COLS - indent, 20));
        page_add(pane, role, "%*s%.*s", indent, lead, length, text);
        text += length;
        text += strspn(text, " ");
    }
}

void page_draw(struct app *app, struct pane *pane)
{
    size_t end = MIN(pane->top + list_height(pane), pane->lines.count);
    if (pane->view->modes) {
        struct pen pen = pen_at(&app->terminal, HEADING_LINE);
        pen_text(&pen, ROLE_HEADING, pane->view->modes[pane->mode]);
        pen_fill(&pen, ROLE_HEADING, pen.end);
    }
    for (size_t i = pane->top; i < end; i++) {
        const struct page_line *line = &pane->lines.items[i];
        struct pen pen = pen_at(&app->terminal, list_first_line(pane) + (int)(i - pane->top));
        pen.selected = pane->view->has_cursor && i == pane->cursor;
        pen_text(&pen, search_matches(app, line->text) ? ROLE_MATCH : line->role, line->text);
        pen_fill(&pen, line->role == ROLE_HEADING ? ROLE_HEADING : ROLE_TEXT, pen.end);
    }
    if (!pane->view->has_cursor && end < pane->lines.count) {
        struct pen pen = pen_at(&app->terminal, LINES - FOOTER_LINES);
        pen_right(&pen, ROLE_KEY, "↓ more");
    }
}
