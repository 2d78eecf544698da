/* The terminal interface. */
#ifndef STACKTOP_UI_H
#define STACKTOP_UI_H

#include "stacktop/session.h"

/* The user's themes, key bindings and defaults. */
struct ui_config;

/* Takes one line of the [defaults] section: a long option's name and its value. */
typedef bool ui_default_handler(void *context, const char *name, const char *value,
                                struct error *error);

/* Reads the XDG config folder. Errors name the file and the line. */
struct ui_config *ui_config_load(ui_default_handler *handler, void *context, struct error *error);
/* The error lists the themes that there are. */
bool ui_config_set_theme(struct ui_config *config, const char *name, struct error *error);
void ui_config_destroy(struct ui_config *config);

/* Something that a key does. */
struct ui_action {
    const char *name; /* in the [keys] section */
    const char *keys; /* the defaults, with spaces between them */
    const char *help;
};

/* Walks the table of actions; NULL past its end. */
const struct ui_action *ui_action_at(size_t index);

struct ui_options {
    struct ui_config *config;
    uint64_t interval; /* between refreshes */
    uint64_t window;   /* 0 for the default of the session's source */
    bool inlined, with_args;
    struct query *baseline; /* --diff, or NULL */
    /* False for a file that the run reads or writes already. */
    bool (*may_export)(const void *context, const char *path, struct error *error);
    const void *context;
    int quit_fd; /* readable once INT, TERM or HUP has come; not to be read */
};

/* Shows a started session until the user quits, a signal asks for it or the terminal goes away. The
 * terminal is restored by then. Keys come from /dev/tty when standard input carries a profile. */
bool ui_run(struct session *session, const struct ui_options *options, struct error *error);

#endif
