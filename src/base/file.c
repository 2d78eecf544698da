#include "stacktop/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

PRINTF_LIKE(2, 0) static bool load(struct buffer *into, const char *path_format, va_list args)
{
    enum { PIECE = 4096 };
    char path[PATH_MAX];
    vsnprintf(path, sizeof path, path_format, args);
    into->size = 0;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    for (;;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer_extend(into, PIECE), PIECE));
        into->size -= PIECE;
        if (got <= 0)
            return got == 0;
        into->size += (size_t)got;
    }
}

bool file_load(struct buffer *into, const char *path_format, ...)
{
    va_list args;
    va_start(args, path_format);
    bool loaded = load(into, path_format, args);
    va_end(args);
    return loaded;
}

long long file_load_number(long long otherwise, const char *path_format, ...)
{
    AUTO_BUFFER struct buffer contents = {0};
    va_list args;
    va_start(args, path_format);
    bool loaded = load(&contents, path_format, args);
    va_end(args);
    char *text = buffer_text(&contents), *end;
    long long number = strtoll(text, &end, 10);
    return loaded && end != text ? number : otherwise;
}

bool file_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done)));
        if (got == 0)
            errno = ENODATA;
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

bool file_write(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t put = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (put < 0)
            return false;
        done += (size_t)put;
    }
    return true;
}
