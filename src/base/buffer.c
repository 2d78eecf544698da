#include "stacktop/base/buffer.h"

#include "stacktop/base/array.h"

#include <stdarg.h>
#include <stdio.h>

void *buffer_extend(struct buffer *buffer, size_t size)
{
    buffer->bytes = array_reserve(buffer->bytes, &buffer->capacity, buffer->size + size, 1);
    buffer->size += size;
    return buffer->bytes + buffer->size - size;
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size)
        memcpy(buffer_extend(buffer, size), bytes, size);
}

void buffer_add_uint(struct buffer *buffer, uint64_t value, size_t size)
{
    buffer_add(buffer, &value, size);
}

void buffer_add_uleb(struct buffer *buffer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_add_uint(buffer, value | 0x80, 1);
    buffer_add_uint(buffer, value, 1);
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    for (size_t room = 128;;) {
        va_list args;
        va_start(args, format);
        int result = vsnprintf(buffer_extend(buffer, room), room, format, args);
        va_end(args);
        size_t length = (size_t)MAX(result, 0);
        buffer->size -= room;
        if (length < room) {
            buffer->size += length;
            return;
        }
        room = length + 1;
    }
}

void buffer_pad(struct buffer *buffer, size_t alignment)
{
    size_t missing = roundup(buffer->size, alignment) - buffer->size;
    memset(buffer_extend(buffer, missing), 0, missing);
}

void buffer_consume(struct buffer *buffer, size_t size)
{
    buffer->size -= size;
    if (size && buffer->size)
        memmove(buffer->bytes, buffer->bytes + size, buffer->size);
}

char *buffer_text(struct buffer *buffer)
{
    *(char *)buffer_extend(buffer, 1) = '\0';
    buffer->size--;
    return (char *)buffer->bytes;
}

void buffer_deinit(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
