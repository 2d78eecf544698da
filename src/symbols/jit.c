#include "jit.h"

#include "jit_table.h"
#include "stacktop/base/clock.h"
#include "stacktop/base/file.h"
#include "stacktop/base/text.h"
#include "view.h"

#include <errno.h>
#include <pthread.h>

#define READ_INTERVAL (5 * MILLISECOND)
#define OPEN_INTERVAL (250 * MILLISECOND)
#define MAX_BYTES_READ (UINT64_C(1) << 30) /* over a process's life */

struct jit_file {
    char *path; /* NULL if there is none to look for */
    int fd;
    jit_parser *parse;
    struct jit_progress progress;
    struct stat status; /* at the last read */
    uint8_t tail[64];   /* what lay before progress.offset then */
};

struct jit {
    pthread_mutex_t lock;
    struct jit_table table;
    struct jit_file files[2];
    struct view view;
    struct owner owner;
    time_t started; /* a file that is older was left by another process with this pid */
    uint64_t read_at, opened_at, bytes_read;
    atomic_size_t *memory_used;
    const char *problem;
};

enum { MAP, DUMP };

static time_t start_of_process(int32_t pid)
{
    enum { FIELDS_AFTER_NAME = 20, SLACK_SECONDS = 2 };
    AUTO_BUFFER struct buffer status = {0};
    if (!file_load(&status, "/proc/%d/stat", pid))
        return 0;
    const char *at = strrchr(buffer_text(&status), ')');
    for (int i = 0; at && i < FIELDS_AFTER_NAME; i++)
        at = strchr(at + 1, ' ');
    time_t boot = (time_t)((clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME)) / SECOND);
    return at ? boot + strtol(at, NULL, 10) / sysconf(_SC_CLK_TCK) - SLACK_SECONDS : 0;
}

struct jit *jit_create(int32_t pid, enum jit_source source, atomic_size_t *memory_used)
{
    struct jit *jit = NEW(struct jit);
    pthread_mutex_init(&jit->lock, NULL);
    jit->files[MAP] = (struct jit_file){.fd = -1, .parse = jit_parse_map};
    jit->files[DUMP] = (struct jit_file){.fd = -1, .parse = jit_parse_dump};
    jit->memory_used = memory_used;
    jit->view = OWN_VIEW;
    jit->owner = owner_of_uid(geteuid());
    int32_t inner_pid = pid;
    if (source == JIT_LIVE) {
        view_init(&jit->view, pid);
        jit->started = owner_of_process(&jit->owner, pid, &inner_pid)
                           ? start_of_process(pid)
                           : time(NULL) - 60; /* it has only just gone */
    }
    if (source != JIT_FOREIGN)
        jit->files[MAP].path = mem_printf("/tmp/perf-%d.map", inner_pid);
    return jit;
}

static void forget_file(struct jit_file *file)
{
    cleanup_close(&file->fd);
    free(file->path);
    *file = (struct jit_file){.fd = -1, .parse = file->parse};
}

void jit_destroy(struct jit *jit)
{
    if (!jit)
        return;
    forget_file(&jit->files[MAP]);
    forget_file(&jit->files[DUMP]);
    view_let_go(&jit->view);
    jit_table_deinit(&jit->table);
    pthread_mutex_destroy(&jit->lock);
    free(jit);
}

static void open_file(struct jit *jit, struct jit_file *file)
{
    struct stat status;
    int fd = view_open_unlinked(&jit->view, &jit->owner, file->path);
    if (fd < 0) {
        if (errno == ENOEXEC || errno == EACCES)
            jit->problem = "its JIT map is empty, or not a plain file that the process can read";
        return;
    }
    if (fstat(fd, &status) || (status.st_uid != jit->owner.uid && status.st_uid != 0)) {
        jit->problem = "its JIT map belongs to another user";
    } else if (status.st_mtime < jit->started) {
        jit->problem = "the JIT map with its pid is older than the process";
    } else {
        cleanup_close(&file->fd);
        *file = (struct jit_file){.path = file->path, .fd = fd, .parse = file->parse};
        jit->problem = NULL;
        return;
    }
    close(fd);
}

static void read_tail(const struct jit_file *file, uint8_t tail[static sizeof file->tail])
{
    size_t size = MIN(sizeof file->tail, file->progress.offset);
    memset(tail, 0, sizeof file->tail);
    file_read_at(file->fd, tail, size, file->progress.offset - size);
}

static bool is_beyond_limits(const struct jit *jit)
{
    return jit->table.full || jit->bytes_read >= MAX_BYTES_READ ||
           *jit->memory_used > MAX_MODULE_MEMORY;
}

