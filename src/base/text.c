#include "stacktop/base/text.h"

#include "stacktop/base/alloc.h"

#include <string.h>
#include <unictype.h>
#include <unistr.h>

static bool is_harmless(ucs4_t character)
{
    enum { REPLACEMENT = 0xfffd };
    return character != REPLACEMENT &&
           !uc_is_general_category_withtable(character, UC_CATEGORY_MASK_C | UC_CATEGORY_MASK_Zl |
                                                            UC_CATEGORY_MASK_Zp);
}

char *text_clean(const char *bytes, size_t size)
{
    char *clean = mem_alloc(size + 1, 1);
    char *out = clean;
    for (const char *end = bytes + size; bytes < end;) {
        if (*bytes >= ' ' && *bytes <= '~') {
            *out++ = *bytes++;
            continue;
        }
        ucs4_t character;
        size_t length =
            (size_t)u8_mbtouc(&character, (const uint8_t *)bytes, (size_t)(end - bytes));
        if (is_harmless(character))
            out = mempcpy(out, bytes, length);
        else
            *out++ = '?';
        bytes += length;
    }
    return clean;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), wanted = strlen(suffix);
    return length >= wanted && strcmp(text + length - wanted, suffix) == 0;
}

const char *text_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
