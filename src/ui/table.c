/* Draws the rows of any view that has numbers, a history and a name. */
#include "app.h"

#include <math.h>

enum { NUMBER_WIDTH = 6, CHANGE_WIDTH = 8, MOST_COLUMNS = 4, WIDE = 110, LONGEST_HISTORY = 20 };

struct columns {
    enum column list[MOST_COLUMNS]; /* the name is the last */
    size_t count;
    int history; /* its width */
};

static struct columns columns_of(const struct app *app, const struct pane *pane)
{
    if (app->baseline)
        return (struct columns){{COLUMN_BEFORE, COLUMN_TOTAL, COLUMN_CHANGE, COLUMN_NAME}, 4};
    struct columns columns = {{COLUMN_TOTAL}, 1};
    bool timed = !app->profile->meta.timeless && COLS >= 60;
    if (pane->view->has_self)
        columns.list[columns.count++] = COLUMN_SELF;
    if (timed && app->selection.measure == MEASURE_CPU)
        columns.list[columns.count++] = COLUMN_PEAK;
    columns.list[columns.count++] = COLUMN_NAME;
    columns.history = !timed ? 0 : COLS >= WIDE ? LONGEST_HISTORY : 10;
    return columns;
}

static int width_of(enum column column)
{
    return column == COLUMN_CHANGE ? CHANGE_WIDTH : NUMBER_WIDTH + (column == COLUMN_BEFORE);
}

enum column table_sort_column(const struct app *app, const struct pane *pane)
{
    struct columns columns = columns_of(app, pane);
    for (size_t i = 0; i < columns.count; i++)
        if (columns.list[i] == pane->sort)
            return pane->sort;
    return app->baseline                   ? COLUMN_CHANGE
           : pane->view == &functions_view ? COLUMN_SELF
                                           : COLUMN_TOTAL;
}

static void sort_by(struct app *app, enum column column)
{
    app->pane->sort = column;
    app->pane->cursor_key = app->hold_until = 0;
}

void table_step_sort(struct app *app, enum action action)
{
    struct columns columns = columns_of(app, app->pane);
    size_t at = 0;
    while (columns.list[at] != table_sort_column(app, app->pane))
        at++;
    if (app->pane->view->sortable)
        sort_by(app, columns.list[(at + (action == ACTION_SORT_RIGHT ? 1 : columns.count - 1)) %
                                  columns.count]);
}

bool table_click(struct app *app, int line, int column)
{
    struct columns columns = columns_of(app, app->pane);
    size_t at = 0;
    for (; at + 1 < columns.count && column >= width_of(columns.list[at]); at++)
        column -= width_of(columns.list[at]);
    if (line == HEADING_LINE)
        sort_by(app, columns.list[at]);
    return line == HEADING_LINE;
}

static struct peak peak_of(const struct app *app, const struct row *row)
{
    const struct series *series = row->series ? tracker_series(app->tracker, row->series) : NULL;
    return series && !app->baseline ? series_peak(series, app->query) : (struct peak){0};
}

static struct change change_of(const struct app *app, const struct row *row)
{
    return query_change(app->baseline, row->before, app->query, row->total);
}

double table_rank(const struct app *app, const struct row *row, enum column column)
{
    if (column == COLUMN_CHANGE) {
        struct change change = change_of(app, row);
        return change.significant ? fabs(change.now - change.before)
                                  : -1 / (1 + MAX(change.now, change.before));
    }
    if (column == COLUMN_PEAK)
        return peak_of(app, row).value;
    return (double)(column == COLUMN_SELF     ? row->self
                    : column == COLUMN_BEFORE ? row->before
                                              : row->total);
}

enum role role_of_function(const struct profile_function *function)
{
    static const enum role roles[] = {[CODE_LABEL] = ROLE_WARNING,
                                      [CODE_NATIVE] = ROLE_TEXT,
                                      [CODE_KERNEL] = ROLE_KERNEL,
                                      [CODE_JIT] = ROLE_JIT,
                                      [CODE_INLINED] = ROLE_INLINED};
    return roles[function->kind];
}

