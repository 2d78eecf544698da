/* Reads config.ini and themes, which are INI files. */
#include "config.h"

#include "stacktop/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ini.h>
#include <strings.h>

enum { MAX_FILE_SIZE = 1 << 20 };

static const struct {
    const char *name, *text;
} built_in_themes[] = {
#include "themes.inc"
};

struct parse {
    struct ui_config *config;
    struct theme *theme; /* NULL in config.ini */
    ui_default_handler *handler;
    void *context;
    const char *rest;
    int line, failed_line;
    struct error *error;
};

/* Feeds inih a line without its indentation, which it would take for a continuation. */
static char *next_line(char *line, int size, void *stream)
{
    struct parse *parse = stream;
    if (!*parse->rest || parse->failed_line)
        return NULL;
    const char *start = parse->rest + strspn(parse->rest, " \t");
    size_t length = strcspn(start, "\r\n");
    const char *end = start + length;
    parse->rest = end + (text_starts_with(end, "\r\n") ? 2 : *end != '\0');
    parse->line++;
    if (*start == '#' || *start == ';')
        length = 0;
    if (length + 2 > (size_t)size) {
        parse->failed_line = parse->line;
        error_set(parse->error, "the line is longer than %d bytes", size - 2);
        return NULL;
    }
    snprintf(line, (size_t)size, "%.*s\n", (int)length, start);
    return line;
}

static bool set_keys(struct parse *parse, const char *name, const char *value)
{
    for (enum action action = 0; action < ACTION_COUNT; action++)
        if (!strcmp(name, ui_action_at(action)->name))
            return keymap_bind(&parse->config->keys, action, value, parse->error);
    return FAIL(parse->error, "there is no action '%s'", name);
}

static bool set_screen(struct parse *parse, const char *name, const char *value)
{
    if (strcmp(name, "mouse") != 0)
        return FAIL(parse->error, "there is no setting '%s' in [screen]", name);
    parse->config->mouse = !strcasecmp(value, "yes");
    return parse->config->mouse || !strcasecmp(value, "no") ||
           FAIL(parse->error, "mouse must be yes or no");
}

/* In lower case and without spaces. */
static char *plain_word(const char *text)
{
    char *word = mem_strdup(text), *end = word;
    for (; *text; text++)
        if (*text != ' ' && *text != '\t')
            *end++ = (char)(*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text);
    *end = '\0';
    return word;
}

/* Without a comment after it, quotes around it, or the no-break spaces that pasting brings. */
static char *plain_value(const char *text)
{
    static const char no_break_space[] = "\xc2\xa0";
    char *value = mem_strdup(text), *end = value;
    while (*text) {
        bool is_no_break = text_starts_with(text, no_break_space);
        bool is_space = is_no_break || *text == ' ' || *text == '\t';
        if (*text == '#' && end > value && end[-1] == ' ')
            break;
        if (!is_space || end > value)
            *end++ = (char)(is_space ? ' ' : *text);
        text += is_no_break ? strlen(no_break_space) : 1;
    }
    while (end > value && end[-1] == ' ')
        end--;
    *end = '\0';
    if (end - value > 2 && strchr("\"'", *value) && end[-1] == *value) {
        end[-1] = '\0';
        memmove(value, value + 1, (size_t)(end - value - 1));
    }
    return value;
}

static bool apply(struct parse *parse, const char *section, const char *name, const char *value)
{
    if (parse->theme)
        return !strcmp(section, "theme") ? theme_set(parse->theme, name, value, parse->error)
                                         : FAIL(parse->error, "'%s' is not under [theme]", name);
    if (!strcmp(section, "defaults") && !strcmp(name, "theme"))
        return ui_config_set_theme(parse->config, value, parse->error);
    if (!strcmp(section, "defaults"))
        return parse->handler(parse->context, name, value, parse->error);
    if (!strcmp(section, "keys"))
        return set_keys(parse, name, value);
    if (!strcmp(section, "screen"))
        return set_screen(parse, name, value);
    return FAIL(parse->error, "'%s' is not under [defaults], [keys] or [screen]", name);
}

static int take_setting(void *user, const char *section, const char *name, const char *value)
{
    struct parse *parse = user;
    AUTO_FREE char *plain_section = plain_word(section);
    AUTO_FREE char *plain_name = plain_word(name);
    AUTO_FREE char *plain = plain_value(value);
    if (!apply(parse, plain_section, plain_name, plain))
        parse->failed_line = parse->line;
    return !parse->failed_line;
}

