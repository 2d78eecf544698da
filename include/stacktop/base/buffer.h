/* Growable bytes: the writing counterpart of the cursor. A zeroed buffer is empty. */
#ifndef STACKTOP_BASE_BUFFER_H
#define STACKTOP_BASE_BUFFER_H

#include "stacktop/base/alloc.h"

#include <stdint.h>

struct buffer {
    uint8_t *bytes;
    size_t size, capacity;
};

/* Adds `size` bytes and returns them for the caller to fill. */
NEVER_NULL void *buffer_extend(struct buffer *buffer, size_t size);
void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
/* The low `size` bytes of `value`, little-endian. */
void buffer_add_uint(struct buffer *buffer, uint64_t value, size_t size);
void buffer_add_uleb(struct buffer *buffer, uint64_t value);
/* Without the NUL. */
void buffer_add_text(struct buffer *buffer, const char *text);
PRINTF_LIKE(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);
/* Adds zeros up to a multiple of `alignment`. */
void buffer_pad(struct buffer *buffer, size_t alignment);
/* Removes the first `size` bytes. */
void buffer_consume(struct buffer *buffer, size_t size);
/* The contents with a NUL after them, valid until the next change. */
NEVER_NULL char *buffer_text(struct buffer *buffer);
void buffer_deinit(struct buffer *buffer);

#define AUTO_BUFFER __attribute__((cleanup(buffer_deinit)))

#endif
