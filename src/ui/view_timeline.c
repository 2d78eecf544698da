/* The Timeline: the whole run above, and the window below as one lane for each function, thread or
 * CPU. Lanes are kept as lines of text. */
#include "app.h"

#include <math.h>

enum { MODE_FUNCTIONS, MODE_THREADS, MODE_CPUS };
enum { ROW_FUNCTION, ROW_BURST, ROW_TASK };
enum { CHART_HEIGHT = 4, NAME_WIDTH = 30, MOST_LANES = 48, MOST_BURSTS = 4, LETTERS = 26 };

#define WHOLE_RUN UINT64_MAX

static size_t lane_width(void)
{
    return (size_t)MAX(COLS - NAME_WIDTH, 1);
}

static void add_lane(struct pane *pane, struct row row, enum role role, const char *lane)
{
    page_add(pane, role, "%s", lane);
    pane->rows.items[pane->rows.count - 1] = row;
}

static int compare_own_time(const void *left, const void *right)
{
    return COMPARE(((const struct ranked *)right)->now.self,
                   ((const struct ranked *)left)->now.self);
}

static void add_function_lane(struct app *app, struct pane *pane, struct row row)
{
    AUTO_FREE double *values = mem_alloc(lane_width(), sizeof *values);
    AUTO_BUFFER struct buffer lane = {0};
    double highest =
        row.kind == ROW_BURST ? 0 : query_value(app->query, query_summary(app->query)->total);
    series_history(tracker_series(app->tracker, row.key), app->query, values, lane_width());
    for (size_t i = 0; i < lane_width(); i++)
        highest = MAX(highest, values[i]);
    for (size_t i = 0; i < lane_width(); i++)
        buffer_add_text(&lane, pen_bar(values[i] / highest));
    add_lane(pane, row, row.kind == ROW_BURST ? ROLE_BURST : ROLE_HISTORY, buffer_text(&lane));
}

/* Bursts first, then the functions with the most own time. */
static void build_functions(struct app *app, struct pane *pane)
{
    struct burst bursts[MOST_BURSTS];
    struct row rows[MOST_LANES];
    size_t burst_count = query_bursts(app->query, bursts, MOST_BURSTS), count = 0;
    ranking_fill(&pane->ranking, app->query, NULL, BY_FUNCTION);
    ARRAY_SORT(&pane->ranking.list, compare_own_time);
    for (int kind = ROW_BURST; kind >= ROW_FUNCTION; kind--) {
        ARRAY_EACH (entry, &pane->ranking.list) {
            bool bursting = false;
            for (size_t i = 0; i < burst_count; i++)
                bursting |= bursts[i].function == entry->id;
            if (count < MOST_LANES && entry->id &&
                (kind == ROW_BURST ? bursting : !bursting && entry->now.self))
                rows[count++] =
                    (struct row){entry->key,        0,
                                 entry->now.total,  .name = ranked_name(entry, BY_FUNCTION),
                                 .item = entry->id, .kind = (uint8_t)kind};
        }
    }
    for (size_t i = 0; i < count; i++)
        if (tracker_row(app->tracker, rows[i].key, rows[i].total))
            tracker_add_group(app->tracker, BY_FUNCTION, rows[i].item);
    tracker_finish(app->tracker);
    for (size_t i = 0; i < count; i++)
        add_function_lane(app, pane, rows[i]);
}

/* Weights by lane, column and kind. The kind is a state, or a process's letter. */
struct grid {
    float *cells;
    size_t kinds;
    uint64_t from;
    double step;
};

static float *cell_at(const struct grid *grid, size_t lane, size_t column)
{
    return &grid->cells[(lane * lane_width() + column) * grid->kinds];
}

static struct grid grid_for(const struct app *app, size_t lanes, size_t kinds)
{
    uint64_t from = MIN(MAX(app->selection.from, app->profile->meta.start), app->selection.to);
    return (struct grid){mem_alloc(lanes * lane_width() * kinds + 1, sizeof(float)), kinds, from,
                         (double)(app->selection.to - from + 1) / (double)lane_width()};
}

/* A sample covers the time of its weight, up to its own. */
static void spread(const struct grid *grid, size_t lane, size_t kind, const struct profile *profile,
                   size_t index)
{
    uint64_t time = profile_sample_end(profile, index);
    double end = (double)(time - MIN(time, grid->from)) / grid->step;
    double start = MAX(end - (double)profile_sample(profile, index)->weight / grid->step, 0);
    for (size_t column = (size_t)start; (double)column < end && column < lane_width(); column++)
        cell_at(grid, lane, column)[kind] += (float)(MIN(end, column + 1) - MAX(start, column));
}

static size_t largest(const float *cell, size_t count)
{
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        best = cell[i] > cell[best] ? i : best;
    return best;
}

static bool is_time(const struct app *app, const struct sample *sample)
{
    return sample->state != STATE_LOST && !sample->event && query_in_scope(app->query, sample) &&
           (sample->state != STATE_RUNNING || app->profile->events.items[0].is_time);
}

