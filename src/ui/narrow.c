/* Actions that change which samples and frames are shown. Each can be undone. */
#include "app.h"

enum { MOST_UNDOS = 100 };

void narrow_remember(struct app *app)
{
    if (app->undo.count == MOST_UNDOS)
        memmove(app->undo.items, app->undo.items + 1, --app->undo.count * sizeof(struct undo));
    ARRAY_PUSH(&app->undo, {app->selection, app->tab, app->tab->cursor_key});
    app->hold_until = 0;
}

static struct undo *last_undo(const struct app *app)
{
    return app->undo.count ? &app->undo.items[app->undo.count - 1] : NULL;
}

void narrow_reset(struct app *app, enum action action)
{
    (void)action;
    struct error error;
    uint64_t origin = app->profile->origin;
    if (!session_reset(app->session, &error)) {
        app_say(app, ROLE_BAD, "%s", error.text);
        return;
    }
    narrow_remember(app);
    last_undo(app)->is_reset = true;
    last_undo(app)->origin = origin;
    app->now = app->profile->now;
    app->frozen = false;
    app_say(app, ROLE_TEXT, "Cleared. %s brings it back.", app_key(app, ACTION_UNDO).text);
}

static void restore(struct app *app, const struct undo *undo)
{
    struct selection selection = undo->selection;
    selection.measure = app->selection.measure;
    selection.event = app->selection.event;
    app->selection = selection;
    app_switch(app, undo->pane);
    app->pane->cursor_key = undo->cursor_key;
    app_want_lines(app);
}

void narrow_undo(struct app *app, enum action action)
{
    (void)action;
    struct error error;
    const struct undo *undo = last_undo(app);
    app->undo.count -= undo != NULL;
    if (!undo)
        app_say(app, ROLE_WARNING, "There is nothing to undo.");
    else if (!undo->is_reset)
        restore(app, undo);
    else if (!session_undo_reset(app->session, undo->origin, &error))
        app_say(app, ROLE_BAD, "%s", error.text);
}

/* Unlike undo, it passes over resets. */
void narrow_back(struct app *app, enum action action)
{
    (void)action;
    if (app->pane != app->tab) {
        app_switch(app, app->tab);
        return;
    }
    if (app->search) {
        search_cancel(app);
        return;
    }
    for (size_t i = app->undo.count; i-- > 0;) {
        struct undo *undo = &app->undo.items[i];
        if (!undo->is_reset) {
            restore(app, undo);
            memmove(undo, undo + 1, (--app->undo.count - i) * sizeof *undo);
            return;
        }
    }
    app->anchor = 0;
}

static void merge_scope(struct scope *scope, struct scope more)
{
    scope->process = more.process ? more.process : scope->process;
    scope->pool = more.pool ? more.pool : scope->pool;
    scope->cgroup = more.cgroup ? more.cgroup : scope->cgroup;
    scope->pid = more.pid ? more.pid : scope->pid;
    scope->tid = more.tid ? more.tid : scope->tid;
    scope->cpu_plus_one = more.cpu_plus_one ? more.cpu_plus_one : scope->cpu_plus_one;
}

static bool is_scope(struct scope scope)
{
    return scope.process || scope.pool || scope.cgroup || scope.pid || scope.tid ||
           scope.cpu_plus_one;
}

static struct focus_step step_for(const struct subject *subject, bool direct)
{
    return (struct focus_step){subject->key, direct,
                               subject->profile->functions.items[subject->function].kind ==
                                   CODE_INLINED};
}

static void show_result(struct app *app)
{
    if (app->pane != &app->panes[VIEW_FLAME]) {
        app_switch(app, &app->panes[VIEW_TREE]);
        app->pane->mode = 0;
    }
    app->pane->cursor_key = app->pane->top = 0;
}

void narrow_focus(struct app *app, enum action action)
{
    (void)action;
    struct subject subject = list_subject(app);
    struct focus *focus = &app->selection.focus;
    if (!is_scope(subject.scope) && (!subject.function || focus->count == SELECTION_MAX_FOCUS))
        return;
    narrow_remember(app);
    if (is_scope(subject.scope))
        merge_scope(&app->selection.scope, subject.scope);
    else if (!strcmp(QUERY_IDLE_LABEL,
                     profile_text(subject.profile,
                                  subject.profile->functions.items[subject.function].name)))
        app->selection.keep_idle = true;
    else if (!focus->count || focus->steps[focus->count - 1].function != subject.key)
        focus->steps[focus->count++] = step_for(&subject, false);
    show_result(app);
}

/* Focuses on one path of a top-down outline, not on every call of its last function. */
void narrow_to_node(struct app *app, const struct outline *outline, uint32_t node)
{
    struct focus *focus = &app->selection.focus;
    uint32_t frames = 0, known = focus->count > 0; /* the first frame is the present focus */
    for (uint32_t id = node; id; id = outline->nodes.items[id].parent)
        frames += !outline->nodes.items[id].is_task;
    uint32_t count = focus->count + frames - MIN(frames, known);
    if (count > SELECTION_MAX_FOCUS ||
        outline_function(&outline->nodes.items[node])->kind == CODE_LABEL) {
        narrow_focus(app, ACTION_FOCUS);
        return;
    }
    narrow_remember(app);
    for (uint32_t id = node, at = count; id; id = outline->nodes.items[id].parent) {
        struct subject subject = subject_of_node(outline, id);
        if (outline->nodes.items[id].is_task)
            merge_scope(&app->selection.scope, subject.scope);
        else if (at > focus->count)
            focus->steps[--at] = step_for(&subject, true);
    }
    focus->count = count;
    show_result(app);
}

void narrow_hide(struct app *app, enum action action)
{
    struct selection *selection = &app->selection;
    struct subject subject = list_subject(app);
    if (action == ACTION_HIDE_LIBRARY)
        subject.key = subject.module ? query_module_key(subject.profile, subject.module) : 0;
    if (!subject.key) {
        app_say(app, ROLE_WARNING, "Move to a function, a library or a process name first.");
    } else if (selection->hidden_count == SELECTION_MAX_HIDDEN) {
        app_say(app, ROLE_WARNING, "No more than %d things can be hidden.", SELECTION_MAX_HIDDEN);
    } else {
        narrow_remember(app);
        selection->hidden[selection->hidden_count++] = subject.key;
    }
}

void narrow_toggle(struct app *app, enum action action)
{
    struct selection *selection = &app->selection;
    bool *flag = action == ACTION_KERNEL    ? &selection->hide_kernel
                 : action == ACTION_INLINED ? &selection->inlined
                 : action == ACTION_THREADS ? &selection->threads
                                            : &selection->collapse_recursion;
    narrow_remember(app);
    *flag = !*flag;
    app_want_lines(app);
    app_say(app, ROLE_TEXT, "%s: %s", ui_action_at(action)->help,
            *flag != (action == ACTION_KERNEL) ? "on" : "off");
}
