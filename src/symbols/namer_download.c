/* Decides which debug files to fetch from debuginfod servers, and when. */
#include "namer_state.h"

enum { SAMPLES_WEIGHED = 4096 };

bool namer_may_download(void)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    return servers && servers[strspn(servers, " \t\n")];
}

/* For each of the profile's modules, how many of the latest samples pass through it. */
static uint32_t *weigh_modules(const struct profile *profile)
{
    uint32_t *heat = mem_alloc(profile->modules.count, sizeof *heat);
    AUTO_FREE size_t *counted_for = mem_alloc(profile->modules.count, sizeof *counted_for);
    size_t count = profile->sample_count;
    for (size_t i = count - MIN(count, SAMPLES_WEIGHED); i < count; i++) {
        uint32_t leaf = profile_sample(profile, i)->stack;
        for (uint32_t stack = leaf; stack; stack = profile->stacks.items[stack].parent) {
            uint32_t module = profile->frames.items[profile->stacks.items[stack].frame].module;
            /* The C library is under every stack, so being the leaf counts for more. */
            heat[module] += (counted_for[module] != i + 1) + (stack == leaf);
            counted_for[module] = i + 1;
        }
    }
    return heat;
}

static struct named_module *hottest_candidate(const struct namer *namer)
{
    AUTO_FREE uint32_t *heat = weigh_modules(namer->profile);
    struct named_module *best = NULL;
    ARRAY_EACH (slot, &namer->by_id) {
        struct named_module *module = *slot;
        if (module && module->lacks_debug_file && !module->download_tried &&
            module->entry->module.build_id_size &&
            (!best || heat[module->profile_module] > heat[best->profile_module]))
            best = module;
    }
    return best;
}

void namer_start_download(struct namer *namer)
{
    /* Names that are about to arrive may reveal a hotter candidate. */
    if (!namer->may_download || !namer->has_download_candidates || namer->downloading ||
        namer->jobs_under_way[LANE_NAMES])
        return;
    struct named_module *module = hottest_candidate(namer);
    namer->has_download_candidates = module != NULL;
    if (!module)
        return;
    struct job *job = NEW(struct job);
    *job = (struct job){.type = JOB_DOWNLOAD, .entry = module->entry};
    job->limit = (struct time_limit){600 * SECOND, 3600 * SECOND};
    const struct build_id *id = &module->entry->file->elf.build_id;
    buffer_add(&job->request, id->bytes, id->size);
    namer->downloading = module;
    namer_submit(namer, job);
}

void namer_take_download(struct namer *namer, struct named_module *module, const struct job *job)
{
    struct cursor in = cursor_of(job->answer.bytes, job->answer.size);
    const char *problem = job->failure ? "the download did not finish" : cursor_string(&in);
    namer->downloading = NULL;
    module->download_tried = true;
    if (!*problem) {
        namer_start_over(namer, module);
        return;
    }
    module->download_problem = profile_string(namer->profile, problem);
    uint32_t known = namer->profile->modules.items[module->profile_module].problem;
    namer_set_problem(namer, module, profile_text(namer->profile, known), "");
}
