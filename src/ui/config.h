/* What the config folder and the built-in themes add up to. */
#ifndef UI_CONFIG_H
#define UI_CONFIG_H

#include "actions.h"
#include "keys.h"
#include "theme.h"

struct ui_config {
    ARRAY(struct theme) themes;
    size_t theme;
    struct keymap keys;
    bool mouse;
};

/* NULL if there is none of that name. */
struct theme *config_theme(const struct ui_config *config, const char *name);

#endif
