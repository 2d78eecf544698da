/* The table of the target's threads, kept up to date from records. */
#include "targets.h"

struct family *targets_family(const struct targets *targets, int32_t pid)
{
    struct family *family;
    HASH_FIND_INT(targets->families, &pid, family);
    return family;
}

struct member *targets_find(const struct targets *targets, int32_t tid)
{
    struct member *member;
    HASH_FIND_INT(targets->members, &tid, member);
    return member;
}

/* Whether the target lasts for as long as this thread does. */
static bool counts(const struct member *member)
{
    return member->family->in_tree && !member->bystander;
}

void targets_retire(struct targets *targets, struct member *member, uint64_t time)
{
    if (member->exited_at)
        return;
    member->exited_at = time;
    member->family->alive--;
    targets->alive -= counts(member);
}

static void forget(struct targets *targets, struct member *member)
{
    struct family *family = member->family;
    targets_retire(targets, member, 1);
    HASH_DEL(targets->members, member);
    free(member);
    if (--family->members == 0) {
        HASH_DEL(targets->families, family);
        free(family);
    }
}

struct member *targets_add(struct targets *targets, int32_t pid, int32_t tid, bool in_tree)
{
    struct family *family = targets_family(targets, pid);
    if (!family) {
        family = NEW(struct family);
        *family = (struct family){.pid = pid, .in_tree = in_tree};
        HASH_ADD_INT(targets->families, pid, family);
    }
    struct member *member = NEW(struct member);
    *member = (struct member){
        .tid = tid, .family = family, .bystander = !targets_want_thread(targets, tid)};
    HASH_ADD_INT(targets->members, tid, member);
    family->members++;
    family->alive++;
    targets->alive += counts(member);
    return member;
}

struct member *targets_member(struct targets *targets, int32_t pid, int32_t tid)
{
    struct member *member = targets_find(targets, tid);
    if (member && member->family->pid == pid)
        return member;
    if (member)
        forget(targets, member);
    /* Events on tasks reach nothing but the target and its descendants. */
    return targets_add(targets, pid, tid, !targets->cpu_wide);
}

static void forget_family(struct targets *targets, int32_t pid)
{
    struct member *member, *next;
    if (targets_family(targets, pid))
        HASH_ITER (hh, targets->members, member, next)
            if (member->family->pid == pid)
                forget(targets, member);
}

static void follow_fork(struct targets *targets, const struct record *record)
{
    struct member *child = targets_find(targets, record->tid);
    if (child && !child->exited_at) /* found in /proc first, or reported twice */
        return;
    if (record->pid == record->tid)
        forget_family(targets, record->pid);
    else if (child)
        forget(targets, child);
    const struct member *parent = targets_member(targets, record->parent.pid, record->parent.tid);
    child = targets_add(targets, record->pid, record->tid,
                        parent->family->in_tree && targets_follow_children(targets));
    child->family->described = parent->family->described;
    child->family->admitted = parent->family->admitted;
    for (enum layout_role role = 0; role < ROLE_COUNT; role++)
        if (parent->source[role].since <= record->time)
            child->source[role] = parent->source[role];
}

/* An exec leaves one thread, which takes the leader's id whichever it was. */
static void follow_exec(struct targets *targets, struct member *leader, uint64_t time)
{
    struct family *family = leader->family;
    if (leader->exited_at) {
        *leader = (struct member){
            .tid = leader->tid, .family = family, .bystander = leader->bystander, .hh = leader->hh};
        family->alive++;
        targets->alive += counts(leader);
    }
    if (family->alive > 1)
        MEMBERS_EACH (member, targets)
            if (member->family == family && member != leader)
                targets_retire(targets, member, time);
    family->described = true;
    family->titled_at = family->judged_at = 0;
}

void targets_follow(struct targets *targets, const struct record *record)
{
    if (record->kind == RECORD_FORK) {
        follow_fork(targets, record);
        return;
    }
    struct member *member = targets_member(targets, record->pid, record->tid);
    if (record->kind == RECORD_NAME) {
        const char *name = targets->options->name;
        if (name && record->pid == record->tid) {
            member->family->admitted = strncmp(name, record->name.text, TASK_NAME_SIZE - 1) == 0;
            member->family->judged_at = 0;
        }
        if (record->name.exec)
            follow_exec(targets, member, record->time);
    } else if (record->kind == RECORD_EXIT) {
        struct family *parent = targets_family(targets, record->parent.pid);
        if (parent)
            parent->reaps = true;
        targets_retire(targets, member, record->time);
    }
}

void targets_sweep(struct targets *targets, uint64_t time)
{
    struct member *member, *next;
    HASH_ITER (hh, targets->members, member, next)
        if (member->exited_at && member->exited_at < time)
            forget(targets, member);
}