static bool parse_text(struct parse parse, const char *text, const char *path)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    parse.rest = text + (text_starts_with(text, byte_order_mark) ? strlen(byte_order_mark) : 0);
    int line = ini_parse_stream(next_line, &parse, take_setting, &parse);
    if (!line && !parse.failed_line)
        return true;
    if (line && line != parse.failed_line)
        error_set(parse.error, "expected [section] or name = value");
    AUTO_FREE char *cause = text_clean(parse.error->text, strlen(parse.error->text));
    return FAIL(parse.error, "%s:%d: %s", path, line ? line : parse.failed_line, cause);
}

static bool parse_file(struct parse parse, const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT || errno == ENOTDIR || FAIL_ERRNO(parse.error, "%s", path);
    AUTO_FREE char *text = mem_resize(NULL, MAX_FILE_SIZE + 1, 1);
    ssize_t size = read(fd, text, MAX_FILE_SIZE + 1);
    if (size < 0)
        return FAIL_ERRNO(parse.error, "%s", path);
    if (size > MAX_FILE_SIZE)
        return FAIL(parse.error, "%s: the file is larger than 1 MiB", path);
    if (memchr(text, '\0', (size_t)size))
        return FAIL(parse.error, "%s: the file has NUL bytes; save it as UTF-8, not UTF-16", path);
    text[size] = '\0';
    return parse_text(parse, text, path);
}

struct theme *config_theme(const struct ui_config *config, const char *name)
{
    ARRAY_EACH (theme, &config->themes)
        if (!strcasecmp(theme->name, name))
            return theme;
    return NULL;
}

/* A user's theme changes the built-in one of its name, or else starts from "dark". */
static struct theme *theme_to_fill(struct ui_config *config, const char *name)
{
    struct theme *known = config_theme(config, name), *dark = config_theme(config, "dark");
    if (known)
        return known;
    struct theme theme = dark ? *dark : (struct theme){0};
    snprintf(theme.name, sizeof theme.name, "%s", name);
    ARRAY_PUSH(&config->themes, theme);
    return &config->themes.items[config->themes.count - 1];
}

static int is_theme_file(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && text_ends_with(entry->d_name, ".ini");
}

static bool load_themes(struct parse parse, const char *folder)
{
    AUTO_FREE char *themes = mem_printf("%s/themes", folder);
    AUTO_FREE struct dirent **entries = NULL;
    bool loaded = true;
    for (int i = 0, count = scandir(themes, &entries, is_theme_file, alphasort); i < count; i++) {
        AUTO_FREE struct dirent *entry = entries[i];
        AUTO_FREE char *name = text_clean(entry->d_name, strlen(entry->d_name) - strlen(".ini"));
        AUTO_FREE char *path = mem_printf("%s/%s", themes, entry->d_name);
        parse.theme = theme_to_fill(parse.config, name);
        loaded = loaded && parse_file(parse, path);
    }
    return loaded;
}

static bool load_built_ins(struct parse parse)
{
    for (enum action action = 0; action < ACTION_COUNT; action++)
        if (!keymap_bind(&parse.config->keys, action, ui_action_at(action)->keys, parse.error))
            return false;
    for (size_t i = 0; i < COUNT_OF(built_in_themes); i++) {
        parse.theme = theme_to_fill(parse.config, built_in_themes[i].name);
        if (!parse_text(parse, built_in_themes[i].text, built_in_themes[i].name))
            return false;
    }
    return ui_config_set_theme(parse.config, "dark", parse.error);
}

/* A home that this user cannot enter, as after su, has no configuration. */
static bool load_folder(struct parse parse)
{
    const char *base = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    AUTO_FREE char *folder = base && *base == '/'
                                 ? mem_printf("%s/stacktop", base)
                                 : mem_printf("%s/.config/stacktop", home ? home : "");
    AUTO_FREE char *path = mem_printf("%s/config.ini", folder);
    return access(folder, F_OK) != 0 || (load_themes(parse, folder) && parse_file(parse, path));
}

struct ui_config *ui_config_load(ui_default_handler *handler, void *context, struct error *error)
{
    struct ui_config *config = NEW(struct ui_config);
    struct parse parse = {config, .handler = handler, .context = context, .error = error};
    config->mouse = true;
    if (load_built_ins(parse) && load_folder(parse))
        return config;
    ui_config_destroy(config);
    return NULL;
}

bool ui_config_set_theme(struct ui_config *config, const char *name, struct error *error)
{
    const struct theme *found = config_theme(config, name);
    if (found) {
        config->theme = (size_t)(found - config->themes.items);
        return true;
    }
    AUTO_BUFFER struct buffer names = {0};
    ARRAY_EACH (theme, &config->themes)
        buffer_printf(&names, "%s%s", names.size ? ", " : "", theme->name);
    return FAIL(error, "there is no theme '%s'; the themes are %s", name, buffer_text(&names));
}

void ui_config_destroy(struct ui_config *config)
{
    free(config->themes.items);
    free(config->keys.bindings.items);
    free(config);
}
