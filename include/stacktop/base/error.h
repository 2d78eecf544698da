/* A failure as one sentence for the user. Functions that can fail return false or NULL and fill
 * in the error that they were given. Only the front ends print. */
#ifndef STACKTOP_BASE_ERROR_H
#define STACKTOP_BASE_ERROR_H

#include "stacktop/base/alloc.h"

#include <stdbool.h>

struct error {
    char text[768];
};

PRINTF_LIKE(2, 3) void error_set(struct error *error, const char *format, ...);
/* Appends ": " and the text of errno, which it leaves as it was. */
PRINTF_LIKE(2, 3) void error_set_errno(struct error *error, const char *format, ...);
/* Puts context and ": " in front of what the error already says. */
PRINTF_LIKE(2, 3) void error_prefix(struct error *error, const char *format, ...);

/* For `return FAIL(error, ...)`. */
#define FAIL(...) (error_set(__VA_ARGS__), false)
#define FAIL_ERRNO(...) (error_set_errno(__VA_ARGS__), false)

#endif
