/* The screen's state. Every key and every refresh goes the same way: change the state, update the
 * query, have the view build its rows, and draw them. */
#ifndef UI_APP_H
#define UI_APP_H

#include "roster.h"
#include "stacktop/query/layout.h"
#include "stacktop/query/ranking.h"
#include "stacktop/query/series.h"
#include "stacktop/query/words.h"
#include "terminal.h"

/* Screen lines. */
enum { STRIP_LINE = 2, TABS_LINE = 3, HEADING_LINE = 4, FOOTER_LINES = 2 };

enum column { COLUMN_TOTAL, COLUMN_SELF, COLUMN_PEAK, COLUMN_BEFORE, COLUMN_CHANGE, COLUMN_NAME };
enum placing { PLACE_FIRST = -1, PLACE_SORTED, PLACE_LAST };

struct row {
    uint64_t key;    /* the cursor follows this */
    uint64_t series; /* its key in the tracker; 0 for none */
    uint64_t total, self, before;
    const char *name; /* to sort and search by; NULL if it has none */
    uint32_t depth;
    uint32_t item; /* its number among the view's own things, with `kind` */
    uint8_t kind;
    int8_t placing; /* among its siblings */
    bool has_children, open;
};

/* What a row stands for. Any part may be missing. */
struct subject {
    const struct profile *profile; /* of `function` and `module` */
    uint32_t function, module;
    uint64_t key; /* to hide it by */
    struct scope scope;
    const char *command;
};

struct label {
    struct buffer text;
    size_t main; /* what comes before this is dimmed */
    enum role role;
};

struct tree {
    struct outline outline;
    struct layout layout;
};

struct page_line {
    char *text;
    enum role role;
};

struct block {
    struct chain chain;
    int left, right;
};

/* One view's state. A view uses the parts that it needs. */
struct pane {
    const struct view *view;
    unsigned mode;
    enum column sort;
    ARRAY(struct row) rows;
    size_t cursor, top;
    uint64_t cursor_key; /* 0 until the reader has moved */
    uint64_t found_key;  /* a search's match, which ends its chain while the cursor is on it */
    struct map order;    /* each row's last position, for holding rows still */
    bool unranked;       /* the peaks that it is sorted by need another app_rebuild() */

    struct subject subject; /* of Callers and Source */
    struct tree trees[2];
    struct ranking ranking;
    struct roster roster;
    ARRAY(struct page_line) lines;
    ARRAY(struct block) blocks;
};

struct view {
    const char *title;
    enum action action;       /* that shows it */
    const char *const *modes; /* headings of the name column, up to a NULL */
    bool has_self, sortable, has_cursor;
    int banner; /* lines between the tabs and the heading */
    void (*build)(struct app *app, struct pane *pane);
    void (*draw)(struct app *app, struct pane *pane);
    /* The rest may be NULL. */
    void (*track)(struct app *app, const struct row *row);
    void (*label)(struct app *app, const struct row *row, int width, struct label *label);
    struct subject (*subject)(struct app *app, const struct row *row);
    bool (*act)(struct app *app, enum action action); /* true if it took the action */
    bool (*click)(struct app *app, int line, int column);
};

enum view_id {
    VIEW_TREE,
    VIEW_FUNCTIONS,
    VIEW_FLAME,
    VIEW_TASKS,
    VIEW_TIMELINE,
    VIEW_HEALTH,
    VIEW_OUTPUT,
    VIEW_BRANCHES,
    VIEW_CALLERS, /* from here on they have no tab, and lie over the view that they came from */
    VIEW_SOURCE,
    VIEW_MISSING,
    VIEW_HELP,
    VIEW_COUNT
};

extern const struct view tree_view, functions_view, flame_view, tasks_view, timeline_view,
    health_view, output_view, branches_view, callers_view, source_view, missing_view, help_view;

struct undo {
    struct selection selection;
    struct pane *pane;
    uint64_t cursor_key;
    bool is_reset;
    uint64_t origin;
};

enum prompt_kind { PROMPT_NONE, PROMPT_SEARCH, PROMPT_FILTER, PROMPT_EXPORT, PROMPT_REPLACE };

struct prompt {
    enum prompt_kind kind;
    struct buffer text;
    bool everything;          /* export all, not what is in view */
    struct selection in_view; /* when the prompt was opened */
};

struct app {
    struct session *session;
    struct profile *profile;
    const struct session_status *status;
    const struct ui_options *options;
    struct terminal terminal;

    struct selection selection;
    bool has_measure; /* the user has chosen it */
    struct query *query;
    struct tracker *tracker;
    ARRAY(struct undo) undo;

