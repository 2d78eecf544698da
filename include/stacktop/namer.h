/* Gives a profile's frames their functions, lines and inline chains. Symbol tables, debug data and
 * the demangler are read in helper processes without privileges, so a bad file can cost only its
 * own names. Belongs to the thread that owns the profile. */
#ifndef STACKTOP_NAMER_H
#define STACKTOP_NAMER_H

#include "stacktop/base/error.h"
#include "stacktop/module.h"
#include "stacktop/profile.h"

struct namer;

/* main() starts with this. It returns at once unless the process was started as a helper. */
void namer_serve_if_helper(int argc, char **argv);

struct namer *namer_create(struct modules *modules, struct profile *profile);
void namer_destroy(struct namer *namer);

/* The profile's frame for an address. A new frame is named by a later namer_work(). */
uint32_t namer_frame(struct namer *namer, const struct code_address *address);

/* Readable when namer_work() has answers to take in. Stays the same for the namer's life. */
int namer_fd(const struct namer *namer);
/* Asks for what is missing and takes in answers, waiting up to `patience` nanoseconds for function
 * names (never for lines). Costs nothing when nothing is new. True if the profile changed. */
bool namer_work(struct namer *namer, uint64_t patience);
/* Works until all that was asked for has come or has run into its time limit. */
void namer_finish(struct namer *namer);

/* Asks for lines and inline chains: of all frames, now and later; or of one function's frames. */
void namer_want_all_lines(struct namer *namer, bool wanted);
void namer_want_lines(struct namer *namer, uint32_t function);

/* What is going on in the background, as in "downloading libc.so.6 40%"; NULL if nothing. */
const char *namer_activity(const struct namer *namer);
/* Whether a JIT map could still bring names. Nothing announces one: namer_work() has to look. */
bool namer_awaits_jit_map(const struct namer *namer);
/* Nanoseconds of CPU that the helpers have used. */
uint64_t namer_cpu_time(const struct namer *namer);

/* A function's code. All text is clean. */

struct listing_instruction {
    uint64_t offset; /* comparable with profile_frame.offset */
    uint32_t size;
    uint32_t line; /* in the listing's file, with inlined code at its call; 0 if unknown */
    char *text;
};

struct listing {
    ARRAY(struct listing_instruction) instructions;
    char *file;          /* NULL without debug data */
    uint32_t first_line; /* the number of lines.items[0] */
    ARRAY(char *) lines; /* tabs expanded; empty if the source could not be read */
    char *problem;       /* why instructions or lines are missing, or NULL */
};

/* NULL while it is being made: ask again after namer_work() has returned true. The listing lasts
 * until another function's is asked for. */
const struct listing *namer_listing(struct namer *namer, uint32_t function);

#endif
