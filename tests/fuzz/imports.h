/* What the fuzzers of stacktop's own inputs share: whatever opens must also export. */
#ifndef TESTS_FUZZ_IMPORTS_H
#define TESTS_FUZZ_IMPORTS_H

#include "stacktop/formats.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void export_all(struct profile *profile, size_t variant)
{
    struct export_job job = {query_create(profile), .with_args = true};
    query_update(job.query, &(struct selection){profile->origin, profile->now,
                                                .measure = variant % 3, .inlined = variant & 4});
    job.baseline = variant & 8 ? job.query : NULL;
    FILE *out = fopen("/dev/null", "we");
    size_t count;
    const struct format *formats = format_table(&count);
    struct error error;
    for (size_t i = 0; out && i < count; i++)
        formats[i].write(&job, out, &error);
    if (out)
        fclose(out);
    query_destroy(job.query);
}

/* In two pieces, sometimes with a trim between them. */
static inline void import_and_export(const uint8_t *data, size_t size, size_t cut, size_t variant)
{
    struct profile *profile = profile_create();
    struct importer *importer = importer_create(profile);
    struct error error;
    importer_feed(importer, data, cut, &error);
    if (variant & 16)
        profile_trim(profile, 0, 1024);
    importer_feed(importer, data + cut, size - cut, &error);
    importer_finish(importer, &error);
    importer_destroy(importer);
    export_all(profile, variant);
    profile_destroy(profile);
}

#endif