    uint64_t now;    /* the profile's time at the last refresh */
    uint64_t window; /* 0 for everything */
    uint64_t anchor; /* the window's end; 0 to follow `now` */
    bool frozen;
    struct {
        uint64_t until; /* the window's end up to which the rows on show are good enough */
        uint32_t epoch; /* the profile's */
    } scan;
    struct query *baseline;  /* the marked one, or that of --diff, or NULL */
    struct query *set_aside; /* it is here instead while it lacks what is being shown */
    uint64_t baseline_from, baseline_to;

    struct pane panes[VIEW_COUNT], *pane, *tab;
    uint64_t hold_until; /* rows keep their places while the reader is moving among them */
    struct prompt prompt;
    struct pattern *search;
    size_t match;
    char message[sizeof(struct error)];
    enum role message_role;
    uint64_t message_until;
    bool quit;
};

typedef void action_handler(struct app *app, enum action action);

/* app.c */
void app_rebuild(struct app *app);
void app_draw(struct app *app);
PRINTF_LIKE(3, 4) void app_say(struct app *app, enum role role, const char *format, ...);
/* The first key of an action, for use in a sentence. */
struct words app_key(const struct app *app, enum action action);

/* commands.c */
action_handler app_toggle_sampling, app_show, app_step_view, app_next_mode, app_invert,
    app_next_theme, app_redraw, app_quit, app_next_measure, app_next_event;
void app_switch(struct app *app, struct pane *pane);
bool app_has_tab(const struct app *app, enum view_id id);
bool app_is_live(const struct app *app);
void app_want_lines(struct app *app);

/* header.c and footer.c */
void header_draw(struct app *app);
void header_click(struct app *app, int line, int column);
void footer_draw(struct app *app);

/* window.c */
action_handler window_freeze, window_resize, window_move, window_mark_baseline;
/* Sets the selection's times. */
void window_apply(struct app *app);
void window_center(struct app *app, uint64_t time);
/* For a view whose rows cost a scan of the whole window. They then last until the window has
 * changed by as much as their numbers can show, so that an hour's window costs no more than ten
 * minutes'. */
void window_note_scan(struct app *app);
bool window_scan_holds(const struct app *app);
/* After each update of the query. */
void window_update_baseline(struct app *app);
void window_drop_baseline(struct app *app);
struct words window_describe(const struct app *app);

/* chart.c: the selection's weight through the last `span` or more of the run. */
void chart_draw(struct app *app, int line, int height, uint64_t span);
void chart_click(struct app *app, int column, uint64_t span);

/* narrow.c */
action_handler narrow_reset, narrow_undo, narrow_back, narrow_focus, narrow_hide, narrow_toggle;
void narrow_remember(struct app *app);
void narrow_to_node(struct app *app, const struct outline *outline, uint32_t node);

/* prompt.c, search.c and export.c */
void prompt_open(struct app *app, enum prompt_kind kind, const char *text);
void prompt_take(struct app *app, const struct key *key);
action_handler search_ask, search_step, export_ask, export_copy;
void search_changed(struct app *app);
void search_cancel(struct app *app);
bool search_matches(const struct app *app, const char *name);
/* Takes the key if it is one of the export prompt's own. */
bool export_take(struct app *app, int key);
void export_describe(const struct app *app, struct pen *pen);

/* list.c: the cursor, scrolling and order of any view's rows. */
action_handler list_move;
int list_first_line(const struct pane *pane);
size_t list_height(const struct pane *pane);
/* NULL if there are no rows. */
const struct row *list_row(const struct pane *pane);
struct subject list_subject(struct app *app);
void list_select(struct app *app, size_t index);
void list_select_parent(struct app *app);
bool list_is_held(const struct app *app);
/* After a build: sorts, finds the cursor's row, scrolls to it, and follows the visible rows. */
void list_settle(struct app *app, struct pane *pane);

/* table.c: rows with their numbers. */
action_handler table_step_sort;
void table_draw(struct app *app, struct pane *pane);
bool table_click(struct app *app, int line, int column);
/* The sort column, or the default if that one is not on show. */
enum column table_sort_column(const struct app *app, const struct pane *pane);
double table_rank(const struct app *app, const struct row *row, enum column column);
void table_draw_empty(struct app *app);
enum role role_of_function(const struct profile_function *function);

/* page.c: lines of text. */
void page_clear(struct pane *pane);
PRINTF_LIKE(3, 4) void page_add(struct pane *pane, enum role role, const char *format, ...);
/* Wraps `text` after `lead`, and indents the following lines as far. */
void page_wrap(struct pane *pane, enum role role, const char *lead, const char *text);
void page_draw(struct app *app, struct pane *pane);

/* view_tree.c */
struct subject subject_of_node(const struct outline *outline, uint32_t id);
/* Makes an outline node the cursor's row. */
void tree_reveal(struct app *app, uint32_t node);

/* view_tasks.c */
void member_describe(const struct app *app, const struct roster *roster,
                     const struct roster_entry *member, int width, struct buffer *text);

#endif