static void draw_heading(const struct app *app, const struct pane *pane, struct columns columns)
{
    const char *const names[] = {[COLUMN_TOTAL] = app->baseline ? "NOW" : words_heading(app->query),
                                 [COLUMN_SELF] = "SELF",
                                 [COLUMN_PEAK] = "PEAK",
                                 [COLUMN_BEFORE] = "BEFORE",
                                 [COLUMN_CHANGE] = "CHANGE"};
    struct pen pen = pen_at(&app->terminal, HEADING_LINE);
    enum column sort = table_sort_column(app, pane);
    for (size_t i = 0; i + 1 < columns.count; i++) {
        enum column column = columns.list[i];
        pen_fill(&pen, ROLE_HEADING,
                 pen.column + width_of(column) - (int)strlen(names[column]) - 1);
        pen_printf(&pen, ROLE_HEADING, "%s%s", column == sort ? "↓" : " ", names[column]);
    }
    if (columns.history)
        pen_printf(&pen, ROLE_HEADING, " %-*s", columns.history, "HISTORY");
    pen_printf(&pen, ROLE_HEADING, "%s%s%s", sort == COLUMN_NAME ? "↓" : " ",
               pane->view->modes[pane->mode],
               app->baseline && pane->view == &functions_view ? " (own time)" : "");
    if (pane->unranked)
        pen_printf(&pen, ROLE_HEADING, " (finding the peaks…)");
    pen_fill(&pen, ROLE_HEADING, pen.end);
}

/* A change within noise is dimmed, and has a tilde for those who cannot see that. */
static void draw_change(const struct app *app, struct pen *pen, const struct row *row)
{
    enum unit unit = query_unit(app->query);
    struct change change = change_of(app, row);
    bool rose = change.now >= change.before;
    char text[sizeof(struct words) + 2];
    struct words size = words_value(unit, fabs(change.now - change.before));
    const char *sign = !strpbrk(size.text, "123456789") ? "" : rose ? "+" : "-";
    snprintf(text, sizeof text, "%s%s%s", change.significant ? "" : "~", sign, size.text);
    pen_printf(pen, change.significant ? ROLE_TEXT : ROLE_DIM, "%*s%*s", width_of(COLUMN_BEFORE),
               words_value(unit, change.before).text, NUMBER_WIDTH,
               words_value(unit, change.now).text);
    pen_printf(pen,
               !change.significant ? ROLE_DIM
               : rose              ? ROLE_WORSE
                                   : ROLE_BETTER,
               "%*s", CHANGE_WIDTH, text);
}

static void draw_numbers(const struct app *app, struct pen *pen, const struct row *row,
                         struct columns columns, struct peak peak)
{
    for (size_t i = 0; i + 1 < columns.count; i++) {
        enum column column = columns.list[i];
        uint64_t weight = column == COLUMN_SELF ? row->self : row->total;
        struct words words = words_value(query_unit(app->query), query_value(app->query, weight));
        if (column == COLUMN_PEAK)
            words = words_count(peak.value);
        bool blank = column == COLUMN_PEAK ? !peak.value : !weight;
        pen_printf(pen, column == COLUMN_PEAK && peak.burst ? ROLE_BURST : ROLE_TEXT, "%*s",
                   NUMBER_WIDTH, blank ? "" : words.text);
    }
}

/* Rows share a scale, so that noise in a small one stays flat; a burst gets its own. */
static void draw_history(const struct app *app, struct pen *pen, const struct row *row, int width,
                         bool bursts)
{
    const struct series *series = row->series ? tracker_series(app->tracker, row->series) : NULL;
    double values[LONGEST_HISTORY] = {0};
    double highest = bursts ? 0 : query_value(app->query, query_summary(app->query)->total);
    if (series)
        series_history(series, app->query, values, (size_t)width);
    for (int i = 0; i < width; i++)
        highest = MAX(highest, values[i]);
    pen_text(pen, ROLE_TEXT, " ");
    /* Reversed, bars would seem to hang from the top. */
    bool selected = pen->selected;
    pen->selected = false;
    for (int i = 0; i < width; i++)
        pen_text(pen, bursts ? ROLE_BURST : ROLE_HISTORY, pen_bar(values[i] / highest));
    pen->selected = selected;
}

