/* Pieces of text for the writers, which fill a buffer and drain it into the file as they go. */
#ifndef FORMATS_OUTPUT_H
#define FORMATS_OUTPUT_H

#include "stacktop/base/buffer.h"

#include <stdio.h>

#define ADD_LITERAL(buffer, literal) buffer_add(buffer, "" literal, sizeof(literal) - 1)

void output_drain(struct buffer *buffer, FILE *out);

static inline void output_drain_if_full(struct buffer *buffer, FILE *out)
{
    if (buffer->size >= 64 * 1024)
        output_drain(buffer, out);
}

/* For numbers that come by the million, where printf() would be most of the cost. */
void output_number(struct buffer *buffer, uint64_t number);
void output_microseconds(struct buffer *buffer, uint64_t nanoseconds);

/* These take clean text (text_clean). A JSON string comes with its quotes, and is safe inside a
 * page's script element. */
void output_json(struct buffer *buffer, const char *text);
void output_xml(struct buffer *buffer, const char *text);

#endif