static const char *state_mark(const float *cell)
{
    float running = MAX(cell[STATE_RUNNING], cell[STATE_ON_CPU]);
    if (cell[STATE_RUNNABLE] > MAX(running, cell[STATE_BLOCKED]))
        return "▒";
    return cell[STATE_BLOCKED] > 0 && running < 0.06F ? "·" : pen_bar(running);
}

struct busy_thread {
    uint64_t running;
    uint32_t id;
};

static int compare_busy(const void *left, const void *right)
{
    const struct busy_thread *a = left, *b = right;
    return a->running != b->running ? COMPARE(b->running, a->running) : COMPARE(a->id, b->id);
}

static void build_threads(struct app *app, struct pane *pane)
{
    const struct profile *profile = app->profile;
    size_t count;
    const struct usage *usage = query_usage(app->query, &count);
    ARRAY(struct busy_thread) threads = {0};
    for (uint32_t id = 1; id < count; id++) {
        const uint64_t *states = usage[id].states;
        uint64_t running =
            MAX(states[STATE_RUNNING], states[STATE_ON_CPU]) + states[STATE_RUNNABLE];
        if (profile->threads.items[id].tid > 0 && (running || states[STATE_BLOCKED]))
            ARRAY_PUSH(&threads, {running, id});
    }
    ARRAY_SORT(&threads, compare_busy);
    threads.count = MIN(threads.count, UINT8_MAX);
    AUTO_FREE uint8_t *lanes = mem_alloc(count, 1);
    for (size_t i = 0; i < threads.count; i++)
        lanes[threads.items[i].id] = (uint8_t)(i + 1);
    struct grid grid = grid_for(app, threads.count, STATE_LOST);
    for (size_t i = profile_seek(profile, grid.from),
                end = profile_seek(profile, app->selection.to);
         i < end; i++) {
        const struct sample *sample = profile_sample(profile, i);
        if (is_time(app, sample) && lanes[sample->thread])
            spread(&grid, lanes[sample->thread] - 1U, sample->state, profile, i);
    }
    for (size_t i = 0; i < threads.count; i++) {
        const struct profile_thread *thread = &profile->threads.items[threads.items[i].id];
        AUTO_BUFFER struct buffer lane = {0};
        for (size_t column = 0; column < lane_width(); column++)
            buffer_add_text(&lane, state_mark(cell_at(&grid, i, column)));
        add_lane(pane,
                 (struct row){(uint64_t)thread->tid, 0, usage[threads.items[i].id].selected,
                              .name = profile_text(profile, thread->name),
                              .item = (uint32_t)thread->tid, .kind = ROW_TASK},
                 ROLE_HISTORY, buffer_text(&lane));
    }
    free(grid.cells);
    free(threads.items);
}

/* The busiest process names get the letters; the last one takes all the others. */
static void build_cpus(struct app *app, struct pane *pane)
{
    const struct profile *profile = app->profile;
    const struct roster *roster = &pane->roster;
    size_t count;
    const uint64_t *cpus = query_cpus(app->query, &count);
    AUTO_FREE uint8_t *letters = mem_alloc(profile->threads.count, 1);
    memset(letters, LETTERS - 1, profile->threads.count);
    roster_fill(&pane->roster, app->query, NULL, ROSTER_PROCESSES);
    for (size_t i = 0; i < MIN(roster->groups.count, LETTERS); i++)
        for (uint32_t at = 0; at < roster->groups.items[i].thread_count; at++)
            letters[roster->threads.items[roster->groups.items[i].first_thread + at].thread] =
                (uint8_t)i;
    count = MIN(count, 1024);
    struct grid grid = grid_for(app, count, LETTERS);
    for (size_t i = profile_seek(profile, grid.from),
                end = profile_seek(profile, app->selection.to);
         i < end; i++) {
        const struct sample *sample = profile_sample(profile, i);
        if (is_time(app, sample) && sample->state == STATE_RUNNING && sample->count &&
            sample->cpu < count)
            spread(&grid, sample->cpu, letters[sample->thread], profile, i);
    }
    for (uint32_t cpu = 0; cpu < count; cpu++) {
        AUTO_FREE char *lane = mem_alloc(lane_width() + 1, 1);
        for (size_t column = 0; column < lane_width(); column++) {
            const float *cell = cell_at(&grid, cpu, column);
            size_t best = largest(cell, LETTERS);
            lane[column] = (char)(cell[best] > 0 ? (cell[best] > 0.5F ? 'A' : 'a') + best : ' ');
        }
        add_lane(pane,
                 (struct row){cpu + 1, 0, cpus[cpu], .name = "CPU", .item = cpu, .kind = ROW_TASK},
                 ROLE_HISTORY, lane);
    }
    free(grid.cells);
}

static void build(struct app *app, struct pane *pane)
{
    page_clear(pane);
    if (app->profile->meta.timeless || !app->profile->events.count)
        return;
    (pane->mode == MODE_FUNCTIONS ? build_functions
     : pane->mode == MODE_THREADS ? build_threads
                                  : build_cpus)(app, pane);
    if (pane->mode != MODE_FUNCTIONS)
        window_note_scan(app);
}

