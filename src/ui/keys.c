#include "keys.h"

#include <ctype.h>
#include <curses.h>
#include <strings.h>

static const struct {
    const char *name;
    int key;
} named_keys[] = {
    {"Space", ' '},        {"Enter", '\n'},         {"Esc", KEY_ESCAPE}, {"Tab", '\t'},
    {"BackTab", KEY_BTAB}, {"Bksp", KEY_BACKSPACE}, {"Up", KEY_UP},      {"Down", KEY_DOWN},
    {"Left", KEY_LEFT},    {"Right", KEY_RIGHT},    {"PgUp", KEY_PPAGE}, {"PgDn", KEY_NPAGE},
    {"Home", KEY_HOME},    {"End", KEY_END},        {"Del", KEY_DC},
};

enum { FUNCTION_KEYS = 12 };

/* Zero if there is no such key. */
static int parse_key(const char *name)
{
    if (!name[1])
        return name[0] > ' ' && name[0] <= '~' ? name[0] : 0;
    if (name[0] == '^' && isalpha((unsigned char)name[1]) && !name[2])
        return CONTROL(name[1]);
    for (size_t i = 0; i < COUNT_OF(named_keys); i++)
        if (!strcasecmp(name, named_keys[i].name))
            return named_keys[i].key;
    char *end;
    long number = strtol(name + 1, &end, 10);
    bool is_function_key = strchr("Ff", name[0]) && !*end && number > 0 && number <= FUNCTION_KEYS;
    return is_function_key ? KEY_F((int)number) : 0;
}

static void add_name(struct buffer *text, int key)
{
    for (size_t i = 0; i < COUNT_OF(named_keys); i++) {
        if (named_keys[i].key == key) {
            buffer_add_text(text, named_keys[i].name);
            return;
        }
    }
    if (key > KEY_F0)
        buffer_printf(text, "F%d", key - KEY_F0);
    else
        buffer_printf(text, key < ' ' ? "^%c" : "%c", key < ' ' ? key + '@' : key);
}

static void unbind(struct keymap *map, enum action action, int key)
{
    size_t kept = 0;
    ARRAY_EACH (binding, &map->bindings)
        if (binding->action != action && binding->key != key)
            map->bindings.items[kept++] = *binding;
    map->bindings.count = kept;
}

bool keymap_bind(struct keymap *map, enum action action, const char *keys, struct error *error)
{
    AUTO_FREE char *words = mem_strdup(keys);
    unbind(map, action, 0);
    for (char *rest, *word = strtok_r(words, " \t", &rest); word;
         word = strtok_r(NULL, " \t", &rest)) {
        int key = parse_key(word);
        if (!key)
            return FAIL(error,
                        "there is no key '%s'; write keys like x, ^X, F5, Enter or PgUp, "
                        "with spaces between them",
                        word);
        unbind(map, ACTION_COUNT, key);
        ARRAY_PUSH(&map->bindings, {key, action});
    }
    return true;
}

enum action keymap_action(const struct keymap *map, int key)
{
    ARRAY_EACH (binding, &map->bindings)
        if (binding->key == key)
            return binding->action;
    return ACTION_COUNT;
}

void keymap_describe(const struct keymap *map, enum action action, size_t limit,
                     struct buffer *text)
{
    size_t count = 0;
    ARRAY_EACH (binding, &map->bindings) {
        if (binding->action == action && count < limit) {
            buffer_add_text(text, count++ ? " " : "");
            add_name(text, binding->key);
        }
    }
}
