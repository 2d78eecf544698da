/* One line of typing. */
#include "app.h"

#include "stacktop/base/text.h"

#include <limits.h>
#include <unistr.h>

void prompt_open(struct app *app, enum prompt_kind kind, const char *text)
{
    app->prompt.kind = kind;
    app->prompt.text.size = 0;
    buffer_add_text(&app->prompt.text, text);
}

static void edit(struct buffer *text, const struct key *key, size_t limit)
{
    enum { LONGEST_CHARACTER = 4 };
    uint8_t bytes[LONGEST_CHARACTER];
    ucs4_t last;
    int length = key->text ? u8_uctomb(bytes, (ucs4_t)key->text, sizeof bytes) : 0;
    if (length > 0 && text->size + (size_t)length < limit) {
        AUTO_FREE char *clean = text_clean((const char *)bytes, (size_t)length);
        buffer_add_text(text, clean);
    } else if (key->code == CONTROL('U')) {
        text->size = 0;
    } else if (key->code == KEY_BACKSPACE && text->size) {
        text->size = (size_t)(u8_prev(&last, text->bytes + text->size, text->bytes) - text->bytes);
    }
}

void prompt_take(struct app *app, const struct key *key)
{
    struct prompt *prompt = &app->prompt;
    bool exporting = prompt->kind >= PROMPT_EXPORT;
    if (exporting && export_take(app, key->code))
        return;
    if (key->code == KEY_ESCAPE && !exporting)
        search_cancel(app);
    if (key->code == KEY_ESCAPE || key->code == '\n') {
        prompt->kind = PROMPT_NONE;
        return;
    }
    edit(&prompt->text, key, exporting ? PATH_MAX : SELECTION_MAX_FILTER);
    if (!exporting)
        search_changed(app);
}
