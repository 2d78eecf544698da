#include "stacktop/base/text.h"
#include "state.h"

#include <inttypes.h>
#include <traceevent/event-parse.h>

enum { MAX_TEXT = 256, MAX_ITEMS = 16 };

struct described_event {
    const struct tep_format_field *fields, *weight;
};

struct fields {
    struct tep_handle *parser;
    ARRAY(struct described_event) events; /* by layout */
};

struct fields *fields_create(const struct layouts *layouts)
{
    struct fields *fields = NEW(struct fields);
    ARRAY_RESIZE(&fields->events, layouts->all.count);
    for (size_t i = 0; i < layouts->all.count; i++) {
        const struct layout *layout = &layouts->all.items[i];
        const char *print = layout->format ? strstr(layout->format, "\nprint fmt:") : NULL;
        if (!print)
            continue;
        if (!fields->parser && !(fields->parser = tep_alloc()))
            mem_exhausted();
        /* The print format is a C expression, and from a file it is better left unparsed. */
        AUTO_FREE char *format =
            mem_printf("%.*s\nprint fmt: \"\"\n", (int)(print - layout->format), layout->format);
        struct tep_event *event = NULL;
        if (tep_parse_format(fields->parser, &event, format, strlen(format), "") == 0 && event)
            fields->events.items[i] = (struct described_event){
                event->format.fields,
                layout->weight ? tep_find_field(event, layout->weight) : NULL};
    }
    return fields;
}

void fields_destroy(struct fields *fields)
{
    if (!fields)
        return;
    tep_free(fields->parser);
    free(fields->events.items);
    free(fields);
}

/* A field's bytes. A dynamic one holds their place and size. */
static struct cursor locate(const struct tep_format_field *field, struct cursor raw)
{
    struct cursor rest = raw;
    cursor_take(&rest, (unsigned)field->offset);
    struct cursor bytes = cursor_split(&rest, (unsigned)field->size);
    if (!(field->flags & TEP_FIELD_IS_DYNAMIC))
        return bytes;
    rest = field->flags & TEP_FIELD_IS_RELATIVE ? rest : raw;
    cursor_take(&rest, cursor_u16(&bytes));
    return cursor_split(&rest, cursor_u16(&bytes));
}

static int64_t read_number(struct cursor *bytes, size_t size, bool is_signed)
{
    size = MIN(MAX(size, 1), 8);
    unsigned unused = 64 - 8 * (unsigned)size;
    uint64_t value = cursor_uint(bytes, size);
    return is_signed ? (int64_t)(value << unused) >> unused : (int64_t)value;
}

static void add_value(const struct tep_format_field *field, struct cursor bytes, struct buffer *out)
{
    bool is_signed = field->flags & TEP_FIELD_IS_SIGNED,
         is_array = field->flags & TEP_FIELD_IS_ARRAY;
    if ((field->flags & TEP_FIELD_IS_STRING) && strstr(field->type, "char") && bytes.left) {
        const char *start = (const char *)bytes.at;
        AUTO_FREE char *text = text_clean(start, strnlen(start, MIN(bytes.left, MAX_TEXT)));
        buffer_add_text(out, text);
        return;
    }
    for (int i = 0; bytes.left && i < MAX_ITEMS; i++) {
        int64_t value = read_number(&bytes, is_array ? field->elementsize : bytes.left, is_signed);
        buffer_add_text(out, i ? "," : "");
        if (field->flags & TEP_FIELD_IS_POINTER)
            buffer_printf(out, "0x%" PRIx64, (uint64_t)value);
        else
            buffer_printf(out, is_signed ? "%" PRId64 : "%" PRIu64, value);
    }
}

void fields_decode(const struct fields *fields, size_t layout, struct cursor raw,
                   struct buffer *out, uint64_t *weight)
{
    const struct described_event *event = &fields->events.items[layout];
    for (const struct tep_format_field *field = event->fields; field; field = field->next) {
        /* Recent kernels attach the memory that a system call's pointers lead to, which can be
         * secret. */
        if (text_starts_with(field->name, "__") && text_ends_with(field->name, "_val"))
            continue;
        struct cursor bytes = locate(field, raw);
        buffer_add_text(out, field->name);
        buffer_add_text(out, "=");
        add_value(field, bytes, out);
        buffer_add_text(out, "\n");
        if (field == event->weight) { /* a negative one is an error code, which moved nothing */
            int64_t value = read_number(&bytes, bytes.left, field->flags & TEP_FIELD_IS_SIGNED);
            *weight *= (uint64_t)MAX(value, 0);
        }
    }
}
