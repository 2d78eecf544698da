/* Keys by name, and which action each is bound to. A key is an ASCII code or one of ncurses's. */
#ifndef UI_KEYS_H
#define UI_KEYS_H

#include "actions.h"
#include "stacktop/base/buffer.h"

#define CONTROL(letter) ((letter)&0x1f)
enum { KEY_ESCAPE = 27 };

struct keymap {
    ARRAY(struct binding {
        int key;
        enum action action;
    }) bindings;
};

/* Replaces an action's keys, and takes them from any other action. */
bool keymap_bind(struct keymap *map, enum action action, const char *keys, struct error *error);
/* ACTION_COUNT if the key is not bound. */
enum action keymap_action(const struct keymap *map, int key);
/* Appends the names of an action's first `limit` keys. */
void keymap_describe(const struct keymap *map, enum action action, size_t limit,
                     struct buffer *text);

#endif
