/* Whole reads and writes. On failure errno says why. */
#ifndef STACKTOP_BASE_FILE_H
#define STACKTOP_BASE_FILE_H

#include "stacktop/base/buffer.h"

#include <stdbool.h>

/* Replaces the contents of `into` with a file of /proc or /sys. */
PRINTF_LIKE(2, 3) bool file_load(struct buffer *into, const char *path_format, ...);
/* The number that such a file starts with, or `otherwise`. */
PRINTF_LIKE(2, 3) long long file_load_number(long long otherwise, const char *path_format, ...);
/* False if the file ends early. */
bool file_read_at(int fd, void *bytes, size_t size, uint64_t offset);
bool file_write(int fd, const void *bytes, size_t size);

#endif
