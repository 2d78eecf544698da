/* Sends what is wanted to the helpers in batches, and puts their answers into the profile. */
#include "namer_state.h"
#include "stacktop/base/text.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

enum { FRAMES_PER_JOB = 4096, MAX_SPOTS = 256 };

#define PATIENCE_WITH_DOWNLOADS (60 * SECOND)

struct job *namer_job(const struct namer *namer, const struct named_module *module,
                      enum message_type type, const uint32_t *frames, size_t count)
{
    struct job *job = NEW(struct job);
    job->type = type;
    job->entry = module->entry;
    job->limit = type == JOB_NAMES ? (struct time_limit){5 * SECOND, 30 * SECOND}
                                   : (struct time_limit){60 * SECOND, 180 * SECOND};
    buffer_add_uint(&job->request, module->entry->module.id, 4);
    buffer_add_uint(&job->request, module->edition, 4);
    message_add_text(&job->request, module->entry->module.path);
    for (size_t i = 0; i < count; i++) {
        ARRAY_PUSH(&job->frames, frames[i]);
        buffer_add_uint(&job->request, namer->profile->frames.items[frames[i]].offset, 8);
        buffer_add_uint(&job->request, namer->profile->frames.items[frames[i]].tag, 4);
    }
    return job;
}

static enum lane_kind lane_of(const struct job *job)
{
    if (job->type == JOB_NAMES)
        return job->entry->module.kind == MODULE_KERNEL ? LANE_KERNEL : LANE_NAMES;
    return job->type == JOB_DOWNLOAD ? LANE_DOWNLOAD : LANE_LINES;
}

void namer_submit(struct namer *namer, struct job *job)
{
    namer->jobs_under_way[lane_of(job)]++;
    lanes_submit(namer->lanes, lane_of(job), job);
}

static int compare_offsets(const void *a, const void *b, void *context)
{
    const struct profile_frame *frames = context;
    return COMPARE(frames[*(const uint32_t *)a].offset, frames[*(const uint32_t *)b].offset);
}

/* Frames that cannot be named keep the function that stands for their whole module. */
static void settle(struct profile *profile, const uint32_t *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        profile_name_frame(profile, frames[i], profile->frames.items[frames[i]].function);
}

static void submit_backlog(struct namer *namer, struct named_module *module, enum message_type type)
{
    struct backlog *backlog = type == JOB_NAMES ? &module->names : &module->lines;
    if (backlog->failed) {
        settle(namer->profile, backlog->frames.items,
               type == JOB_NAMES ? backlog->frames.count : 0);
        backlog->frames.count = 0;
    }
    if (backlog->busy || !backlog->frames.count)
        return;
    size_t count = MIN(backlog->frames.count, FRAMES_PER_JOB);
    backlog->frames.count -= count;
    uint32_t *frames = backlog->frames.items + backlog->frames.count;
    qsort_r(frames, count, sizeof *frames, compare_offsets, namer->profile->frames.items);
    namer_submit(namer, namer_job(namer, module, type, frames, count));
    backlog->busy = true;
}

static void take_names(struct namer *namer, struct named_module *module, const struct job *job,
                       struct cursor in)
{
    struct profile *profile = namer->profile;
    const struct profile_module *shown = &profile->modules.items[module->profile_module];
    ARRAY_EACH (frame, &job->frames) {
        const char *name = cursor_string(&in);
        uint64_t start = cursor_u64(&in);
        AUTO_FREE char *stand_in =
            *name ? NULL : mem_printf("%s+0x%" PRIx64, profile_text(profile, shown->name), start);
        uint32_t function = profile->frames.items[*frame].function;
        if (*name || start)
            function = profile_function(profile, *name ? name : stand_in, module->profile_module,
                                        shown->kind, !*name);
        profile_name_frame(profile, *frame, function);
        namer_notice_interpreter(namer, name);
        if (function == namer->wanted_function)
            namer_ask_lines(namer, module, *frame);
    }
}

static void take_lines(struct namer *namer, const struct named_module *module,
                       const struct job *job, struct cursor in)
{
    struct profile *profile = namer->profile;
    ARRAY_EACH (frame, &job->frames) {
        struct profile_spot spots[MAX_SPOTS];
        size_t count = cursor_u32(&in);
        if (count > MAX_SPOTS)
            return;
        for (size_t i = 0; i < count; i++) {
            const char *name = cursor_string(&in);
            spots[i].function =
                i ? profile_function(profile, name, module->profile_module, CODE_INLINED, false)
                  : profile->frames.items[*frame].function;
            spots[i].file = profile_string(profile, cursor_string(&in));
            spots[i].line = cursor_u32(&in);
        }
        if (count && !in.failed)
            profile_place_frame(profile, *frame, spots, count);
    }
}

