/* A process's view of the file system: its root directory and its owner's rights. Paths that a
 * profiled program can choose are opened only through here. Every open yields a descriptor of a
 * regular file or -1, and none blocks on a FIFO or touches a device. */
#ifndef SYMBOLS_VIEW_H
#define SYMBOLS_VIEW_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

enum { VIEW_MAX_GROUPS = 64, NOBODY = 65534 };

struct owner {
    uid_t uid;
    gid_t gid, groups[VIEW_MAX_GROUPS];
    unsigned group_count;
    bool reads_everything; /* root, with the capability that overrides file modes */
};

struct view {
    int32_t task;   /* a thread through which /proc shows the root; 0 if there is none */
    bool contained; /* the root is not our own */
    int root;       /* of a contained view; -1 while it is let go */
    uint64_t root_identity[3];
};

#define OWN_VIEW ((struct view){.root = -1})

/* False, and our own view, if the process has gone or may not be looked at. */
bool view_init(struct view *view, int32_t pid);
/* Closes the descriptor. The view still works for as long as its process lives. */
void view_let_go(struct view *view);

/* `inner_pid`, unless NULL, gets the pid by which the process knows itself. */
bool owner_of_process(struct owner *owner, int32_t pid, int32_t *inner_pid);
/* A user without groups. */
struct owner owner_of_uid(uid_t uid);

/* Links and ".." cannot lead out of the view's root. With an `owner`, only what that user could
 * read is opened; with NULL, our own rights apply. */
int view_open(const struct view *view, const struct owner *owner, const char *path);
/* The same, but the path's last part must not be a link. */
int view_open_unlinked(const struct view *view, const struct owner *owner, const char *path);
/* For paths that we made ourselves, the links of /proc among them. */
int open_regular(const char *path);

#endif