static void read_file(struct jit *jit, struct jit_file *file)
{
    struct stat before = file->status;
    if (file->fd < 0 || fstat(file->fd, &file->status) ||
        (file->status.st_size == before.st_size &&
         memcmp(&file->status.st_mtim, &before.st_mtim, sizeof before.st_mtim) == 0))
        return;
    uint8_t tail[sizeof file->tail];
    read_tail(file, tail);
    /* A JVM writes its whole map anew each time that it is asked. */
    if (file->status.st_size <= before.st_size || memcmp(tail, file->tail, sizeof tail) != 0)
        file->progress = (struct jit_progress){0};
    AUTO_FREE char *piece = mem_resize(NULL, JIT_PIECE + 1, 1);
    uint64_t size = (uint64_t)file->status.st_size, from = UINT64_MAX;
    while (from != file->progress.offset && file->progress.offset < size &&
           !file->progress.broken && !is_beyond_limits(jit)) {
        from = file->progress.offset;
        size_t length = MIN(JIT_PIECE, size - from);
        if (!file_read_at(file->fd, piece, length, from))
            break;
        piece[length] = '\0';
        jit->bytes_read += length;
        size_t memory = jit_table_size(&jit->table);
        file->parse(&jit->table, &file->progress, cursor_of(piece, length), size);
        *jit->memory_used += jit_table_size(&jit->table) - memory;
    }
    read_tail(file, file->tail);
    if (file->progress.broken)
        jit->problem = "its jitdump file is damaged";
    else if (is_beyond_limits(jit))
        jit->problem = "its JIT map is beyond the limits on size";
}

static void refresh(struct jit *jit, bool may_open)
{
    for (struct jit_file *file = jit->files; file < jit->files + COUNT_OF(jit->files); file++) {
        read_file(jit, file);
        if (may_open && file->path && (file->fd < 0 || !file->status.st_nlink)) {
            open_file(jit, file);
            read_file(jit, file);
        }
    }
}

static bool is_due(uint64_t *last, uint64_t time, uint64_t interval)
{
    if (*last && time < *last + interval)
        return false;
    *last = time;
    return true;
}

bool jit_find(struct jit *jit, uint64_t address, uint64_t time, struct jit_code *code)
{
    pthread_mutex_lock(&jit->lock);
    if (is_due(&jit->read_at, time, READ_INTERVAL))
        refresh(jit, is_due(&jit->opened_at, time, OPEN_INTERVAL));
    uint32_t generation = jit_table_find(&jit->table, address, time);
    if (!generation) /* announced late, or timed by another clock */
        generation = jit_table_find_first(&jit->table, address);
    if (generation) {
        const struct jit_entry *entry = &jit->table.entries.items[generation - 1];
        *code =
            (struct jit_code){generation, entry->start, entry->size,
                              text_starts_with(jit_table_name(&jit->table, generation), "py::")};
    }
    pthread_mutex_unlock(&jit->lock);
    return generation != 0;
}

void jit_add_dump(struct jit *jit, const char *path)
{
    pthread_mutex_lock(&jit->lock);
    struct jit_file *dump = &jit->files[DUMP];
    if (jit->files[MAP].path && (!dump->path || strcmp(dump->path, path) != 0)) {
        forget_file(dump);
        dump->path = mem_strdup(path);
        refresh(jit, true);
    }
    pthread_mutex_unlock(&jit->lock);
}

void jit_retire(struct jit *jit)
{
    pthread_mutex_lock(&jit->lock);
    refresh(jit, true);
    forget_file(&jit->files[MAP]);
    forget_file(&jit->files[DUMP]);
    view_let_go(&jit->view);
    pthread_mutex_unlock(&jit->lock);
}

size_t jit_size(struct jit *jit)
{
    pthread_mutex_lock(&jit->lock);
    size_t size = jit_table_size(&jit->table);
    pthread_mutex_unlock(&jit->lock);
    return size;
}

void jit_drop_names(struct jit *jit)
{
    pthread_mutex_lock(&jit->lock);
    *jit->memory_used -= jit_table_size(&jit->table);
    jit_table_deinit(&jit->table);
    pthread_mutex_unlock(&jit->lock);
}

uint32_t jit_refresh(struct jit *jit, bool wait)
{
    if (wait ? pthread_mutex_lock(&jit->lock) : pthread_mutex_trylock(&jit->lock))
        return 0;
    refresh(jit, true);
    uint32_t count = (uint32_t)jit->table.entries.count;
    pthread_mutex_unlock(&jit->lock);
    return count;
}

char *jit_name(struct jit *jit, uint64_t address, uint32_t generation)
{
    pthread_mutex_lock(&jit->lock);
    if (!generation || generation > jit->table.entries.count)
        generation = jit_table_find_first(&jit->table, address);
    char *name = generation ? mem_strdup(jit_table_name(&jit->table, generation)) : NULL;
    pthread_mutex_unlock(&jit->lock);
    return name;
}

const char *jit_problem(struct jit *jit)
{
    pthread_mutex_lock(&jit->lock);
    const char *problem = jit->problem;
    pthread_mutex_unlock(&jit->lock);
    return problem;
}