/* A module's problem is shown for its unnamed frames, and bad debug data leaves none of those. */
static void note_bad_debug_data(struct namer *namer, const struct named_module *module,
                                const char *problem)
{
    AUTO_FREE char *text =
        mem_printf("%s: %s.", text_basename(module->entry->module.path), problem);
    profile_add_note(namer->profile, text, "");
}

static void take_frames(struct namer *namer, struct named_module *module, const struct job *job)
{
    bool names = job->type == JOB_NAMES;
    struct backlog *backlog = names ? &module->names : &module->lines;
    backlog->busy = false;
    backlog->failed = job->failure != NULL;
    namer_activate(namer, module);
    struct cursor in = cursor_of(job->answer.bytes, job->failure ? 0 : job->answer.size);
    const char *problem = cursor_string(&in), *remedy = cursor_string(&in);
    if (cursor_u8(&in))
        module->lacks_debug_file = namer->has_download_candidates = true;
    AUTO_FREE char *failure = NULL;
    if (job->failure) {
        failure = mem_printf("the process that reads its %s %s: the file may be damaged",
                             names ? "symbols" : "debug data", job->failure);
        problem = failure;
    }
    if (*problem && (names || !module->has_names_problem))
        namer_set_problem(namer, module, problem, remedy);
    if (!names && *problem && !*remedy) /* debug data that is merely absent has a remedy */
        note_bad_debug_data(namer, module, problem);
    module->has_names_problem |= names && *problem;
    if (names)
        take_names(namer, module, job, in);
    else
        take_lines(namer, module, job, in);
}

/* Takes in what has been answered, and asks for what is missing. True if there were answers. */
static bool exchange(struct namer *namer)
{
    struct job *ended = lanes_collect(namer->lanes);
    bool answered = ended != NULL;
    for (struct job *job; (job = ended); job_destroy(job)) {
        struct named_module *module = namer->by_id.items[job->entry->module.id];
        ended = job->next;
        namer->jobs_under_way[lane_of(job)]--;
        if (job->type == JOB_LISTING)
            namer_take_listing(namer, job);
        else if (job->type == JOB_DOWNLOAD)
            namer_take_download(namer, module, job);
        else
            take_frames(namer, module, job);
    }
    ARRAY_EACH (id, &namer->active) {
        struct named_module *module = namer->by_id.items[*id];
        module->is_active = false;
        submit_backlog(namer, module, JOB_NAMES);
        submit_backlog(namer, module, JOB_LINES);
    }
    namer->active.count = 0;
    namer_start_download(namer);
    return answered;
}

static void await_news(const struct namer *namer, uint64_t deadline)
{
    struct pollfd news = {.fd = namer_fd(namer), .events = POLLIN};
    poll(&news, 1, clock_timeout(deadline));
}

static void describe_activity(struct namer *namer)
{
    *namer->activity = '\0';
    if (!namer->downloading)
        return;
    const struct profile *profile = namer->profile;
    uint32_t name = profile->modules.items[namer->downloading->profile_module].name;
    snprintf(namer->activity, sizeof namer->activity, "downloading %.100s %u%%",
             profile_text(profile, name), lanes_download_percent(namer->lanes));
}

bool namer_work(struct namer *namer, uint64_t patience)
{
    uint32_t revision = namer->profile->revision;
    uint64_t now = clock_now(), deadline = now + MIN(patience, UINT64_MAX - now);
    bool answered = exchange(namer);
    while (namer->jobs_under_way[LANE_NAMES] && clock_now() < deadline) {
        await_news(namer, deadline);
        answered |= exchange(namer);
    }
    namer_revisit_jit(namer, false);
    describe_activity(namer);
    return answered || namer->profile->revision != revision;
}

void namer_finish(struct namer *namer)
{
    uint64_t deadline = clock_now() + PATIENCE_WITH_DOWNLOADS;
    const unsigned *jobs = namer->jobs_under_way;
    for (exchange(namer); jobs[LANE_NAMES] || jobs[LANE_KERNEL] || jobs[LANE_LINES] ||
                          (jobs[LANE_DOWNLOAD] && clock_now() < deadline);
         exchange(namer))
        await_news(namer, clock_now() + SECOND);
    namer_revisit_jit(namer, true);
    describe_activity(namer);
}

int namer_fd(const struct namer *namer)
{
    return lanes_fd(namer->lanes);
}

const char *namer_activity(const struct namer *namer)
{
    if (*namer->activity)
        return namer->activity;
    return namer->jobs_under_way[LANE_LINES] ? "reading debug data" : NULL;
}

uint64_t namer_cpu_time(const struct namer *namer)
{
    return lanes_cpu_time(namer->lanes);
}
