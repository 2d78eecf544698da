/* What a launched command has written to the terminal. */
#include "app.h"

#include "stacktop/base/text.h"

enum { MOST_BYTES = 1 << 16, TAB_STOP = 8 };

/* Past an escape sequence such as a colour, which would otherwise show as debris. */
static size_t skip_sequence(const char *bytes, size_t at, size_t end)
{
    for (at += 2; at < end && bytes[at] >= ' ' && bytes[at] < '@';)
        at++;
    return at;
}

static void add_line(struct pane *pane, const char *bytes, size_t size)
{
    AUTO_BUFFER struct buffer plain = {0};
    for (size_t at = 0; at < size; at++) {
        if (bytes[at] == '\033' && at + 1 < size && bytes[at + 1] == '[')
            at = skip_sequence(bytes, at, size);
        else if (bytes[at] == '\t')
            buffer_printf(&plain, "%*s", TAB_STOP - (int)(plain.size % TAB_STOP), "");
        else if (bytes[at] != '\r')
            buffer_add(&plain, &bytes[at], 1);
        else if (at + 1 < size)
            plain.size = 0;
    }
    AUTO_FREE char *clean = text_clean(buffer_text(&plain), plain.size);
    page_wrap(pane, ROLE_TEXT, "", *clean ? clean : " ");
}

/* It follows the end for as long as that is in view. */
static void build(struct app *app, struct pane *pane)
{
    size_t size;
    const char *bytes = session_command_output(app->session, &size);
    bool at_end = pane->cursor + list_height(pane) >= pane->rows.count;
    page_clear(pane);
    for (size_t at = size - MIN(size, MOST_BYTES); at < size;) {
        const char *newline = memchr(bytes + at, '\n', size - at);
        size_t length = newline ? (size_t)(newline - bytes) - at : size - at;
        add_line(pane, bytes + at, length);
        at += length + 1;
    }
    if (!size)
        page_add(pane, ROLE_DIM, "  %s",
                 app->status->source == SOURCE_LAUNCHED
                     ? "The command has written nothing to the terminal."
                     : "Only a launched command's output is shown.");
    if (at_end)
        pane->cursor_key = pane->rows.count;
}

const struct view output_view = {"Output", ACTION_OUTPUT, .build = build, .draw = page_draw};
