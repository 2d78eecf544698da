/* Text from untrusted programs. Every name passes through text_clean() before it is shown. */
#ifndef STACKTOP_BASE_TEXT_H
#define STACKTOP_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

/* A new string of valid UTF-8 in which broken bytes, control codes, line separators and invisible
 * formatting characters (direction overrides among them) have become '?'. */
char *text_clean(const char *bytes, size_t size);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* What follows the last slash. */
const char *text_basename(const char *path);

#endif
