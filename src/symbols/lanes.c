#include "lanes.h"

#include "demangle.h"
#include "stacktop/base/clock.h"
#include "stacktop/kernel_names.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <utlist.h>

/* Debug data takes much memory, so its helper does not stay for longer than this without work. */
enum { IDLE_SECONDS = 30 };

struct lane {
    struct lanes *lanes;
    enum lane_kind kind;
    pthread_t thread;
    bool started;
    pthread_cond_t has_work;
    struct job *queue;
    struct helper_process helper;
    struct kernel_names *kernel_names;
};

struct download {
    struct build_id id;
    char *path;
};

struct lanes {
    pthread_mutex_t lock;
    struct lane lanes[LANE_COUNT];
    struct job *ended;
    ARRAY(struct download) downloads;
    unsigned percent;
    bool has_news, closing;
    int news;
};

void job_destroy(struct job *job)
{
    buffer_deinit(&job->request);
    buffer_deinit(&job->answer);
    free(job->frames.items);
    free(job);
}

/* Under the lock. */
static void announce(struct lanes *lanes)
{
    lanes->has_news = true;
    eventfd_write(lanes->news, 1);
}

static void set_percent(struct lanes *lanes, unsigned percent)
{
    pthread_mutex_lock(&lanes->lock);
    lanes->percent = percent;
    announce(lanes);
    pthread_mutex_unlock(&lanes->lock);
}

static int open_build(struct lanes *lanes, const struct build_id *id)
{
    const char *path = NULL;
    pthread_mutex_lock(&lanes->lock);
    ARRAY_EACH (download, &lanes->downloads)
        if (build_id_equal(&download->id, id))
            path = download->path;
    pthread_mutex_unlock(&lanes->lock);
    return path ? open_regular(path) : open_installed_debug_file(id);
}

static void keep_downloads(struct lanes *lanes, const struct buffer *answer)
{
    struct cursor in = cursor_of(answer->bytes, answer->size);
    cursor_string(&in); /* the problem, */
    cursor_string(&in); /* the remedy */
    cursor_u8(&in);
    pthread_mutex_lock(&lanes->lock);
    while (in.left) {
        size_t size = cursor_u8(&in);
        struct build_id id = build_id_of(cursor_take(&in, size), size);
        ARRAY_PUSH(&lanes->downloads, {id, mem_strdup(cursor_string(&in))});
    }
    pthread_mutex_unlock(&lanes->lock);
}

static int open_asked_file(struct lane *lane, struct job *job, enum message_type type)
{
    struct build_id id = build_id_of(job->answer.bytes, job->answer.size);
    if (type == ASK_BUILD)
        return open_build(lane->lanes, &id);
    if (type == ASK_PATH)
        return module_open_path(job->entry, buffer_text(&job->answer));
    return module_file_duplicate(job->entry);
}

static bool converse(struct lane *lane, struct job *job)
{
    const struct channel *channel = &lane->helper.channel;
    helper_set_limit(&lane->helper, job->limit);
    if (!channel_send(channel, job->type, job->request.bytes, job->request.size, -1))
        return false;
    for (enum message_type type; channel_receive(channel, &type, &job->answer, NULL);) {
        if (type == ANSWER)
            return true;
        if (type == PROGRESS && job->answer.size) {
            set_percent(lane->lanes, job->answer.bytes[0]);
            continue;
        }
        AUTO_CLOSE int fd = open_asked_file(lane, job, type);
        if (!channel_send(channel, GIVE_FILE, NULL, 0, fd))
            return false;
    }
    return false;
}

static void run_in_helper(struct lane *lane, struct job *job)
{
    struct helper_process *helper = &lane->helper;
    const char *role = job->type == JOB_DOWNLOAD  ? ROLE_DOWNLOAD
                       : job->type == JOB_LISTING ? ROLE_DISASSEMBLE
                                                  : ROLE_READ;
    if (helper->pid && job->type == JOB_LISTING && strcmp(helper->role, role) != 0)
        helper_stop(helper);
    /* A helper that has read other files may have been harmed by one of those. */
    for (bool fresh = false; !fresh;) {
        fresh = !helper->pid;
        if (fresh && !helper_start(helper, role)) {
            job->failure = "could not be started";
            return;
        }
        if (converse(lane, job))
            return;
        helper_stop(helper);
        if (helper->timed_out)
            break;
    }
    job->failure = helper->timed_out ? "ran out of time" : "crashed";
}

static void name_kernel_addresses(struct lane *lane, struct job *job)
{
    if (!lane->kernel_names)
        lane->kernel_names = kernel_names_create();
    kernel_names_refresh(lane->kernel_names);
    struct cursor in = cursor_of(job->request.bytes, job->request.size);
    cursor_take(&in, 8); /* the module and its edition */
    cursor_string(&in);
    message_start_answer(&job->answer, NULL, NULL, false);
    while (in.left) {
        const char *symbol = kernel_names_find(lane->kernel_names, cursor_u64(&in));
        AUTO_FREE char *name = symbol ? demangle_symbol(symbol) : NULL;
        cursor_u32(&in);
        message_add_text(&job->answer, name);
        buffer_add_uint(&job->answer, 0, 8);
    }
}

