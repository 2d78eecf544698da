/* A source of debug files that has none, so that no input can name a file to be opened. */
#ifndef TESTS_FUZZ_NO_FILES_H
#define TESTS_FUZZ_NO_FILES_H

#include "symbols/debug_file.h"

static int no_path(__attribute__((unused)) void *context, __attribute__((unused)) const char *path)
{
    return -1;
}

static int no_build(__attribute__((unused)) void *context,
                    __attribute__((unused)) const struct build_id *id)
{
    return -1;
}

static const struct file_source no_files = {no_path, no_build};

#endif
