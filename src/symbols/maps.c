#include "stacktop/module.h"

#include <stdlib.h>
#include <string.h>

/* "start-end perms offset major:minor inode path" */
bool mapping_parse(char *line, struct mapping_origin *mapping, bool *is_code)
{
    mapping->start = strtoull(line, &line, 16);
    if (*line != '-')
        return false;
    mapping->size = strtoull(line + 1, &line, 16) - mapping->start;
    if (strnlen(line, 6) < 6)
        return false;
    *is_code = line[3] == 'x';
    mapping->file_offset = strtoull(line + 5, &line, 16);
    mapping->major = (uint32_t)strtoul(line, &line, 16);
    mapping->minor = (uint32_t)strtoul(line + (*line == ':'), &line, 16);
    mapping->inode = strtoull(line, &line, 10);
    line += strspn(line, " ");
    mapping->path = *line ? line : "//anon";
    return true;
}
