#include "stacktop/base/map.h"
#include "stacktop/base/text.h"
#include "stacktop/kernel_names.h"
#include "state.h"

/* The starts of kernel functions' names. The innermost function that matches decides. */
static const struct {
    const char *prefix;
    enum label kind;
} marks[] = {
    {"futex_", LABEL_LOCK},
    {"do_futex", LABEL_LOCK},
    {"__futex_", LABEL_LOCK},
    {"__mutex_lock", LABEL_LOCK},
    {"rwsem_down_", LABEL_LOCK},
    {"rt_mutex_", LABEL_LOCK},
    {"locks_lock_", LABEL_LOCK},
    {"fcntl_setlk", LABEL_LOCK},
    {"do_semtimedop", LABEL_LOCK},
    {"__do_semtimedop", LABEL_LOCK},
    {"do_nanosleep", LABEL_SLEEP},
    {"hrtimer_nanosleep", LABEL_SLEEP},
    {"common_nsleep", LABEL_SLEEP},
    {"msleep", LABEL_SLEEP},
    {"io_schedule", LABEL_DISK},
    {"folio_wait_", LABEL_DISK},
    {"wait_on_page_", LABEL_DISK},
    {"submit_bio_wait", LABEL_DISK},
    {"jbd2_", LABEL_DISK},
    {"vfs_fsync", LABEL_DISK},
    {"do_fsync", LABEL_DISK},
    {"balance_dirty_pages", LABEL_DISK},
    {"xlog_", LABEL_DISK},
    {"sk_wait_", LABEL_NETWORK},
    {"sk_stream_wait_", LABEL_NETWORK},
    {"inet_", LABEL_NETWORK},
    {"tcp_", LABEL_NETWORK},
    {"unix_", LABEL_NETWORK},
    {"__skb_wait_", LABEL_NETWORK},
    {"sock_", LABEL_NETWORK},
    {"rpc_wait_", LABEL_NETWORK},
    {"do_wait", LABEL_CHILD},
    {"kernel_wait", LABEL_CHILD},
    {"kernel_clone", LABEL_CHILD},
    {"ep_poll", LABEL_POLL},
    {"do_epoll_wait", LABEL_POLL},
    {"do_sys_poll", LABEL_POLL},
    {"do_select", LABEL_POLL},
    {"poll_schedule_", LABEL_POLL},
    {"io_cqring_wait", LABEL_POLL},
    {"eventfd_read", LABEL_POLL},
    {"pipe_", LABEL_PIPE},
    {"anon_pipe_", LABEL_PIPE},
    {"n_tty_", LABEL_TERMINAL},
    {"sigsuspend", LABEL_SIGNAL},
    {"do_sigtimedwait", LABEL_SIGNAL},
    {"do_signal_stop", LABEL_SIGNAL},
    {"__do_sys_pause", LABEL_SIGNAL},
    {"__x64_sys_pause", LABEL_SIGNAL},
    {"__ia32_sys_pause", LABEL_SIGNAL},
    {"signalfd_", LABEL_SIGNAL},
};

struct wait_kinds {
    struct kernel_names *names;
    struct map by_address;
};

static enum label kind_of_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (name[0] == marks[i].prefix[0] && text_starts_with(name, marks[i].prefix))
            return marks[i].kind;
    return LABEL_BLOCKED;
}

enum label wait_kind_of_names(const char *names)
{
    enum label kind = LABEL_BLOCKED;
    for (const char *word = names; kind == LABEL_BLOCKED && *word; word += strspn(word, " \n")) {
        kind = kind_of_name(word);
        word += strcspn(word, " \n");
    }
    return kind;
}

static enum label kind_at(struct wait_kinds *kinds, uint64_t address)
{
    uint64_t known = map_get(&kinds->by_address, address);
    if (known)
        return (enum label)known;
    const char *name = kernel_names_find(kinds->names, address);
    enum label kind = name ? kind_of_name(name) : LABEL_BLOCKED;
    map_put(&kinds->by_address, address, kind);
    return kind;
}

enum label wait_kind_of_stack(struct wait_kinds **kinds, const struct call_stack *stack)
{
    if (!*kinds) {
        *kinds = NEW(struct wait_kinds);
        (*kinds)->names = kernel_names_create();
    }
    enum label kind = LABEL_BLOCKED;
    for (size_t i = 0; kind == LABEL_BLOCKED && i < stack->kernel_frames; i++)
        kind = kind_at(*kinds, stack->frames.items[i].offset);
    return kind;
}

void wait_kinds_destroy(struct wait_kinds *kinds)
{
    if (!kinds)
        return;
    kernel_names_destroy(kinds->names);
    map_deinit(&kinds->by_address);
    free(kinds);
}
