/* The one list of options. */
#ifndef CLI_OPTION_TABLE_H
#define CLI_OPTION_TABLE_H

#include "options.h"

typedef bool setter(struct options *options, void *field, const char *value, struct error *error);

enum row_flags {
    LIVE = 1,    /* makes no sense with -i */
    DEFAULT = 2, /* can be set in the config file */
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is that of reading a row
struct option_row {
    const char *name; /* NULL for a heading */
    char letter;
    const char *argument, *help;
    setter *set; /* NULL for an action, which `field` then is */
    size_t field;
    enum row_flags flags;
};

enum { MAX_OPTION_ROWS = 64 }; /* options.given has a bit for each */

extern const struct option_row option_rows[];
extern const size_t option_row_count;

#endif
