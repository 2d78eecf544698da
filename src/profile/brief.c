/* Short forms of demangled names. */
#include "index.h"
#include "stacktop/base/buffer.h"
#include "stacktop/base/text.h"

/* Past the bracket that closes the one at `at`, or the end of the name. */
static const char *skip_group(const char *at)
{
    int depth = 0;
    do {
        if (strchr("<(", *at))
            depth++;
        else if (*at == ')' || (*at == '>' && at[-1] != '-'))
            depth--;
        at++;
    } while (*at && depth > 0);
    return at;
}

/* The length of a part whose brackets and spaces belong to the name, or 0. */
static size_t literal_length(const char *at, const char *name)
{
    static const char *const literals[] = {"operator()", "operator new", "operator delete"};
    for (size_t i = 0; i < COUNT_OF(literals); i++)
        if (text_starts_with(at, literals[i]))
            return strlen(literals[i]);
    if (text_starts_with(at, "operator"))
        return strlen("operator") + strspn(at + strlen("operator"), "<>=- ");
    if (*at == '(' && at > name && at[-1] == '.') /* a Go receiver: main.(*T).f */
        return (size_t)(skip_group(at) - at);
    return 0;
}

char *brief_name(const char *name)
{
    static const char anonymous[] = "(anonymous namespace)::";
    struct buffer brief = {0};
    bool after_template = false;
    size_t word = 0; /* where the last word outside brackets starts */
    const char *at = name;
    if (*at == '<') { /* Rust's <Type as Trait>::f becomes Type::f */
        const char *end = skip_group(at), *cut = strstr(at, " as ");
        buffer_add(&brief, at + 1,
                   MIN(strcspn(at + 1, "<>"), (size_t)((cut ? cut : end) - at - 1)));
        at = end;
    }
    while (*at) {
        size_t literal = literal_length(at, name);
        if (literal) {
            buffer_add(&brief, at, literal);
            at += literal;
        } else if (text_starts_with(at, anonymous)) {
            at += strlen(anonymous);
        } else if (text_starts_with(at, "::<")) {
            at = skip_group(at + 2);
        } else if (*at == '<') {
            at = skip_group(at);
            after_template = true;
        } else if (*at == '(') {
            at = skip_group(at);
            if (after_template) { /* only templates spell out their return type */
                buffer_consume(&brief, word);
                word = 0;
            }
            while (*at == ' ')
                at += 1 + strcspn(at + 1, " :"); /* const, &, and the like */
        } else {
            buffer_add(&brief, at, 1);
            word = *at++ == ' ' ? brief.size : word;
        }
    }
    if (!brief.size)
        buffer_add_text(&brief, name);
    return buffer_text(&brief);
}
