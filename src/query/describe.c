/* A selection in words. */
#include "state.h"

static const char *name_of_key(const struct query *query, uint64_t key)
{
    const struct profile *profile = query->profile;
    for (uint32_t id = 1; id < query->paths->keys.count; id++)
        if (query_function_key(query, id) == key)
            return profile_text(profile, profile->functions.items[id].brief);
    for (uint32_t id = 1; id < profile->modules.count; id++)
        if (query_module_key(profile, id) == key)
            return profile_text(profile, profile->modules.items[id].name);
    ARRAY_EACH (process, &profile->processes)
        if (query_text_key(profile_text(profile, process->cgroup)) == key)
            return profile_text(profile, process->cgroup);
    return "?";
}

static void add_part(struct buffer *words, const char *what, const char *name)
{
    buffer_printf(words, "%s%s%s", words->size ? ", " : "", what, name);
}

static void add_key(struct query *query, const char *what, uint64_t key)
{
    if (key)
        add_part(&query->description, what, name_of_key(query, key));
}

static void add_number(struct buffer *words, const char *what, long number)
{
    add_part(words, what, "");
    buffer_printf(words, "%ld", number);
}

void describe_selection(struct query *query)
{
    const struct selection *selection = &query->selection;
    const struct scope *scope = &selection->scope;
    struct buffer *words = &query->description;
    words->size = 0;
    add_key(query, "cgroup ", scope->cgroup);
    add_key(query, "process ", scope->process);
    if (scope->pid)
        add_number(words, "pid ", scope->pid);
    add_key(query, "threads ", scope->pool);
    if (scope->tid)
        add_number(words, "thread ", scope->tid);
    if (scope->cpu_plus_one)
        add_number(words, "CPU ", scope->cpu_plus_one - 1);
    const struct focus_step *steps = query->focus.steps;
    for (uint32_t i = 0; i < query->focus.count; i++) {
        if (i + 1 < query->focus.count && steps[i + 1].direct)
            continue;
        add_key(query, "focus ", steps[i].function);
        if (i && steps[i].direct)
            buffer_printf(words, " from %s", name_of_key(query, steps[i - 1].function));
    }
    if (*selection->filter)
        add_part(words, "filter ", selection->filter);
    for (uint32_t i = 0; i < selection->hidden_count; i++)
        add_key(query, "without ", selection->hidden[i]);
    if (selection->hide_kernel)
        add_part(words, "no kernel frames", "");
    if (selection->collapse_recursion)
        add_part(words, "recursion collapsed", "");
    buffer_text(words);
}

const char *query_describe(const struct query *query)
{
    return query->description.size ? (const char *)query->description.bytes : "";
}
