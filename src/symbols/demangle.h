#ifndef SYMBOLS_DEMANGLE_H
#define SYMBOLS_DEMANGLE_H

enum { MAX_SYMBOL = 16384 };

/* A new string: the function that a symbol belongs to, as its programmer would write it. Versions
 * and the suffixes of a compiler's clones are dropped, and C++, Rust and D are demangled. A name
 * too long for the profile loses its deepest template arguments first. */
char *demangle_symbol(const char *symbol);

#endif
