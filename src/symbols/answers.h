/* What a helper process answers to each job; channel.h has the formats. */
#ifndef SYMBOLS_ANSWERS_H
#define SYMBOLS_ANSWERS_H

#include "channel.h"
#include "disassembler.h"
#include "object.h"

/* `addresses` is the rest of the job. */
void answer_names(struct object *object, struct cursor addresses, struct buffer *answer);
void answer_lines(struct object *object, struct cursor addresses, struct buffer *answer);
/* `disassembler` is NULL if its library is not installed. */
void answer_listing(struct object *object, const struct disassembler *disassembler,
                    struct cursor addresses, struct buffer *answer);

/* Reports its progress on the channel. */
void answer_download(const struct channel *channel, const struct build_id *id,
                     struct buffer *answer);

#endif
