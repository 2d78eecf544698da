/* Tells the input's format from its first bytes and hands it to that format's reader. */
#include "folded.h"
#include "replay.h"

struct importer {
    struct profile *profile;
    struct buffer input; /* what the reader has not taken yet */
    struct folded_reader *folded;
    struct replay *replay;
    bool sums_only;
    uint64_t sums_from;
    struct error failure;
};

#define SIGNATURE(bytes, advice) \
    { \
        bytes, sizeof(bytes) - 1, advice \
    }

/* Files that people are likely to try. */
static const struct {
    const char *bytes;
    size_t size;
    const char *advice;
} foreign[] = {
    SIGNATURE("\x1f\x8b",
              "it is compressed with gzip: unpack it first. pprof files cannot be opened"),
    SIGNATURE("\x28\xb5\x2f\xfd", "it is compressed with zstd: unpack it first"),
    SIGNATURE("\xff\xfe", "it is in UTF-16: save it as UTF-8"),
    SIGNATURE("\xfe\xff", "it is in UTF-16: save it as UTF-8"),
    SIGNATURE("{\"", "it is JSON; stacktop opens recordings, perf.data and folded stacks"),
};

struct importer *importer_create(struct profile *profile)
{
    struct importer *importer = NEW(struct importer);
    importer->profile = profile;
    return importer;
}

void importer_keep_sums(struct importer *importer, uint64_t from)
{
    importer->sums_only = true;
    importer->sums_from = from;
}

static bool choose_reader(struct importer *importer, struct error *error)
{
    const struct buffer *input = &importer->input;
    if (!input->size)
        return FAIL(error, "it is empty");
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        if (input->size >= foreign[i].size &&
            !memcmp(input->bytes, foreign[i].bytes, foreign[i].size))
            return FAIL(error, "%s", foreign[i].advice);
    if (memcmp(input->bytes, RECORDING_MAGIC, MIN(input->size, RECORDING_SIGNATURE_SIZE)) == 0)
        importer->replay =
            replay_create(importer->profile, importer->sums_only, importer->sums_from);
    else
        importer->folded = folded_reader_create(importer->profile);
    return true;
}

static bool read_input(struct importer *importer, bool at_end, struct error *error)
{
    if (!importer->folded && !importer->replay) {
        if (importer->input.size < RECORDING_SIGNATURE_SIZE && !at_end)
            return true;
        if (!choose_reader(importer, error))
            return false;
    }
    return importer->replay ? replay_read(importer->replay, &importer->input, at_end, error)
                            : folded_reader_read(importer->folded, &importer->input, at_end, error);
}

static bool advance(struct importer *importer, const void *bytes, size_t size, bool at_end,
                    struct error *error)
{
    if (!importer->failure.text[0]) {
        buffer_add(&importer->input, bytes, size);
        if (read_input(importer, at_end, &importer->failure))
            return true;
    }
    *error = importer->failure;
    return false;
}

bool importer_feed(struct importer *importer, const void *bytes, size_t size, struct error *error)
{
    return advance(importer, bytes, size, false, error);
}

bool importer_finish(struct importer *importer, struct error *error)
{
    return advance(importer, NULL, 0, true, error);
}

void importer_destroy(struct importer *importer)
{
    if (!importer)
        return;
    folded_reader_destroy(importer->folded);
    replay_destroy(importer->replay);
    buffer_deinit(&importer->input);
    free(importer);
}
