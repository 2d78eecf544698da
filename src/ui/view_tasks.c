/* Tasks: processes, threads, cgroups and CPUs. */
#include "app.h"

#include "stacktop/base/text.h"

enum { MODE_CPUS = ROSTER_CGROUPS + 1 };
enum { ROW_GROUP, ROW_MEMBER, ROW_MORE, ROW_CPU };
enum { FIRST_MEMBERS = 6 };

static bool looks_like_file(const char *word)
{
    const char *dot = strrchr(word, '.');
    return dot && dot > word && dot[1] >= 'A';
}

/* Drops options and folders. With `files_only` it keeps just the program and file names. */
static void shorten(const char *command, bool files_only, struct buffer *text)
{
    AUTO_FREE char *words = mem_strdup(command);
    for (char *rest, *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        const char *name = text_basename(word);
        if (word == words)
            buffer_add_text(text, name);
        else if (*word != '-' && (!files_only || looks_like_file(name)) &&
                 !strstr(buffer_text(text), name))
            buffer_printf(text, " %s", name);
    }
}

/* What tells one compiler process from another is far into its command line. */
static void add_command(const char *command, int width, struct buffer *text)
{
    AUTO_BUFFER struct buffer plain = {0};
    AUTO_BUFFER struct buffer files = {0};
    shorten(command, false, &plain);
    shorten(command, true, &files);
    bool has_files = strchr(buffer_text(&files), ' ');
    buffer_add_text(text, words_width(command) <= width ? command
                          : has_files && words_width(buffer_text(&plain)) > width
                              ? buffer_text(&files)
                              : buffer_text(&plain));
}

void member_describe(const struct app *app, const struct roster *roster,
                     const struct roster_entry *member, int width, struct buffer *text)
{
    const char *command = roster_command(roster, app->profile, member);
    const char *name = profile_text(app->profile, member->name);
    int32_t id = roster->kind == ROSTER_THREADS ? member->scope.tid : member->scope.pid;
    size_t start = text->size;
    buffer_add_text(text, member->is_outlier ? "◆ " : "");
    if (id > 0)
        buffer_printf(text, "%d ", id);
    if (command && roster->kind != ROSTER_THREADS)
        add_command(command, width - words_width(buffer_text(text) + start), text);
    else
        buffer_add_text(text, name);
    static const char exited[] = " (exited)";
    if (member->exited && words_width(buffer_text(text) + start) + words_width(exited) <= width)
        buffer_add_text(text, exited);
}

static struct row row_of(const struct app *app, const struct roster_entry *entry, uint32_t item,
                         uint8_t kind)
{
    return (struct row){entry->key,    entry->key,
                        entry->total,  0,
                        entry->before, profile_text(app->profile, entry->name),
                        .item = item,  .kind = kind};
}

static void add_member(const struct app *app, struct pane *pane, uint32_t item, uint32_t depth)
{
    const struct roster_entry *member = &pane->roster.members.items[item];
    const char *command = roster_command(&pane->roster, app->profile, member);
    struct row row = row_of(app, member, item, ROW_MEMBER);
    row.depth = depth;
    row.name = command && pane->mode != ROSTER_THREADS ? command : row.name;
    ARRAY_PUSH(&pane->rows, row);
}

static void add_group(const struct app *app, struct pane *pane, uint32_t item)
{
    const struct roster_entry *group = &pane->roster.groups.items[item];
    if (group->member_count == 1 && pane->mode != ROSTER_CGROUPS) {
        add_member(app, pane, group->first_member, 0);
        return;
    }
    uint64_t fold = map_get(&pane->trees[0].layout.folds, group->key);
    bool large = group->total >= query_summary(app->query)->total / 20;
    uint32_t first = pane->roster.groups.count == 1 ? (uint32_t)list_height(pane) : FIRST_MEMBERS;
    uint32_t shown = fold == FOLD_OPEN || (!fold && app->search) ? group->member_count
                     : !fold && large                            ? MIN(group->member_count, first)
                                                                 : 0;
    struct row row = row_of(app, group, item, ROW_GROUP);
    row.has_children = true;
    row.open = shown;
    ARRAY_PUSH(&pane->rows, row);
    struct row more = {group->key + 1,
                       .depth = 1,
                       .item = group->member_count - shown,
                       .kind = ROW_MORE,
                       .placing = PLACE_LAST,
                       .has_children = true};
    for (uint32_t i = 0; shown && i < group->member_count; i++) {
        const struct roster_entry *member = &pane->roster.members.items[group->first_member + i];
        if (i < shown)
            add_member(app, pane, group->first_member + i, 1);
        more.total += i < shown ? 0 : member->total;
        more.before += i < shown ? 0 : member->before;
    }
    if (shown && more.item)
        ARRAY_PUSH(&pane->rows, more);
}

