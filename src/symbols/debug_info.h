/* Lines and inline chains from DWARF, read one compilation unit at a time. */
#ifndef SYMBOLS_DEBUG_INFO_H
#define SYMBOLS_DEBUG_INFO_H

#include "object.h"

/* NULL if the object has no debug data. */
struct debug_info *debug_info_open(const struct object *object);
void debug_info_close(struct debug_info *info);
/* As object_positions_at(). */
size_t debug_info_find(struct debug_info *info, uint64_t address,
                       struct position positions[static MAX_POSITIONS]);
/* The first thing that has proved damaged or missing, or NULL. */
const char *debug_info_problem(const struct debug_info *info);

#endif
