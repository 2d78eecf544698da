/* What people type to search and to filter: an extended regular expression, which ignores case
 * unless it has a capital letter. A name also matches if it contains the text as typed, so that
 * "operator[]" and "[blocked" need no quoting. */
#ifndef STACKTOP_QUERY_PATTERN_H
#define STACKTOP_QUERY_PATTERN_H

#include <stdbool.h>

struct pattern;

/* NULL for an empty text. */
struct pattern *pattern_create(const char *text);
void pattern_destroy(struct pattern *pattern);
bool pattern_matches(const struct pattern *pattern, const char *name);

#endif
