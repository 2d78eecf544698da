/* The look-up tables behind a profile's interned arrays. */
#ifndef PROFILE_INDEX_H
#define PROFILE_INDEX_H

#include "stacktop/base/map.h"
#include "stacktop/base/table.h"
#include "stacktop/profile.h"

struct string_entry {
    uint32_t id;
    UT_hash_handle hh; /* keyed by the text in profile.strings */
};

struct profile_index {
    struct string_entry *strings;
    struct map frames;
    struct map functions;
    struct map stacks;
    struct map pending_functions; /* module to the function of its frames that await names */
    ARRAY(uint32_t) free_processes;
    ARRAY(uint32_t) free_threads;
    size_t command_bytes, detail_bytes;
    size_t charged[ALLOWANCE_COUNT];
    unsigned trim_level; /* how hard the last profile_trim() had to be */
};

/* 0 if the text is not there as it stands. */
uint32_t find_string(const struct profile *profile, const char *text);

/* A new string: a C++ or Rust name without its parameters, template arguments and return type. */
char *brief_name(const char *name);

/* Frees the log and leaves it empty. */
void log_clear(struct profile *profile);

#endif
