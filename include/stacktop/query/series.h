/* Weight over time: of the whole selection, of single rows, and of places that burst. */
#ifndef STACKTOP_QUERY_SERIES_H
#define STACKTOP_QUERY_SERIES_H

#include "stacktop/query/outline.h"

/* A peak is the busiest stretch of this length. */
#define PEAK_SPAN (100 * MILLISECOND)

/* What the selection would give for another range of time, in the query's unit; negative if
 * sampling was off. Ask from the earliest range onwards. */
double query_activity(struct query *query, uint64_t from, uint64_t to);

/* Code that is small on average but was busy for a moment, within the range's last ten minutes. */
struct burst {
    uint32_t place;    /* for outline_locate() */
    uint32_t function; /* the outermost one that bursts */
    uint64_t time, weight;
};

/* Writes the largest, and returns how many. */
size_t query_bursts(struct query *query, struct burst *bursts, size_t limit);

/* Follows rows through the query's range, many in one pass over the samples. While the range only
 * grows, a row that was followed before costs only the new samples. */
struct tracker;
struct series;

struct tracker *tracker_create(void);
void tracker_destroy(struct tracker *tracker);
/* After each update of the query: begin, name each row and what it consists of, then finish. The
 * parts of one pass must be of one kind. A key must always stand for the same samples. */
void tracker_begin(struct tracker *tracker, struct query *query);
/* Optional, before the first row: how many there will be. Thousands then take one pass too. */
void tracker_expect(struct tracker *tracker, size_t rows);
/* False if the row is up to date, and its parts need not be named. */
bool tracker_row(struct tracker *tracker, uint64_t key, uint64_t total);
void tracker_add_node(struct tracker *tracker, const struct outline *outline, uint32_t id);
void tracker_add_group(struct tracker *tracker, enum grouping grouping, uint32_t id);
void tracker_add_thread(struct tracker *tracker, uint32_t thread);
void tracker_add_cpu(struct tracker *tracker, uint32_t cpu);
/* False if so many rows take more than one short pass. It goes on when they are named again, after
 * the next tracker_begin(). */
bool tracker_finish(struct tracker *tracker);
/* NULL for a row that was not named, or is not finished. Valid until the next tracker_begin(). */
const struct series *tracker_series(const struct tracker *tracker, uint64_t key);

struct peak {
    double value;   /* in the query's unit; 0 if it is within sampling noise */
    uint64_t time;  /* of its end */
    uint64_t burst; /* how long it lasted, if it was far above the mean; else 0 */
};

struct peak series_peak(const struct series *series, const struct query *query);
/* The value in each of `count` equal parts of the range. */
void series_history(const struct series *series, const struct query *query, double *values,
                    size_t count);

#endif
