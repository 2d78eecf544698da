/* Folded stacks: "process;outermost;...;leaf COUNT", one stack a line. */
#ifndef FORMATS_FOLDED_H
#define FORMATS_FOLDED_H

#include "stacktop/formats.h"

/* What a frame of this kind ends in; "" for most. */
const char *folded_suffix(enum code_kind kind);
/* Where the last word starts, if it follows a blank and could pass for a count; otherwise NULL. */
char *folded_last_number(char *text);

struct folded_reader;

struct folded_reader *folded_reader_create(struct profile *profile);
/* Takes the whole lines out of `input`; with `at_end`, the rest as well. */
bool folded_reader_read(struct folded_reader *reader, struct buffer *input, bool at_end,
                        struct error *error);
void folded_reader_destroy(struct folded_reader *reader);

#endif
