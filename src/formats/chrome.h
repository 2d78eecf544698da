/* The sections of a Chrome trace that follow its events. Each starts with a comma, or is left out.
 */
#ifndef FORMATS_CHROME_H
#define FORMATS_CHROME_H

#include "stacktop/base/buffer.h"
#include "timeline.h"

void chrome_add_switches(const struct timeline *timeline, struct buffer *text, FILE *out);
void chrome_add_branches(const struct timeline *timeline, struct buffer *text, FILE *out);

#endif
