/* The tasks that have weight, in groups of peers. */
#ifndef UI_ROSTER_H
#define UI_ROSTER_H

#include "stacktop/query/usage.h"

enum { MOST_OUTLIERS = 3 };

enum roster_kind { ROSTER_PROCESSES, ROSTER_THREADS, ROSTER_CGROUPS };

struct roster_thread {
    uint64_t group, member; /* keys */
    uint64_t total, before;
    uint32_t thread;
    bool exited;
};

/* A group, or a process or thread in one. It holds copies, since a trim renumbers tasks. */
struct roster_entry {
    uint64_t key, total, before;
    struct scope scope;
    uint32_t name, process_name; /* strings */
    uint32_t first_thread, thread_count;
    uint32_t first_member, member_count; /* of a group; the largest first */
    uint32_t exited;                     /* members that have */
    bool is_outlier;                     /* far above its peers */
};

struct roster {
    enum roster_kind kind;
    ARRAY(struct roster_thread) threads;
    ARRAY(struct roster_entry) groups, members;
};

/* `baseline` may be NULL; it counts only if it is of the same profile. */
void roster_fill(struct roster *roster, const struct query *query, const struct query *baseline,
                 enum roster_kind kind);
void roster_deinit(struct roster *roster);
/* NULL if it is not known. */
const char *roster_command(const struct roster *roster, const struct profile *profile,
                           const struct roster_entry *member);

#endif
