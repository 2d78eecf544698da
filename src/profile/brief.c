/* Short forms of demangled names. */
#include "index.h"
#include "stacktop/base/buffer.h"
#include "stacktop/base/text.h"

#include <ctype.h>

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* Past the bracket that closes the one at `at`, or the end of the name. Within parentheses angle
 * brackets may be comparisons, so there they do not count. */
static const char *skip_group(const char *at)
{
    int angles = 0, others = 0;
    do {
        if (*at == '(' || *at == '[')
            others++;
        else if (*at == ')' || *at == ']')
            others--;
        else if (!others && *at == '<')
            angles++;
        else if (!others && *at == '>' && at[-1] != '-')
            angles--;
        at++;
    } while (*at && (angles > 0 || others > 0));
    return at;
}

/* The length of a part whose brackets and spaces belong to the name, or 0. */
static size_t literal_length(const char *at, const char *name)
{
    const size_t keyword = strlen("operator");
    if (*at == '(') /* a Go receiver: main.(*T).f */
        return at > name && at[-1] == '.' ? 1 + strcspn(at + 1, "[)") : 0;
    if (*at != 'o' || !text_starts_with(at, "operator") || is_word_character(at[keyword]) ||
        (at > name && is_word_character(at[-1])))
        return 0;
    if (text_starts_with(at + keyword, "()"))
        return keyword + 2;
    if (at[keyword] == ' ') /* new, delete, or a conversion */
        return keyword + strcspn(at + keyword, "<(");
    if (text_starts_with(at + keyword, "<=>"))
        return keyword + 3;
    size_t length = keyword + strspn(at + keyword, "+-*/%^&|~!=>,[]");
    if (length == keyword) /* a further bracket, after a space, opens template arguments */
        length += strspn(at + length, "<=");
    return length;
}

/* Past "const", "&" and the like. */
static const char *skip_qualifiers(const char *at)
{
    static const char *const qualifiers[] = {" const", " volatile", " restrict", " &&", " &"};
    for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
        if (text_starts_with(at, qualifiers[i]))
            at += strlen(qualifiers[i]);
    return at;
}

/* Rust's <Type<T> as Trait>::f becomes Type::f. */
static const char *add_rust_type(struct buffer *brief, const char *at)
{
    const char *end = skip_group(at);
    for (at++; at < end - 1 && !text_starts_with(at, " as ");) {
        const char *next = *at == '<' ? skip_group(at) : at + 1;
        if (*at != '<')
            buffer_add(brief, at, 1);
        at = next;
    }
    return end;
}

/* How much to leave out at `at`, besides parameters. */
static size_t noise_length(const char *at, const char *name)
{
    static const char anonymous[] = "(anonymous namespace)::";
    if (!strchr("(:[< d", *at))
        return 0;
    if (text_starts_with(at, anonymous))
        return strlen(anonymous);
    if (text_starts_with(at, "::<") || text_starts_with(at, " <"))
        return (size_t)(skip_group(strchr(at, '<')) - at);
    if (at == name && text_starts_with(at, "decltype ("))
        return (size_t)(skip_group(strchr(at, '(')) - at);
    if (*at == '<' || text_starts_with(at, "[abi:") || text_starts_with(at, "[go.shape") ||
        text_starts_with(at, "[...]"))
        return (size_t)(skip_group(at) - at);
    return 0;
}

char *brief_name(const char *name)
{
    struct buffer brief = {0};
    size_t word = 0; /* where the last word outside brackets starts */
    const char *at = *name == '<' ? add_rust_type(&brief, name) : name;
    while (*at) {
        size_t literal = literal_length(at, name), noise = noise_length(at, name);
        if (literal) {
            buffer_add(&brief, at, literal);
            at += literal;
        } else if (noise) {
            at += noise;
        } else if (*at == '(') {
            if (at > name && at[-1] == '>') { /* only templates spell out their return type */
                buffer_consume(&brief, word);
                word = 0;
            }
            at = skip_qualifiers(skip_group(at));
        } else {
            buffer_add(&brief, at, 1);
            word = *at++ == ' ' ? brief.size : word;
        }
    }
    if (!brief.size)
        buffer_add_text(&brief, name);
    return buffer_text(&brief);
}
