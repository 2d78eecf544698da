#include "app.h"

static const struct {
    struct ui_action text;
    void (*run)(struct app *app, enum action action); /* NULL if only views know what to do */
} actions[ACTION_COUNT] = {
    [ACTION_SAMPLE] = {{"sample", "s Space", "start or stop sampling"}, app_toggle_sampling},
    [ACTION_RESET] = {{"reset", "r", "clear the data"}, narrow_reset},
    [ACTION_UNDO] = {{"undo", "u", "undo a reset or narrowing"}, narrow_undo},
    [ACTION_FREEZE] = {{"freeze", "z", "freeze the display"}, window_freeze},
    [ACTION_EXPORT] = {{"export", "e", "save to a file"}, export_ask},
    [ACTION_COPY] = {{"copy", "y", "copy a summary"}, export_copy},
    [ACTION_TREE] = {{"tree", "1", "Tree"}, app_show},
    [ACTION_FUNCTIONS] = {{"functions", "2", "Functions"}, app_show},
    [ACTION_FLAME] = {{"flame", "3", "Flame graph"}, app_show},
    [ACTION_TASKS] = {{"tasks", "4", "Tasks"}, app_show},
    [ACTION_TIMELINE] = {{"timeline", "5", "Timeline"}, app_show},
    [ACTION_HEALTH] = {{"health", "6", "Health"}, app_show},
    [ACTION_OUTPUT] = {{"output", "7", "the command's output"}, app_show},
    [ACTION_BRANCHES] = {{"branches", "8", "hot branches"}, app_show},
    [ACTION_CALLERS] = {{"callers", "c", "callers and callees"}, app_show},
    [ACTION_SOURCE] = {{"source", "a", "source and assembly"}, app_show},
    [ACTION_MISSING] = {{"missing", "!", "what is missing, the fix"}, app_show},
    [ACTION_HELP] = {{"help", "? F1", "this help"}, app_show},
    [ACTION_NEXT_VIEW] = {{"next_view", "Tab", "next view"}, app_step_view},
    [ACTION_PREVIOUS_VIEW] = {{"previous_view", "BackTab", "previous view"}, app_step_view},
    [ACTION_MODE] = {{"mode", "m", "the view's next grouping"}, app_next_mode},
    [ACTION_INVERT] = {{"invert", "I", "invert the tree"}, app_invert},
    [ACTION_SORT_LEFT] = {{"sort_left", "<", "sort by column to the left"}, table_step_sort},
    [ACTION_SORT_RIGHT] = {{"sort_right", ">", "sort by column to the right"}, table_step_sort},
    [ACTION_THEME] = {{"theme", "T", "next theme"}, app_next_theme},
    [ACTION_REDRAW] = {{"redraw", "^L", "repaint the screen"}, app_redraw},
    [ACTION_QUIT] = {{"quit", "q", "quit"}, app_quit},
    [ACTION_UP] = {{"up", "Up k", "move up"}, list_move},
    [ACTION_DOWN] = {{"down", "Down j", "move down"}, list_move},
    [ACTION_LEFT] = {{"left", "Left h", "close, or go to the caller"}},
    [ACTION_RIGHT] = {{"right", "Right l", "open, or spell out a chain"}},
    [ACTION_PAGE_UP] = {{"page_up", "PgUp ^B", "a page up"}, list_move},
    [ACTION_PAGE_DOWN] = {{"page_down", "PgDn ^F", "a page down"}, list_move},
    [ACTION_TOP] = {{"top", "g Home", "first row"}, list_move},
    [ACTION_BOTTOM] = {{"bottom", "G End", "last row"}, list_move},
    [ACTION_OPEN] = {{"open", "+ =", "open the row"}},
    [ACTION_CLOSE] = {{"close", "-", "close the row"}},
    [ACTION_OPEN_ALL] = {{"open_all", "*", "open everything below"}},
    [ACTION_FOCUS] = {{"focus", "Enter", "focus on the selection"}, narrow_focus},
    [ACTION_BACK] = {{"back", "Esc Bksp", "go back"}, narrow_back},
    [ACTION_SEARCH] = {{"search", "/", "search, also inside folds"}, search_ask},
    [ACTION_NEXT_MATCH] = {{"next_match", "n", "next match"}, search_step},
    [ACTION_PREVIOUS_MATCH] = {{"previous_match", "N", "previous match"}, search_step},
    [ACTION_FILTER] = {{"filter", "\\", "keep stacks that match"}, search_ask},
    [ACTION_HIDE] = {{"hide", "x", "hide the selection"}, narrow_hide},
    [ACTION_HIDE_LIBRARY] = {{"hide_library", "X", "hide its whole library"}, narrow_hide},
    [ACTION_KERNEL] = {{"kernel", "K", "kernel frames"}, narrow_toggle},
    [ACTION_INLINED] = {{"inlined", "i", "inlined frames"}, narrow_toggle},
    [ACTION_THREADS] = {{"threads", "H", "threads as frames"}, narrow_toggle},
    [ACTION_RECURSION] = {{"recursion", "R", "collapse recursion"}, narrow_toggle},
    [ACTION_LONGER] = {{"longer", "w", "longer window"}, window_resize},
    [ACTION_SHORTER] = {{"shorter", "W", "shorter window"}, window_resize},
    [ACTION_EARLIER] = {{"earlier", "[", "move the window back"}, window_move},
    [ACTION_LATER] = {{"later", "]", "move the window forward"}, window_move},
    [ACTION_BASELINE] = {{"baseline", "b", "mark or drop a baseline"}, window_mark_baseline},
    [ACTION_MEASURE] = {{"measure", "o", "CPU, waiting or wall time"}, app_next_measure},
    [ACTION_EVENT] = {{"event", "E", "next event"}, app_next_event},
};

const struct ui_action *ui_action_at(size_t index)
{
    return index < ACTION_COUNT ? &actions[index].text : NULL;
}

void action_run(struct app *app, enum action action)
{
    const struct view *view = app->pane->view;
    if (view->act && view->act(app, action))
        return;
    if (actions[action].run)
        actions[action].run(app, action);
}
