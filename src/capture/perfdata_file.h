/* The layout of perf.data, and what its reader learns before the records. */
#ifndef CAPTURE_PERFDATA_FILE_H
#define CAPTURE_PERFDATA_FILE_H

#include "stacktop/base/table.h"
#include "stacktop/perfdata.h"

#define PERFDATA_MAGIC "PERFILE2"
#define TRACING_MAGIC "\x17\x08\x44tracing"

struct perfdata_section {
    uint64_t offset, size;
};

/* What follows the magic in the file form. The pipe form has only `size`, which is 16. */
struct perfdata_header {
    uint64_t size, attr_size;
    struct perfdata_section attrs, data, unused;
    uint64_t features[4];
};

enum perfdata_feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_KERNEL = 4,
    FEATURE_MACHINE = 6,
    FEATURE_CPUS = 7,
    FEATURE_EVENTS = 12,
    FEATURE_DIRECTORY = 24,
    FEATURE_CLOCK = 29,
};

struct known_build {
    char *path;
    uint8_t size, id[MODULE_MAX_BUILD_ID];
    UT_hash_handle hh;
};

struct perfdata_facts {
    struct layouts layouts;
    char *host, *kernel, *machine;
    uint32_t cpu_count;
    uint64_t realtime, monotonic; /* one moment on both clocks; 0 if unknown */
    struct known_build *builds;
};

void facts_deinit(struct perfdata_facts *facts);
bool facts_add_attr(struct perfdata_facts *facts, struct cursor attr, struct cursor ids,
                    struct error *error);
/* A damaged feature only leaves its facts unknown. */
void facts_add_feature(struct perfdata_facts *facts, uint64_t feature, struct cursor body);

struct held_record {
    uint64_t time;
    size_t at;
    bool is_new; /* in `held`, and not in `earlier` */
};

/* Puts perf's records in order, and adds the records that a live capture would have. */
struct replay {
    struct perfdata_facts facts;
    perfdata_visitor *visit;
    void *context;
    double progress;
    bool stopped; /* by the visitor */

    bool begun, is_own, sampling;
    uint64_t samples, time, ticked_at;
    struct buffer held, earlier; /* the records of this round, and of the one before */
    ARRAY(struct held_record) order;
    uint64_t newest, newest_of_last_round;
};

void replay_deinit(struct replay *replay);
/* False if the record is damaged. */
bool replay_add(struct replay *replay, struct cursor bytes);
void replay_finish(struct replay *replay, const char *damage);

#endif
