/* The importer on raw bytes: folded stacks, and the framing of recordings. */
#include "imports.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    import_and_export(data, size, size / 2, size);
    return 0;
}
