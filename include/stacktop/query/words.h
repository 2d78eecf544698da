/* Numbers and units as the screen and the report write them. Each text lasts as long as the struct
 * that holds it, which for a temporary is the full expression. */
#ifndef STACKTOP_QUERY_WORDS_H
#define STACKTOP_QUERY_WORDS_H

#include "stacktop/query.h"

struct words {
    char text[48];
};

/* "950", "6.4k", "12M". */
struct words words_count(double count);
/* "230 ms", "4.5 s", "3 min 20 s". */
struct words words_duration(uint64_t nanoseconds);
/* "99.6%"; never "100%" or "0%" unless it is exact. */
struct words words_share(uint64_t part, uint64_t whole);
/* A result of query_value(), in at most five columns. */
struct words words_value(enum unit unit, double value);
/* Their heading: "CPU%", "WAIT%", "WALL%", "EV/S" or "SHARE". */
const char *words_heading(const struct query *query);
/* What is measured: "cpu", "waiting", "wall time" or the event's name. */
const char *words_measure(const struct query *query);
/* Columns that clean text takes on a terminal. */
int words_width(const char *text);

#endif