static void draw_heading(const struct app *app, const struct pane *pane)
{
    struct pen pen = pen_at(&app->terminal, HEADING_LINE + CHART_HEIGHT);
    pen_printf(&pen, ROLE_HEADING, "%6s %-*s", words_heading(app->query), NAME_WIDTH - 7,
               pane->view->modes[pane->mode]);
    if (pane->mode == MODE_FUNCTIONS)
        pen_printf(&pen, ROLE_HEADING, "THE WINDOW: %s", window_describe(app).text);
    else if (pane->mode == MODE_THREADS && profile_sampled_time(app->profile, 0, UINT64_MAX, true))
        pen_text(&pen, ROLE_HEADING, "▂▅█ running  ▒ runnable  · blocked");
    else if (pane->mode == MODE_THREADS)
        pen_printf(&pen, ROLE_HEADING, "▂▅█ running  (%s adds waiting)",
                   app_key(app, ACTION_MEASURE).text);
    for (size_t i = 0; pane->mode == MODE_CPUS && i < MIN(pane->roster.groups.count, LETTERS - 1);
         i++)
        pen_printf(&pen, ROLE_HEADING, "%c %s  ", (char)('A' + i),
                   profile_text(app->profile, pane->roster.groups.items[i].name));
    pen_fill(&pen, ROLE_HEADING, pen.end);
}

static void draw_lane(struct app *app, const struct pane *pane, size_t index)
{
    const struct row *row = &pane->rows.items[index];
    struct pen pen = pen_at(&app->terminal, list_first_line(pane) + (int)(index - pane->top));
    int end = pen.end;
    pen.end = MIN(end, NAME_WIDTH - 1);
    pen.selected = index == pane->cursor;
    pen_printf(&pen, ROLE_TEXT, "%6s ",
               words_value(query_unit(app->query), query_value(app->query, row->total)).text);
    if (row->kind == ROW_BURST)
        pen_right(&pen, ROLE_BURST, "burst");
    pen_name(&pen, search_matches(app, row->name) ? ROLE_MATCH : ROLE_TEXT, row->name);
    if (row->kind == ROW_TASK)
        pen_printf(&pen, ROLE_DIM, " %u", row->item);
    pen_fill(&pen, ROLE_TEXT, pen.end);
    pen = (struct pen){pen.terminal, pen.row, NAME_WIDTH, end};
    pen_text(&pen, pane->lines.items[index].role, pane->lines.items[index].text);
}

static void draw(struct app *app, struct pane *pane)
{
    if (app->profile->meta.timeless) {
        struct pen pen = pen_at(&app->terminal, HEADING_LINE + 1);
        pen_text(&pen, ROLE_DIM, "  Folded stacks have no times.");
        return;
    }
    chart_draw(app, HEADING_LINE, CHART_HEIGHT, WHOLE_RUN);
    draw_heading(app, pane);
    if (!pane->rows.count)
        table_draw_empty(app);
    for (size_t i = pane->top; i < MIN(pane->top + list_height(pane), pane->rows.count); i++)
        draw_lane(app, pane, i);
}

static struct subject subject(struct app *app, const struct row *row)
{
    if (app->pane->mode == MODE_THREADS)
        return (struct subject){.scope.tid = (int32_t)row->item};
    if (app->pane->mode == MODE_CPUS)
        return (struct subject){.scope.cpu_plus_one = row->item + 1};
    return (struct subject){app->profile, row->item,
                            app->profile->functions.items[row->item].module,
                            query_function_key(app->query, row->item)};
}

static void zoom_to_burst(struct app *app, const struct row *row)
{
    const struct series *series = tracker_series(app->tracker, row->key);
    struct peak peak = series_peak(series, app->query);
    if (peak.value) {
        app->window = MAX(2 * peak.burst, 5 * PEAK_SPAN);
        window_center(app, peak.time - PEAK_SPAN / 2);
    }
    app_switch(app, &app->panes[VIEW_TREE]);
}

static bool act(struct app *app, enum action action)
{
    const struct row *row = list_row(app->pane);
    if (action == ACTION_LEFT || action == ACTION_RIGHT)
        window_move(app, action == ACTION_LEFT ? ACTION_EARLIER : ACTION_LATER);
    else if (action == ACTION_OPEN || action == ACTION_CLOSE)
        window_resize(app, action == ACTION_OPEN ? ACTION_LONGER : ACTION_SHORTER);
    else if (action == ACTION_FOCUS && row && row->kind == ROW_BURST)
        zoom_to_burst(app, row);
    else
        return false;
    return true;
}

static bool click(struct app *app, int line, int column)
{
    bool in_chart = line < HEADING_LINE + CHART_HEIGHT;
    if (in_chart)
        chart_click(app, column, WHOLE_RUN);
    return in_chart;
}

static const char *const modes[] = {"FUNCTION", "THREAD", "CPU", NULL};

const struct view timeline_view = {
    "Timeline",         ACTION_TIMELINE,        modes,
    .has_cursor = true, .banner = CHART_HEIGHT, .build = build,
    .draw = draw,       .subject = subject,     .act = act,
    .click = click,
};
