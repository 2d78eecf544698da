/* The export prompt, and the clipboard. */
#include "app.h"

#include "stacktop/base/text.h"

#include <ctype.h>
#include <sys/stat.h>

static bool exists(const char *path)
{
    struct stat status;
    return !lstat(path, &status);
}

static char *fresh_name(const struct profile *profile)
{
    char target[25], stamp[32] = "";
    struct tm parts;
    time_t now = time(NULL);
    snprintf(target, sizeof target, "%s", profile_text(profile, profile->meta.target));
    for (char *at = target; *at; at++)
        *at = isalnum((unsigned char)*at) ? *at : '-';
    if (localtime_r(&now, &parts))
        strftime(stamp, sizeof stamp, "%H%M%S", &parts);
    char *name = mem_printf("stacktop-%s-%s.folded", target, stamp);
    for (unsigned number = 2; exists(name); number++) {
        free(name);
        name = mem_printf("stacktop-%s-%s-%u.folded", target, stamp, number);
    }
    return name;
}

void export_ask(struct app *app, enum action action)
{
    (void)action;
    AUTO_FREE char *name = fresh_name(app->profile);
    prompt_open(app, PROMPT_EXPORT, name);
    app->prompt.everything = false;
    app->prompt.in_view = app->selection;
}

void export_describe(const struct app *app, struct pen *pen)
{
    const char *narrowing = query_describe(app->query);
    if (app->prompt.kind == PROMPT_REPLACE) {
        pen_text(pen, ROLE_WARNING, "That file exists.");
    } else if (app->prompt.everything) {
        pen_right(pen, ROLE_KEY, "Tab: only what is in view");
        pen_text(pen, ROLE_TEXT, "Saves everything since the start or the last reset.");
    } else {
        pen_right(pen, ROLE_KEY, "Tab: everything");
        pen_printf(pen, ROLE_TEXT, "Saves what is in view: %s%s%s", window_describe(app).text,
                   *narrowing ? ", " : "", narrowing);
    }
}

static void step_format(struct buffer *text, bool forward)
{
    struct error error;
    size_t count;
    const struct format *formats = format_table(&count);
    const struct format *present = format_of_path(buffer_text(text), &error);
    size_t index = present ? (size_t)(present - formats) + (forward ? 1 : count - 1) : 0;
    text->size -= present ? MIN(strlen(present->suffix), text->size) : 0;
    buffer_add_text(text, formats[index % count].suffix);
}

static struct selection selection_to_save(const struct app *app)
{
    const struct selection *in_view = &app->prompt.in_view;
    if (!app->prompt.everything)
        return *in_view;
    return (struct selection){app->profile->origin, app->profile->now, in_view->event,
                              in_view->measure, in_view->inlined};
}

static bool save(struct app *app, const struct format *format, const char *path,
                 struct error *error)
{
    struct namer *namer = session_namer(app->session);
    struct selection selection = selection_to_save(app);
    app_say(app, ROLE_TEXT, "Saving %s", path);
    app_rebuild(app);
    app_draw(app);
    if (namer) {
        namer_want_all_lines(namer, format->wants_lines || selection.inlined);
        namer_finish(namer);
        app_want_lines(app);
    }
    app_rebuild(app);
    struct export_job job = {query_fork(app->query), app->prompt.everything ? NULL : app->baseline,
                             app->options->with_args};
    query_update(job.query, &selection);
    bool saved = format_save(format, &job, path, error);
    query_destroy(job.query);
    return saved;
}

/* After a failure the prompt stays, so that the name can be corrected. */
static void submit(struct app *app, bool may_replace)
{
    struct error error;
    const char *typed = buffer_text(&app->prompt.text), *home = getenv("HOME");
    AUTO_FREE char *path = home && text_starts_with(typed, "~/")
                               ? mem_printf("%s%s", home, typed + 1)
                               : mem_strdup(typed);
    const struct format *format = format_of_path(path, &error);
    if (!app->options->may_export(app->options->context, path, &error))
        format = NULL;
    app->prompt.kind = PROMPT_EXPORT;
    if (!strcmp(path, "-")) {
        app_say(app, ROLE_BAD, "Standard output is the screen; give a file name.");
    } else if (format && exists(path) && !may_replace) {
        app->prompt.kind = PROMPT_REPLACE;
    } else if (format && save(app, format, path, &error)) {
        app->prompt.kind = PROMPT_NONE;
        app_say(app, ROLE_GOOD, "Saved %s to %s",
                app->prompt.everything ? "everything" : "what is in view", path);
    } else {
        app_say(app, ROLE_BAD, "%s", error.text);
    }
}

bool export_take(struct app *app, int key)
{
    struct prompt *prompt = &app->prompt;
    if (prompt->kind == PROMPT_REPLACE && key != 'y' && key != 'Y')
        prompt->kind = PROMPT_EXPORT;
    else if (prompt->kind == PROMPT_REPLACE || key == '\n')
        submit(app, prompt->kind == PROMPT_REPLACE);
    else if (key == '\t')
        prompt->everything = !prompt->everything;
    else if (key == KEY_UP || key == KEY_DOWN)
        step_format(&prompt->text, key == KEY_DOWN);
    else
        return false;
    return true;
}

void export_copy(struct app *app, enum action action)
{
    (void)action;
    struct error error;
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        mem_exhausted();
    app_rebuild(app);
    bool written = report_write(
        &(struct export_job){app->query, app->baseline, app->options->with_args}, out, &error);
    fclose(out);
    if (written)
        terminal_copy(text, size);
    app_say(app, written ? ROLE_GOOD : ROLE_BAD, "%s",
            written ? "Sent a summary to the clipboard (the terminal must allow OSC 52)."
                    : error.text);
}