static void run_job(struct lane *lane, struct job *job)
{
    if (lane->kind == LANE_KERNEL) {
        name_kernel_addresses(lane, job);
        return;
    }
    run_in_helper(lane, job);
    if (lane->kind == LANE_DOWNLOAD) {
        set_percent(lane->lanes, 0);
        if (!job->failure)
            keep_downloads(lane->lanes, &job->answer);
    }
}

/* Under the lock. False if the lane's helper has been idle for long enough. */
static bool await_work(struct lane *lane)
{
    struct lanes *lanes = lane->lanes;
    if (lane->kind == LANE_NAMES || !lane->helper.pid)
        return pthread_cond_wait(&lane->has_work, &lanes->lock) == 0;
    struct timespec until = {.tv_sec = time(NULL) + IDLE_SECONDS};
    return pthread_cond_timedwait(&lane->has_work, &lanes->lock, &until) != ETIMEDOUT;
}

static void *run_lane(void *context)
{
    struct lane *lane = context;
    struct lanes *lanes = lane->lanes;
    pthread_setname_np(pthread_self(), "namer");
    pthread_mutex_lock(&lanes->lock);
    while (!lanes->closing) {
        struct job *job = lane->queue;
        if (job)
            lane->queue = job->next;
        else if (await_work(lane))
            continue;
        pthread_mutex_unlock(&lanes->lock);
        if (job)
            run_job(lane, job);
        else
            helper_stop(&lane->helper);
        pthread_mutex_lock(&lanes->lock);
        if (job) {
            LL_PREPEND(lanes->ended, job);
            /* Names come in rounds of one quick job for each module. */
            if (lane->kind != LANE_NAMES || !lane->queue)
                announce(lanes);
        }
    }
    pthread_mutex_unlock(&lanes->lock);
    helper_stop(&lane->helper);
    return NULL;
}

struct lanes *lanes_create(void)
{
    struct lanes *lanes = NEW(struct lanes);
    pthread_mutex_init(&lanes->lock, NULL);
    lanes->news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    for (enum lane_kind kind = 0; kind < LANE_COUNT; kind++) {
        lanes->lanes[kind] =
            (struct lane){.lanes = lanes, .kind = kind, .has_work = PTHREAD_COND_INITIALIZER};
        helper_init(&lanes->lanes[kind].helper);
    }
    return lanes;
}

static void destroy_jobs(struct job *list)
{
    for (struct job *next; list; list = next) {
        next = list->next;
        job_destroy(list);
    }
}

void lanes_destroy(struct lanes *lanes)
{
    pthread_mutex_lock(&lanes->lock);
    lanes->closing = true;
    pthread_mutex_unlock(&lanes->lock);
    for (struct lane *lane = lanes->lanes; lane < lanes->lanes + LANE_COUNT; lane++) {
        helper_cancel(&lane->helper);
        pthread_cond_signal(&lane->has_work);
        if (lane->started)
            pthread_join(lane->thread, NULL);
        destroy_jobs(lane->queue);
        kernel_names_destroy(lane->kernel_names);
    }
    destroy_jobs(lanes->ended);
    ARRAY_EACH (download, &lanes->downloads)
        free(download->path);
    free(lanes->downloads.items);
    cleanup_close(&lanes->news);
    free(lanes);
}

static bool start_lane(struct lane *lane)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    lane->started = pthread_create(&lane->thread, NULL, run_lane, lane) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return lane->started;
}

void lanes_submit(struct lanes *lanes, enum lane_kind kind, struct job *job)
{
    struct lane *lane = &lanes->lanes[kind];
    pthread_mutex_lock(&lanes->lock);
    if (!lane->started && !start_lane(lane)) {
        job->failure = "could not be started";
        LL_PREPEND(lanes->ended, job);
        announce(lanes);
    } else if (job->type == JOB_LISTING) { /* someone is waiting for it */
        LL_PREPEND(lane->queue, job);
    } else {
        LL_APPEND(lane->queue, job);
    }
    pthread_mutex_unlock(&lanes->lock);
    pthread_cond_signal(&lane->has_work);
}

int lanes_fd(const struct lanes *lanes)
{
    return lanes->news;
}

struct job *lanes_collect(struct lanes *lanes)
{
    pthread_mutex_lock(&lanes->lock);
    struct job *ended = lanes->ended;
    eventfd_t count;
    if (lanes->has_news)
        eventfd_read(lanes->news, &count);
    lanes->ended = NULL;
    lanes->has_news = false;
    pthread_mutex_unlock(&lanes->lock);
    return ended;
}

unsigned lanes_download_percent(struct lanes *lanes)
{
    pthread_mutex_lock(&lanes->lock);
    unsigned percent = lanes->percent;
    pthread_mutex_unlock(&lanes->lock);
    return percent;
}

uint64_t lanes_cpu_time(struct lanes *lanes)
{
    uint64_t total = 0;
    for (size_t i = 0; i < LANE_COUNT; i++)
        total += helper_cpu_time(&lanes->lanes[i].helper);
    return total;
}