static void add_cpus(const struct app *app, struct pane *pane)
{
    size_t count, known_before = 0;
    const uint64_t *now = query_cpus(app->query, &count);
    const uint64_t *before = app->baseline ? query_cpus(app->baseline, &known_before) : NULL;
    for (uint32_t cpu = 0; cpu < MAX(count, known_before); cpu++) {
        uint64_t key = map_hash(query_text_key("cpu") + cpu);
        struct row row = {key,
                          key,
                          cpu < count ? now[cpu] : 0,
                          0,
                          cpu < known_before ? before[cpu] : 0,
                          .item = cpu,
                          .kind = ROW_CPU};
        if (row.total || row.before)
            ARRAY_PUSH(&pane->rows, row);
    }
}

static void build(struct app *app, struct pane *pane)
{
    pane->rows.count = 0;
    if (pane->mode == MODE_CPUS) {
        add_cpus(app, pane);
        return;
    }
    roster_fill(&pane->roster, app->query, app->baseline, pane->mode);
    for (uint32_t i = 0; i < pane->roster.groups.count; i++)
        add_group(app, pane, i);
}

static const struct roster_entry *entry_of(const struct app *app, const struct row *row)
{
    const struct roster *roster = &app->pane->roster;
    return &(row->kind == ROW_GROUP ? roster->groups.items : roster->members.items)[row->item];
}

static void track(struct app *app, const struct row *row)
{
    if (row->kind == ROW_CPU) {
        tracker_add_cpu(app->tracker, row->item);
        return;
    }
    const struct roster_entry *entry = entry_of(app, row);
    for (uint32_t i = 0; i < entry->thread_count; i++)
        tracker_add_thread(app->tracker,
                           app->pane->roster.threads.items[entry->first_thread + i].thread);
}

static void label(struct app *app, const struct row *row, int width, struct label *label)
{
    if (row->kind == ROW_CPU || row->kind == ROW_MORE) {
        buffer_printf(&label->text, row->kind == ROW_CPU ? "CPU %u" : "%u more", row->item);
        label->role = row->kind == ROW_CPU ? ROLE_TASK : ROLE_DIM;
        return;
    }
    const struct roster_entry *entry = entry_of(app, row);
    label->role = entry->is_outlier ? ROLE_BURST : row->depth ? ROLE_TEXT : ROLE_TASK;
    if (row->kind == ROW_MEMBER)
        member_describe(app, &app->pane->roster, entry, width, &label->text);
    else
        buffer_printf(&label->text, "%s ×%u", *row->name ? row->name : "[unknown]",
                      entry->member_count);
    if (row->kind == ROW_GROUP && entry->exited)
        buffer_printf(&label->text, " (%u exited)", entry->exited);
    if (!row->depth && app->pane->mode == ROSTER_THREADS && entry->name != entry->process_name)
        buffer_printf(&label->text, " in %s", profile_text(app->profile, entry->process_name));
}

static struct subject subject(struct app *app, const struct row *row)
{
    if (row->kind == ROW_CPU || row->kind == ROW_MORE)
        return (struct subject){.scope.cpu_plus_one = row->kind == ROW_CPU ? row->item + 1 : 0};
    const struct roster_entry *entry = entry_of(app, row);
    struct subject subject = {.scope = entry->scope};
    if (!row->depth)
        subject.key = entry->scope.pool ? entry->scope.pool : entry->scope.process;
    if (row->kind == ROW_MEMBER)
        subject.command = roster_command(&app->pane->roster, app->profile, entry);
    if (row->kind == ROW_MEMBER && entry->scope.pid > 0)
        subject.scope = (struct scope){.pid = entry->scope.pid, .tid = entry->scope.tid};
    return subject;
}

static bool act(struct app *app, enum action action)
{
    const struct row *row = list_row(app->pane);
    struct map *folds = &app->pane->trees[0].layout.folds;
    if (!row)
        return false;
    bool opens = action == ACTION_OPEN || action == ACTION_RIGHT || action == ACTION_OPEN_ALL ||
                 (action == ACTION_FOCUS && row->kind == ROW_MORE);
    bool closes = action == ACTION_CLOSE || action == ACTION_LEFT;
    if (opens && row->has_children)
        map_put(folds, row->key - (row->kind == ROW_MORE), FOLD_OPEN);
    else if (closes && row->open)
        map_put(folds, row->key, FOLD_CLOSED);
    else if (closes)
        list_select_parent(app);
    return opens || closes;
}

static const char *const modes[] = {"PROCESS", "THREAD", "CGROUP", "CPU", NULL};

const struct view tasks_view = {
    "Tasks",        ACTION_TASKS,         modes,          .sortable = true, .has_cursor = true,
    .build = build, .draw = table_draw,   .track = track, .label = label,   .subject = subject,
    .act = act,     .click = table_click,
};
