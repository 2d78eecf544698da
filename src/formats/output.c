#include "output.h"

#include <string.h>

void output_drain(struct buffer *buffer, FILE *out)
{
    if (buffer->size)
        fwrite(buffer->bytes, 1, buffer->size, out);
    buffer->size = 0;
}

/* Writes backwards from `end`, at least `width` digits, and returns the first. */
static char *digits_before(char *end, uint64_t number, int width)
{
    for (; number || width > 0; number /= 10, width--)
        *--end = (char)('0' + number % 10);
    return end;
}

void output_number(struct buffer *buffer, uint64_t number)
{
    char text[20], *end = text + sizeof text, *start = digits_before(end, number, 1);
    buffer_add(buffer, start, (size_t)(end - start));
}

void output_microseconds(struct buffer *buffer, uint64_t nanoseconds)
{
    char text[21], *end = text + sizeof text, *point = digits_before(end, nanoseconds % 1000, 3);
    *--point = '.';
    char *start = digits_before(point, nanoseconds / 1000, 1);
    buffer_add(buffer, start, (size_t)(end - start));
}

static void add_escaped(struct buffer *buffer, const char *text, const char *special,
                        const char *const *escapes)
{
    for (;; text++) {
        size_t plain = strcspn(text, special);
        buffer_add(buffer, text, plain);
        text += plain;
        if (!*text)
            return;
        buffer_add_text(buffer, escapes[strchr(special, *text) - special]);
    }
}

void output_json(struct buffer *buffer, const char *text)
{
    static const char *const escapes[] = {"\\\"", "\\\\", "\\u003c"};
    ADD_LITERAL(buffer, "\"");
    add_escaped(buffer, text, "\"\\<", escapes);
    ADD_LITERAL(buffer, "\"");
}

void output_xml(struct buffer *buffer, const char *text)
{
    static const char *const escapes[] = {"&amp;", "&lt;", "&gt;", "&quot;"};
    add_escaped(buffer, text, "&<>\"", escapes);
}
