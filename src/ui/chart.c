/* The strip in the header, and its tall form in the Timeline. Brackets mark the window. */
#include "app.h"

enum { LEFT_MARGIN = 6, RIGHT_MARGIN = 4 };

struct axis {
    uint64_t end, step;
    int columns;
};

/* A finished run fills the width. While one grows, columns keep their times and scroll. */
static struct axis axis_of(const struct app *app, uint64_t span)
{
    int columns = MAX(COLS - LEFT_MARGIN - RIGHT_MARGIN, 1);
    uint64_t start = MAX(app->profile->origin, app->profile->meta.start);
    uint64_t run = app->now - MIN(app->now, start);
    if (app->status->ended)
        return (struct axis){app->now, run / (uint64_t)columns + 1, columns};
    uint64_t needed =
        MAX(MIN(span, run), app->now - MAX(app->selection.from, MIN(start, app->now)));
    return (struct axis){app->now, (needed / (uint64_t)columns / SECOND + 1) * SECOND, columns};
}

static uint64_t time_at(struct axis axis, int column)
{
    return axis.end - MIN(axis.end, (uint64_t)(axis.columns - column) * axis.step);
}

static bool in_range(struct axis axis, int column, uint64_t from, uint64_t to)
{
    uint64_t start = time_at(axis, column), end = time_at(axis, column + 1);
    uint64_t middle = start + (end - start) / 2;
    return to - from < axis.step ? start < to && to <= end : from < middle && middle <= to;
}

static double fill_values(struct app *app, struct axis axis, double *values)
{
    double highest = query_unit(app->query) == UNIT_PERCENT ? 100 : 1;
    for (int column = 0; column < axis.columns; column++) {
        uint64_t from = MAX(time_at(axis, column), app->profile->origin);
        values[column] = query_activity(app->query, from, time_at(axis, column + 1));
        highest = MAX(highest, values[column]);
    }
    return highest;
}

static void draw_margin(struct pen *pen, struct axis axis)
{
    uint64_t span = axis.step * (uint64_t)axis.columns, seconds = (span + SECOND / 2) / SECOND;
    if (span < SECOND) {
        pen_printf(pen, ROLE_DIM, "-%.1fs", MAX((double)span / SECOND, 0.1));
        return;
    }
    unsigned long count = seconds < 600 ? seconds : seconds < 36000 ? seconds / 60 : seconds / 3600;
    pen_printf(pen, ROLE_DIM, "-%lu%c", count, seconds < 600 ? 's' : seconds < 36000 ? 'm' : 'h');
}

void chart_draw(struct app *app, int line, int height, uint64_t span)
{
    const struct selection *window = &app->selection;
    struct axis axis = axis_of(app, span);
    AUTO_FREE double *values = mem_alloc((size_t)axis.columns, sizeof *values);
    double highest = fill_values(app, axis, values);
    uint64_t from = MAX(window->from, app->profile->meta.start);
    bool marked = app->baseline && app->baseline != app->options->baseline;
    for (int level = 0; level < height; level++) {
        struct pen pen = pen_at(&app->terminal, line + height - 1 - level);
        if (!level)
            draw_margin(&pen, axis);
        else if (level == height - 1)
            pen_text(&pen, ROLE_DIM, words_count(highest).text);
        pen_fill(&pen, ROLE_TEXT, LEFT_MARGIN - 1);
        for (int column = -1; column <= axis.columns; column++) {
            bool drawn = column >= 0 && column < axis.columns;
            bool inside = drawn && in_range(axis, column, from, window->to);
            bool opens = column + 1 < axis.columns && in_range(axis, column + 1, from, window->to);
            bool closes = column > 0 && in_range(axis, column - 1, from, window->to);
            bool in_baseline =
                marked && drawn && in_range(axis, column, app->baseline_from, app->baseline_to);
            if (!inside && (opens || closes))
                pen_text(&pen, ROLE_KEY, height > 1 ? "│" : opens ? "[" : "]");
            else
                pen_text(&pen,
                         inside        ? ROLE_HISTORY
                         : in_baseline ? ROLE_WARNING
                                       : ROLE_DIM,
                         drawn ? pen_bar(values[column] / highest * height - level) : " ");
        }
        if (!level)
            pen_text(&pen, ROLE_DIM, app->status->ended ? "end" : "now");
    }
}

void chart_click(struct app *app, int column, uint64_t span)
{
    struct axis axis = axis_of(app, span);
    window_center(app, time_at(axis, MAX(0, MIN(column - LEFT_MARGIN, axis.columns))));
}