static void draw_label(struct app *app, struct pen *pen, const struct row *row, int indent)
{
    struct label label = {.role = ROLE_TEXT};
    pen_fill(pen, ROLE_TEXT, pen->column + 1 + indent);
    if (app->pane->view != &functions_view)
        pen_text(pen, ROLE_DIM, row->open ? "▾ " : row->has_children ? "▸ " : "  ");
    app->pane->view->label(app, row, pen->end - pen->column, &label);
    const char *text = buffer_text(&label.text);
    /* What leads up to the main name gives way to it. */
    int end = pen->end;
    pen->end = MAX(end - words_width(text + label.main), pen->column);
    pen_printf(pen, label.main == label.text.size ? ROLE_DIM : ROLE_TEXT, "%.*s", (int)label.main,
               text);
    pen->end = end;
    pen_name(pen, search_matches(app, row->name) ? ROLE_MATCH : label.role, text + label.main);
    pen_fill(pen, ROLE_TEXT, pen->end);
    buffer_deinit(&label.text);
}

/* Whether a row bursts, and no one row below it has nearly all of that. */
static bool holds_burst(const struct app *app, const struct pane *pane, size_t index)
{
    const struct row *rows = pane->rows.items;
    struct peak peak = peak_of(app, &rows[index]);
    for (size_t i = index + 1;
         peak.burst && i < pane->rows.count && rows[i].depth > rows[index].depth; i++) {
        struct peak below = peak_of(app, &rows[i]);
        if (below.burst && below.value >= 0.75 * peak.value)
            return false;
    }
    return peak.burst;
}

/* A burst is named once, on the innermost function that has nearly all of it. */
static bool names_burst(const struct app *app, const struct pane *pane, size_t index)
{
    uint32_t depth = pane->rows.items[index].depth;
    for (size_t i = index; depth && i-- > 0;) {
        if (pane->rows.items[i].depth < depth && holds_burst(app, pane, i))
            return false;
        depth = MIN(depth, pane->rows.items[i].depth);
    }
    return holds_burst(app, pane, index);
}

static void draw_module(struct app *app, struct pen *pen, const struct row *row)
{
    enum { WIDEST = 23 };
    struct subject subject = app->pane->view->subject(app, row);
    if (!subject.function || !subject.module)
        return;
    pen_right_within(
        pen, ROLE_DIM, WIDEST,
        profile_text(subject.profile, subject.profile->modules.items[subject.module].name));
}

static void draw_row(struct app *app, const struct pane *pane, size_t index, uint32_t outdent)
{
    const struct row *row = &pane->rows.items[index];
    struct columns columns = columns_of(app, pane);
    struct pen pen = pen_at(&app->terminal, list_first_line(pane) + (int)(index - pane->top));
    struct peak peak = peak_of(app, row);
    pen.selected = index == pane->cursor;
    if (app->baseline)
        draw_change(app, &pen, row);
    else
        draw_numbers(app, &pen, row, columns, peak);
    if (columns.history)
        draw_history(app, &pen, row, columns.history, peak.burst);
    if (peak.burst && names_burst(app, pane, index)) {
        AUTO_FREE char *text = mem_printf("burst %s", words_duration(peak.burst).text);
        pen_right(&pen, ROLE_BURST, text);
    } else if (COLS >= WIDE || pane->view == &functions_view) {
        draw_module(app, &pen, row);
    }
    draw_label(app, &pen, row, (int)MIN(row->depth - MIN(row->depth, outdent), (uint32_t)COLS / 4));
}

void table_draw_empty(struct app *app)
{
    struct pen pen = pen_at(&app->terminal, list_first_line(app->pane) + 1);
    bool running = app->status->state == SESSION_RUNNING;
    pen_printf(&pen, ROLE_DIM, "  %s",
               *query_describe(app->query) ? "No samples are left by this narrowing."
               : app->status->awaiting     ? "Waiting for a process of that name."
               : running                   ? "No samples yet."
                                           : "No samples in this window.");
}

void table_draw(struct app *app, struct pane *pane)
{
    draw_heading(app, pane, columns_of(app, pane));
    if (!pane->rows.count) {
        table_draw_empty(app);
        return;
    }
    uint32_t depth = list_row(pane)->depth, deepest = (uint32_t)COLS / 5;
    for (size_t i = pane->top; i < MIN(pane->top + list_height(pane), pane->rows.count); i++)
        draw_row(app, pane, i, depth - MIN(depth, deepest));
}
