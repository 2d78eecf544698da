#include "stacktop/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The arguments may point into the error itself. */
PRINTF_LIKE(2, 0)
static struct error compose(const char *cause, const char *format, va_list args)
{
    struct error result;
    vsnprintf(result.text, sizeof result.text, format, args);
    size_t used = strlen(result.text);
    if (cause)
        snprintf(result.text + used, sizeof result.text - used, ": %s", cause);
    return result;
}

void error_set(struct error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    *error = compose(NULL, format, args);
    va_end(args);
}

void error_set_errno(struct error *error, const char *format, ...)
{
    int code = errno;
    va_list args;
    va_start(args, format);
    *error = compose(strerror(code), format, args);
    va_end(args);
    errno = code;
}

void error_prefix(struct error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    *error = compose(error->text, format, args);
    va_end(args);
}
