#include "fxt.h"

#include "output.h"
#include "stacktop/profile.h"

#define MAGIC UINT64_C(0x0016547846040010)
/* With these, a record of 15 arguments stays below the format's 4,095 words. */
enum {
    WORD = 8,
    INLINE = 0x8000,
    MAX_STRINGS = 0x7fff,
    MAX_ARGUMENT_NAME = 64,
    MAX_ARGUMENT_TEXT = 2000
};

void fxt_start(struct fxt *fxt)
{
    fxt_word(fxt, MAGIC);
    fxt_begin(fxt, FXT_INIT, 0);
    fxt_word(fxt, SECOND);
    fxt_end(fxt);
}

void fxt_finish(struct fxt *fxt)
{
    output_drain(&fxt->bytes, fxt->out);
    buffer_deinit(&fxt->bytes);
    map_deinit(&fxt->strings);
}

/* Records and arguments both keep their size in words from bit 4 of their first word. */
static void set_size(struct fxt *fxt, size_t start)
{
    uint64_t header;
    memcpy(&header, fxt->bytes.bytes + start, WORD);
    header |= (fxt->bytes.size - start) / WORD << 4;
    memcpy(fxt->bytes.bytes + start, &header, WORD);
}

void fxt_begin(struct fxt *fxt, enum fxt_record type, uint64_t fields)
{
    fxt->record = fxt->bytes.size;
    fxt_word(fxt, type | fields << 16);
}

void fxt_end(struct fxt *fxt)
{
    set_size(fxt, fxt->record);
    output_drain_if_full(&fxt->bytes, fxt->out);
}

void fxt_bytes(struct fxt *fxt, const void *bytes, size_t size)
{
    buffer_add(&fxt->bytes, bytes, size);
    buffer_pad(&fxt->bytes, WORD);
}

size_t fxt_fit(const char *text, size_t limit)
{
    size_t size = strnlen(text, limit);
    while (size && (text[size] & 0xc0) == 0x80)
        size--;
    return size;
}

static uint64_t add_string(struct fxt *fxt, const char *text)
{
    uint64_t index = map_get(&fxt->strings, (uintptr_t)text);
    if (index || !*text)
        return index;
    index = fxt->strings.count + 1;
    map_put(&fxt->strings, (uintptr_t)text, index);
    size_t size = fxt_fit(text, PROFILE_MAX_NAME);
    fxt_begin(fxt, FXT_STRING, index | size << 16);
    fxt_bytes(fxt, text, size);
    fxt_end(fxt);
    return index;
}

uint64_t fxt_names(struct fxt *fxt, const char *category, const char *name)
{
    if (fxt->strings.count + 2 > MAX_STRINGS) /* an index may be defined again */
        map_clear(&fxt->strings);
    uint64_t first = add_string(fxt, category);
    return first | add_string(fxt, name) << 16;
}

void fxt_set_thread(struct fxt *fxt, uint64_t pid, uint64_t tid)
{
    fxt_begin(fxt, FXT_THREAD, FXT_CURRENT_THREAD);
    fxt_word(fxt, pid);
    fxt_word(fxt, tid);
    fxt_end(fxt);
}

static uint64_t inline_reference(size_t size)
{
    return size ? INLINE | size : 0;
}

static size_t begin_argument(struct fxt *fxt, enum fxt_argument type, const char *name,
                             uint64_t high)
{
    size_t start = fxt->bytes.size, size = fxt_fit(name, MAX_ARGUMENT_NAME);
    fxt_word(fxt, type | inline_reference(size) << 16 | high << 32);
    fxt_bytes(fxt, name, size);
    return start;
}

void fxt_number_argument(struct fxt *fxt, enum fxt_argument type, const char *name, uint64_t value)
{
    size_t start = begin_argument(fxt, type, name, type == FXT_INT32 ? value : 0);
    if (type != FXT_INT32)
        fxt_word(fxt, value);
    set_size(fxt, start);
}

void fxt_text_argument(struct fxt *fxt, const char *name, const char *value)
{
    size_t size = fxt_fit(value, MAX_ARGUMENT_TEXT);
    size_t start = begin_argument(fxt, FXT_TEXT, name, inline_reference(size));
    fxt_bytes(fxt, value, size);
    set_size(fxt, start);
}
