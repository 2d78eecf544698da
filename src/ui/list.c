#include "app.h"

#define HOLD_TIME (4 * SECOND)

enum { TRACKED_ROWS = 64 };

int list_first_line(const struct pane *pane)
{
    return HEADING_LINE + pane->view->banner + (pane->view->modes != NULL);
}

size_t list_height(const struct pane *pane)
{
    return (size_t)MAX(LINES - FOOTER_LINES - list_first_line(pane), 1);
}

const struct row *list_row(const struct pane *pane)
{
    return pane->cursor < pane->rows.count ? &pane->rows.items[pane->cursor] : NULL;
}

struct subject list_subject(struct app *app)
{
    const struct row *row = list_row(app->pane);
    return row && app->pane->view->subject ? app->pane->view->subject(app, row)
                                           : app->pane->subject;
}

bool list_is_held(const struct app *app)
{
    return clock_now() < app->hold_until;
}

void list_select(struct app *app, size_t index)
{
    struct pane *pane = app->pane;
    if (!pane->rows.count)
        return;
    pane->cursor = MIN(index, pane->rows.count - 1);
    pane->cursor_key = pane->rows.items[pane->cursor].key;
    app->hold_until = clock_now() + HOLD_TIME;
}

void list_select_parent(struct app *app)
{
    const struct pane *pane = app->pane;
    for (size_t i = pane->cursor; i-- > 0;) {
        if (pane->rows.items[i].depth < list_row(pane)->depth) {
            list_select(app, i);
            return;
        }
    }
}

/* A view without a cursor scrolls instead: there the cursor is the top line. */
void list_move(struct app *app, enum action action)
{
    const struct pane *pane = app->pane;
    size_t step = action == ACTION_UP || action == ACTION_DOWN      ? 1
                  : action == ACTION_TOP || action == ACTION_BOTTOM ? pane->rows.count
                                                                    : list_height(pane);
    bool back = action == ACTION_UP || action == ACTION_PAGE_UP || action == ACTION_TOP;
    list_select(app, back ? pane->cursor - MIN(step, pane->cursor) : pane->cursor + step);
}

/* False if it has to be called again. */
static bool track(struct app *app, const struct pane *pane, size_t first, size_t count)
{
    if (!pane->view->track || app->profile->meta.timeless || app->baseline)
        return true;
    tracker_expect(app->tracker, count == pane->rows.count ? count : 0);
    for (size_t i = first; i < MIN(first + count, pane->rows.count); i++) {
        const struct row *row = &pane->rows.items[i];
        if (row->series && tracker_row(app->tracker, row->series, row->total))
            pane->view->track(app, row);
    }
    return tracker_finish(app->tracker);
}

/* A row with the rows below it. */
struct family {
    size_t first, count;
    int placing;
    double rank;
    const char *name; /* NULL unless sorting by it */
};

static int compare_families(const void *left, const void *right)
{
    const struct family *a = left, *b = right;
    if (a->placing != b->placing)
        return COMPARE(a->placing, b->placing);
    int order = a->name && b->name ? strcmp(a->name, b->name) : COMPARE(b->rank, a->rank);
    return order && !a->placing ? order : COMPARE(a->first, b->first);
}

struct sorter {
    const struct app *app;
    const struct pane *pane;
    enum column column;
    bool held;
    struct row *next;
};

static void sort_siblings(struct sorter *sorter, size_t first, size_t end)
{
    const struct row *rows = sorter->pane->rows.items;
    ARRAY(struct family) families = {0};
    while (first < end) {
        const struct row *row = &rows[first];
        struct family family = {first, 1, row->placing};
        while (first + family.count < end && rows[first + family.count].depth > row->depth)
            family.count++;
        uint64_t position = sorter->held ? map_get(&sorter->pane->order, row->key) : 0;
        family.rank = !sorter->held ? table_rank(sorter->app, row, sorter->column)
                                    : -(double)(position ? position : SIZE_MAX);
        if (sorter->column == COLUMN_NAME)
            family.name = row->name ? row->name : "";
        ARRAY_PUSH(&families, family);
        first += family.count;
    }
    ARRAY_SORT(&families, compare_families);
    ARRAY_EACH (family, &families) {
        *sorter->next++ = rows[family->first];
        sort_siblings(sorter, family->first + 1, family->first + family->count);
    }
    free(families.items);
}

static void sort_rows(const struct app *app, struct pane *pane, enum column column, bool held)
{
    struct row *sorted = mem_resize(NULL, pane->rows.capacity, sizeof *sorted);
    sort_siblings(&(struct sorter){app, pane, column, held, sorted}, 0, pane->rows.count);
    free(pane->rows.items);
    pane->rows.items = sorted;
}

static void order_rows(struct app *app, struct pane *pane)
{
    enum column column = table_sort_column(app, pane);
    bool held = list_is_held(app) && pane->order.count && !pane->unranked;
    pane->unranked = false;
    if (column == COLUMN_PEAK && !held) {
        sort_rows(app, pane, COLUMN_TOTAL, false); /* the order of those that have no peak */
        pane->unranked = !track(app, pane, 0, pane->rows.count);
    }
    if (!pane->unranked)
        sort_rows(app, pane, column, held);
    map_clear(&pane->order);
    for (size_t i = 0; i < pane->rows.count; i++)
        map_put(&pane->order, pane->rows.items[i].key, i + 1);
}

void list_settle(struct app *app, struct pane *pane)
{
    size_t count = pane->rows.count, height = list_height(pane);
    size_t last_top = count - MIN(count, height);
    pane->unranked &= count > 0;
    if (pane->view->sortable && count)
        order_rows(app, pane);
    for (size_t i = 0; pane->cursor_key && i < count; i++)
        if (pane->rows.items[i].key == pane->cursor_key)
            pane->cursor = i;
    pane->cursor = pane->cursor_key && count ? MIN(pane->cursor, count - 1) : 0;
    if (!pane->view->has_cursor) {
        pane->top = pane->cursor = MIN(pane->cursor, last_top);
        return;
    }
    if (pane->cursor >= pane->top + height)
        pane->top = pane->cursor + 1 - height;
    pane->top = MIN(pane->top, MIN(pane->cursor, last_top));
    /* A pass costs about the same for many rows as for one, so it reaches beyond the screen. */
    for (size_t i = pane->top; i < MIN(pane->top + height, count); i++) {
        uint64_t series = pane->rows.items[i].series;
        if (series && !tracker_series(app->tracker, series)) {
            track(app, pane, i, list_is_held(app) ? MAX(height, TRACKED_ROWS) : height);
            break;
        }
    }
}
