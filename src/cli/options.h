/* The command line. One table gives the parsing, the config file's defaults and --help. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "stacktop/capture.h"
#include "stacktop/ui.h"

#define STACKTOP_VERSION "0.1.0"

enum action { ACTION_PROFILE, ACTION_HELP, ACTION_VERSION, ACTION_CHECK, ACTION_LIST_EVENTS };

struct options {
    enum action action;
    bool batch;
    struct capture_options capture;
    struct saver_options saving;
    struct session_options session;
    struct ui_options ui;
    const char *theme, *diff, *stats;

    const struct format *format; /* for the next -o */
    bool has_after;
    uint64_t given; /* a bit for each row of the table that the command line has set */
    ARRAY(char *) strings;
};

/* `options` must stay where it is. */
void options_init(struct options *options);
void options_deinit(struct options *options);
bool options_parse(struct options *options, int argc, char **argv, struct error *error);
/* A ui_default_handler. The command line wins. */
bool options_set_default(void *options, const char *name, const char *value, struct error *error);
/* Checks the options against each other, and settles what follows from them. */
bool options_complete(struct options *options, struct error *error);

/* option_table.c */
void options_print_help(FILE *out);

/* clashes.c. Refuses to write over the input, or twice to one file. */
/* `context` is the options. `path` is one more file, from the export key, or NULL. */
bool options_check_export(const void *context, const char *path, struct error *error);

/* values.c. Each takes the whole text or fails. */
bool parse_count(const char *text, uint64_t least, uint64_t most, uint64_t *count,
                 struct error *error);
/* Bytes, with an optional K, M or G. */
bool parse_size(const char *text, uint64_t least, uint64_t most, uint64_t *size,
                struct error *error);
bool parse_seconds(const char *text, uint64_t least, uint64_t *time, struct error *error);
bool parse_percent(const char *text, double *percent, struct error *error);
bool parse_ids(const char *text, id_list *ids, struct error *error);
bool parse_switch(const char *text, bool *on, struct error *error);

#endif
