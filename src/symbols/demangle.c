#include "demangle.h"

#include "stacktop/base/buffer.h"
#include "stacktop/base/text.h"
#include "stacktop/profile.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

/* Back references let a short symbol stand for an exponentially long name. */
enum { MAX_EXPANSION = 1 << 18, MAX_D_SYMBOL = 1024, DEEPEST_KEPT = 8 };

struct output {
    struct buffer *text;
    jmp_buf too_long;
};

typedef int demangler(const char *symbol, int options, demangle_callbackref add, void *context);

enum outcome { NOT_MANGLED, DEMANGLED, TOO_LONG };

static void add_piece(const char *piece, size_t size, void *context)
{
    struct output *output = context;
    buffer_add(output->text, piece, size);
    if (output->text->size > MAX_EXPANSION)
        longjmp(output->too_long, 1);
}

static enum outcome run_demangler(demangler *demangle, const char *symbol, int options,
                                  struct buffer *text)
{
    struct output output = {.text = text};
    text->size = 0;
    if (setjmp(output.too_long))
        return TOO_LONG;
    return demangle(symbol, options, add_piece, &output) ? DEMANGLED : NOT_MANGLED;
}

/* Replaces what lies within more than `kept` angle brackets with an ellipsis. */
static void elide_arguments(struct buffer *text, unsigned kept)
{
    AUTO_BUFFER struct buffer whole = *text;
    *text = (struct buffer){0};
    unsigned depth = 0;
    for (const char *start = buffer_text(&whole), *at = start; *at; at++) {
        if (*at == '>' && depth && at[-1] != '-')
            depth--;
        if (depth <= kept)
            buffer_add(text, at, 1);
        if (*at == '<' && depth++ == kept)
            buffer_add_text(text, "...");
    }
}

static bool demangle_into(struct buffer *text, const char *symbol)
{
    /* The library's own limit refuses all symbols beyond 1 KiB; MAX_SYMBOL bounds the depth. */
    int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
    if (symbol[1] == 'D' && strlen(symbol) <= MAX_D_SYMBOL) {
        AUTO_FREE char *name = dlang_demangle(symbol, options);
        buffer_add_text(text, name ? name : "");
        return name != NULL;
    }
    /* Rust's older symbols are valid C++ too, so Rust goes first. */
    enum outcome outcome = run_demangler(rust_demangle_callback, symbol, DMGL_ANSI, text);
    if (outcome == NOT_MANGLED)
        outcome = run_demangler(cplus_demangle_v3_callback, symbol, options | DMGL_PARAMS, text);
    if (outcome == TOO_LONG && symbol[1] == 'Z') /* without the return type, the name comes first */
        outcome = run_demangler(cplus_demangle_v3_callback, symbol, options, text);
    return outcome != NOT_MANGLED;
}

static void cut_suffixes(char *symbol)
{
    static const char *const clones[] = {".cold",     ".isra",       ".part",   ".constprop",
                                         ".lto_priv", ".localalias", ".__uniq", ".specialized",
                                         ".llvm",     ".abi0"};
    symbol[strcspn(symbol + !!*symbol, "@") + !!*symbol] = '\0';
    for (char *dot = symbol; *dot && (dot = strchr(dot + 1, '.'));) {
        for (size_t i = 0; i < COUNT_OF(clones); i++) {
            if (text_starts_with(dot, clones[i]) && strchr(".", dot[strlen(clones[i])]) &&
                dot[-1] != '.') { /* Rust's older symbols write "::" as ".." */
                *dot = '\0';
                return;
            }
        }
    }
}

char *demangle_symbol(const char *symbol)
{
    if (text_starts_with(symbol, "__GI_")) /* how glibc calls its own functions */
        symbol += strlen("__GI_");
    char *plain = mem_printf("%.*s", MAX_SYMBOL, symbol);
    cut_suffixes(plain);
    struct buffer text = {0};
    if (plain[0] != '_' || !plain[1] || !strchr("ZRD", plain[1]) || !demangle_into(&text, plain)) {
        buffer_deinit(&text);
        return plain;
    }
    free(plain);
    for (unsigned kept = DEEPEST_KEPT + 1; text.size >= PROFILE_MAX_NAME && kept--;)
        elide_arguments(&text, kept);
    return buffer_text(&text);
}
