#include "roster.h"

#include "stacktop/base/map.h"

static const struct profile_process *process_of(const struct profile *profile, uint32_t thread)
{
    return &profile->processes.items[profile->threads.items[thread].process];
}

static struct roster_entry group_of(const struct query *query, uint32_t thread,
                                    enum roster_kind kind)
{
    const struct profile *profile = query_profile(query);
    if (kind == ROSTER_CGROUPS) {
        uint32_t cgroup = process_of(profile, thread)->cgroup;
        uint64_t key = query_text_key(profile_text(profile, cgroup));
        return (struct roster_entry){key, .scope.cgroup = key, .name = cgroup};
    }
    uint32_t process = query_process_label(query, thread), pool = query_pool_label(query, thread);
    struct roster_entry group = {.scope.process = query_function_key(query, process)};
    group.scope.pool = kind == ROSTER_THREADS ? query_function_key(query, pool) : 0;
    group.key = map_hash(group.scope.process + 3 * group.scope.pool);
    group.name = profile->functions.items[kind == ROSTER_THREADS ? pool : process].name;
    group.process_name = profile->functions.items[process].name;
    return group;
}

static int compare_threads(const void *left, const void *right)
{
    const struct roster_thread *a = left, *b = right;
    return a->group != b->group ? COMPARE(a->group, b->group) : COMPARE(a->member, b->member);
}

/* An exec can keep the name and the pid. The first entry speaks for all, so that is the newest. */
static int compare_newest_first(const void *left, const void *right)
{
    const struct roster_thread *a = left, *b = right;
    int order = compare_threads(a, b);
    return order                    ? order
           : a->exited != b->exited ? COMPARE(a->exited, b->exited)
                                    : COMPARE(b->thread, a->thread);
}

static void list_threads(struct roster *roster, const struct query *query,
                         const struct query *baseline)
{
    const struct profile *profile = query_profile(query);
    size_t count, known_before = 0;
    const struct usage *now = query_usage(query, &count);
    const struct usage *before = baseline && query_profile(baseline) == profile
                                     ? query_usage(baseline, &known_before)
                                     : NULL;
    for (uint32_t id = 0; id < count; id++) {
        uint64_t earlier = id < known_before ? before[id].selected : 0;
        if (!now[id].selected && !earlier)
            continue;
        uint64_t group = group_of(query, id, roster->kind).key;
        int32_t tid = roster->kind == ROSTER_THREADS ? profile->threads.items[id].tid : 0;
        uint64_t task = map_pair((uint32_t)process_of(profile, id)->pid, (uint32_t)tid);
        ARRAY_PUSH(&roster->threads, {group, map_hash(group + task + 1), now[id].selected, earlier,
                                      id, profile->threads.items[id].exited});
    }
    ARRAY_SORT(&roster->threads, compare_newest_first);
}

static void start_member(struct roster *roster, const struct profile *profile,
                         struct roster_entry *group, uint32_t index)
{
    const struct roster_thread *first = &roster->threads.items[index];
    const struct profile_thread *thread = &profile->threads.items[first->thread];
    const struct profile_process *process = process_of(profile, first->thread);
    bool by_thread = roster->kind == ROSTER_THREADS;
    struct roster_entry member = {first->member, .scope = group->scope, .first_thread = index};
    member.scope.pid = process->pid;
    member.scope.tid = by_thread ? thread->tid : 0;
    member.name = by_thread ? thread->name : process->name;
    member.process_name = process->name;
    member.exited = by_thread ? thread->exited : process->exited;
    group->exited += member.exited;
    group->member_count++;
    ARRAY_PUSH(&roster->members, member);
}

static void add_thread(struct roster_entry *entry, const struct roster_thread *thread)
{
    entry->total += thread->total;
    entry->before += thread->before;
    entry->thread_count++;
}

static int compare_entries(const void *left, const void *right)
{
    const struct roster_entry *a = left, *b = right;
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->key, b->key);
}

/* An outlier has three times the weight of the busiest eighth of its smaller peers, so that a
 * server's idle helpers do not make outliers of its ordinary workers. A few may stand out
 * together, as the workers of a parallel query do. */
static void find_outliers(struct roster_entry *members, uint32_t count,
                          const struct query_summary *summary)
{
    enum { LEAST_SAMPLES = 20 };
    uint64_t least =
        MAX(summary->total / 20, summary->total / MAX(summary->samples, 1) * LEAST_SAMPLES);
    bool stands_out = false;
    for (uint32_t i = MIN(MOST_OUTLIERS, count / 3); i-- > 0;) {
        stands_out |= members[i].total >= least &&
                      members[i].total / 3 >= members[i + 1 + (count - i) / 8].total;
        members[i].is_outlier = stands_out && members[i].scope.pid > 0;
    }
}

void roster_fill(struct roster *roster, const struct query *query, const struct query *baseline,
                 enum roster_kind kind)
{
    roster->kind = kind;
    roster->threads.count = roster->groups.count = roster->members.count = 0;
    list_threads(roster, query, baseline);
    for (uint32_t i = 0; i < roster->threads.count; i++) {
        const struct roster_thread *thread = &roster->threads.items[i];
        if (!i || thread[-1].group != thread->group) {
            struct roster_entry fresh = group_of(query, thread->thread, kind);
            fresh.first_thread = i;
            fresh.first_member = (uint32_t)roster->members.count;
            ARRAY_PUSH(&roster->groups, fresh);
        }
        struct roster_entry *group = &roster->groups.items[roster->groups.count - 1];
        if (!i || compare_threads(thread - 1, thread))
            start_member(roster, query_profile(query), group, i);
        add_thread(group, thread);
        add_thread(&roster->members.items[roster->members.count - 1], thread);
    }
    ARRAY_EACH (group, &roster->groups) {
        struct roster_entry *members = &roster->members.items[group->first_member];
        array_sort(members, group->member_count, sizeof *members, compare_entries);
        find_outliers(members, group->member_count, query_summary(query));
    }
    ARRAY_SORT(&roster->groups, compare_entries);
}

const char *roster_command(const struct roster *roster, const struct profile *profile,
                           const struct roster_entry *member)
{
    uint32_t thread = roster->threads.items[member->first_thread].thread;
    return thread < profile->threads.count ? process_of(profile, thread)->command : NULL;
}

void roster_deinit(struct roster *roster)
{
    free(roster->threads.items);
    free(roster->groups.items);
    free(roster->members.items);
}
