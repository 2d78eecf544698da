/* Writing records in the kernel's layout. */
#ifndef CAPTURE_WIRE_H
#define CAPTURE_WIRE_H

#include "stacktop/record.h"

enum {
    /* perf stops at a type that it does not know, but ignores what follows the header of this one,
     * so stacktop's own records travel inside it. */
    WIRE_FINISHED_ROUND = 68,
    WIRE_OWN_MAGIC = 0x31505453,   /* "STP1" */
    WIRE_MISC_SHORTENED = 1 << 12, /* bits that the kernel leaves unused in samples */
    WIRE_MISC_LENT = 1 << 11,
    WIRE_MAX_SIZE = 65528,
};

/* What every live record carries, whatever its layout. */
#define WIRE_SAMPLE_TYPE \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

/* Copies a sample with at most `stack_limit` bytes of the part of its stack copy that is in use. If
 * that is not all, `mark` says why: WIRE_MISC_SHORTENED or WIRE_MISC_LENT. */
void wire_add_trimmed(struct buffer *out, struct cursor bytes, const struct record_sample *sample,
                      size_t stack_limit, uint16_t mark);

/* Where a live record holds its id, and its time. */
size_t wire_id_offset(struct cursor bytes);
size_t wire_time_offset(const struct perf_event_header *header);

/* Parses a record whose layout is known. */
bool record_parse_as(const struct layout *layout, struct cursor bytes, struct record *record);

#endif
