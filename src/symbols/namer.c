#include "namer_state.h"
#include "stacktop/base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

enum { FRAMES_PER_JOB = 4096, MAX_SPOTS = 256 };

#define PATIENCE_WITH_DOWNLOADS (60 * SECOND)

struct namer *namer_create(struct modules *modules, struct profile *profile)
{
    struct namer *namer = NEW(struct namer);
    namer->modules = modules;
    namer->profile = profile;
    namer->lanes = lanes_create();
    namer->may_download = namer_may_download();
    return namer;
}

void namer_destroy(struct namer *namer)
{
    if (!namer)
        return;
    lanes_destroy(namer->lanes);
    ARRAY_EACH (slot, &namer->by_id) {
        if (!*slot)
            continue;
        free((*slot)->frames.items);
        free((*slot)->names.frames.items);
        free((*slot)->lines.frames.items);
        free(*slot);
    }
    free(namer->by_id.items);
    free(namer->active.items);
    free(namer->lines_asked.items);
    free(namer->jit_waiting.items);
    map_deinit(&namer->by_profile_module);
    map_deinit(&namer->jit_profile_modules);
    map_deinit(&namer->jit_tags);
    listing_clear(&namer->listing);
    free(namer);
}

void namer_set_problem(struct namer *namer, const struct named_module *module, const char *problem,
                       const char *remedy)
{
    struct profile_module *shown = &namer->profile->modules.items[module->profile_module];
    AUTO_FREE char *sentence =
        module->download_problem
            ? mem_printf("Install its debug package (debuginfod: %s).",
                         profile_text(namer->profile, module->download_problem))
            : mem_printf("%s%s", remedy, *remedy ? "." : "");
    *sentence = (char)toupper((unsigned char)*sentence);
    shown->problem = profile_string(namer->profile, problem);
    shown->remedy = profile_string(namer->profile, sentence);
}

static uint32_t add_profile_module(struct profile *profile, const struct module *module)
{
    struct build_id id = build_id_of(module->build_id, module->build_id_size);
    AUTO_FREE char *id_text = build_id_text(&id);
    struct profile_module shown = {.kind =
                                       module->kind == MODULE_KERNEL ? CODE_KERNEL : CODE_NATIVE};
    shown.name = profile_string(profile, text_basename(module->path));
    shown.path = profile_string(profile, module->path);
    shown.build_id = profile_string(profile, id_text);
    return profile_add_module(profile, &shown);
}

static struct named_module *meet_module(struct namer *namer, uint32_t id)
{
    if (id >= namer->by_id.count)
        ARRAY_RESIZE(&namer->by_id, id + 1);
    if (namer->by_id.items[id])
        return namer->by_id.items[id];
    struct named_module *module = namer->by_id.items[id] = NEW(struct named_module);
    struct module_entry *entry = module->entry = entry_of(modules_get(namer->modules, id));
    module->profile_module = entry->jit ? namer_jit_profile_module(namer, entry)
                                        : add_profile_module(namer->profile, &entry->module);
    map_put(&namer->by_profile_module, module->profile_module, id);
    if (entry->problem)
        namer_set_problem(namer, module, entry->problem, entry->remedy);
    module->names.failed = entry->problem != NULL;
    module->lines.failed = entry->module.kind != MODULE_ELF;
    return module;
}

struct named_module *namer_module_of_function(const struct namer *namer, uint32_t function)
{
    uint32_t shown = namer->profile->functions.items[function].module;
    uint64_t id = map_get(&namer->by_profile_module, shown);
    return id ? namer->by_id.items[id] : NULL;
}

static void activate(struct namer *namer, struct named_module *module)
{
    if (!module->is_active)
        ARRAY_PUSH(&namer->active, module->entry->module.id);
    module->is_active = true;
}

static void ask_name(struct namer *namer, struct named_module *module, uint32_t frame)
{
    ARRAY_PUSH(&module->names.frames, frame);
    activate(namer, module);
}

static void ask_lines(struct namer *namer, struct named_module *module, uint32_t frame)
{
    if (frame >= namer->lines_asked.count)
        ARRAY_RESIZE(&namer->lines_asked, frame + 1);
    if (namer->lines_asked.items[frame] || module->lines.failed)
        return;
    namer->lines_asked.items[frame] = true;
    ARRAY_PUSH(&module->lines.frames, frame);
    activate(namer, module);
}

uint32_t namer_frame(struct namer *namer, const struct code_address *address)
{
    struct named_module *module = meet_module(namer, address->module);
    if (module->entry->jit)
        return namer_jit_frame(namer, module, address);
    size_t known = namer->profile->frames.count;
    uint32_t frame =
        module->entry->module.nameless
            ? profile_frame(namer->profile, module->profile_module, 0, 0)
            : profile_frame(namer->profile, module->profile_module, address->offset, address->tag);
    if (frame < known)
        return frame;
    ARRAY_PUSH(&module->frames, frame);
    ask_name(namer, module, frame);
    if (namer->wants_all_lines)
        ask_lines(namer, module, frame);
    return frame;
}

void namer_start_over(struct namer *namer, struct named_module *module)
{
    module->edition++;
    module->names = (struct backlog){module->names.frames, module->names.busy};
    module->lines = (struct backlog){module->lines.frames, module->lines.busy};
    module->names.frames.count = module->lines.frames.count = 0;
    module->has_names_problem = false;
    namer_set_problem(namer, module, "", "");
    ARRAY_EACH (frame, &module->frames) {
        ask_name(namer, module, *frame);
        if (*frame < namer->lines_asked.count && namer->lines_asked.items[*frame])
            ARRAY_PUSH(&module->lines.frames, *frame);
    }
}

void namer_want_all_lines(struct namer *namer, bool wanted)
{
    if (wanted && !namer->wants_all_lines)
        ARRAY_EACH (module, &namer->by_id)
            for (size_t i = 0; *module && i < (*module)->frames.count; i++)
                ask_lines(namer, *module, (*module)->frames.items[i]);
    namer->wants_all_lines = wanted;
}

void namer_want_lines(struct namer *namer, uint32_t function)
{
    struct named_module *module = namer_module_of_function(namer, function);
    if (!module || function == namer->wanted_function)
        return;
    namer->wanted_function = function;
    ARRAY_EACH (frame, &module->frames)
        if (namer->profile->frames.items[*frame].function == function)
            ask_lines(namer, module, *frame);
}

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
            ask_lines(namer, module, *frame);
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
    activate(namer, module);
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
