/* What the files of the namer share. */
#ifndef SYMBOLS_NAMER_STATE_H
#define SYMBOLS_NAMER_STATE_H

#include "lanes.h"
#include "stacktop/base/map.h"
#include "stacktop/namer.h"

typedef ARRAY(uint32_t) id_list;

/* Frames that wait for one kind of job, of which a module has one under way at a time. */
struct backlog {
    id_list frames;
    bool busy, failed;
};

struct named_module {
    struct module_entry *entry;
    uint32_t profile_module;
    id_list frames; /* all of them; in JIT code, those without a name */
    struct backlog names, lines;
    bool has_one_frame;     /* which stands for all of its addresses */
    bool is_active;         /* it is in namer.active */
    bool has_names_problem; /* which outranks one with lines */
    bool lacks_debug_file, download_tried;
    uint32_t download_problem; /* a string */
    uint32_t edition;
    uint32_t jit_generations; /* when its unnamed frames were last looked up */
};

struct namer {
    struct modules *modules;
    struct profile *profile;
    struct lanes *lanes;
    ARRAY(struct named_module *) by_id; /* of the module */
    struct map by_profile_module;       /* to the id of a module */
    id_list active;                     /* modules that may have a job to submit */
    ARRAY(bool) lines_asked;            /* by frame */
    unsigned jobs_under_way[LANE_COUNT];
    bool wants_all_lines;
    uint32_t wanted_function;

    struct map jit_profile_modules; /* by the name of the process */
    struct map jit_frames;          /* a cache, by module and generation */
    id_list jit_waiting;            /* modules with unnamed frames */
    uint64_t jit_checked_at;
    uint64_t python_seen_at; /* 0 if its interpreter has not been seen, or has been dealt with */
    bool has_python_names;

    bool may_download, has_download_candidates;
    const struct named_module *downloading;
    char activity[128];

    uint32_t listing_function;
    bool listing_ready;
    struct listing listing;
};

/* namer.c */
void namer_set_problem(struct namer *namer, const struct named_module *module, const char *problem,
                       const char *remedy);
struct named_module *namer_module_of_function(const struct namer *namer, uint32_t function);
/* Has the next namer_work() look at the module's backlogs. */
void namer_activate(struct namer *namer, struct named_module *module);
void namer_ask_lines(struct namer *namer, struct named_module *module, uint32_t frame);
/* Asks again for all that has been asked about a module. */
void namer_start_over(struct namer *namer, struct named_module *module);

/* namer_jobs.c */
/* A job on a module's frames, which it takes in the given order. */
struct job *namer_job(const struct namer *namer, const struct named_module *module,
                      enum message_type type, const uint32_t *frames, size_t count);
void namer_submit(struct namer *namer, struct job *job);

/* namer_jit.c */
uint32_t namer_jit_profile_module(struct namer *namer, const struct module_entry *entry);
uint32_t namer_jit_frame(struct namer *namer, struct named_module *module,
                         const struct code_address *address);
/* Names the frames that a map has come to know since they were sampled. */
void namer_revisit_jit(struct namer *namer, bool finishing);
/* Notes whether `name` is the loop of an interpreter that could name its functions. */
void namer_notice_interpreter(struct namer *namer, const char *name);

/* namer_listing.c */
void namer_take_listing(struct namer *namer, const struct job *job);
void listing_clear(struct listing *listing);

/* namer_download.c */
bool namer_may_download(void);
void namer_start_download(struct namer *namer);
void namer_take_download(struct namer *namer, struct named_module *module, const struct job *job);

#endif
