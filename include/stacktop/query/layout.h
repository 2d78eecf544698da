/* Turns an outline into rows that answer the question with no key pressed: the hot paths are open
 * as far as there is room, a chain of calls is one row, and small siblings are "N more". What the
 * reader has opened or closed is kept by key, so it outlasts the outline. */
#ifndef STACKTOP_QUERY_LAYOUT_H
#define STACKTOP_QUERY_LAYOUT_H

#include "stacktop/base/buffer.h"
#include "stacktop/base/map.h"
#include "stacktop/query/outline.h"

enum fold {
    FOLD_OPEN = 1,
    FOLD_CLOSED = 2,
    FOLD_DEEP = 4,    /* everything below is open too */
    FOLD_SPELLED = 8, /* the node ends its chain */
};

/* Outline nodes from `head` down to `tail`, each with nearly all of the head's weight. */
struct chain {
    uint32_t head, tail;
    uint32_t length;
};

struct layout_row {
    uint64_t key;
    uint64_t total, self, before;
    struct chain chain;
    uint32_t depth;
    uint32_t first_more, more; /* an "N more" row stands for these entries of `rest` */
    bool aside;                /* its caller is in the middle of the chain above */
    bool has_children, open;
    bool partial; /* open, but with small children left out */
};

/* Zeroed, it is empty. */
struct layout {
    ARRAY(struct layout_row) rows; /* parents before children, the largest first */
    ARRAY(uint32_t) rest;
    struct map folds; /* row key to enum fold */
    struct map pins;
    struct map plan; /* the rows to show: key to chain length */
};

/* With `hold`, the rows that are open stay the same as last time. Uses up the pins. */
void layout_build(struct layout *layout, struct outline *outline, size_t room, bool hold);
void layout_deinit(struct layout *layout);

enum pin {
    PIN_PATH = 1, /* the node is within some row */
    PIN_HEAD = 2, /* it starts a row */
    PIN_TAIL = 4, /* it ends one */
    PIN_WISH = 8, /* like PIN_PATH, but only if the largest rows leave room */
};

/* Makes the next build show a node, unless the reader has closed a row above it. */
void layout_pin(struct layout *layout, const struct outline *outline, uint32_t node, enum pin pin);
/* Wishes for the places that burst, in a top-down outline. */
void layout_pin_bursts(struct layout *layout, struct outline *outline);
/* Undoes the reader's closing of the rows above a node. */
void layout_reveal(struct layout *layout, const struct outline *outline, uint32_t node);
struct chain layout_chain(const struct layout *layout, struct outline *outline, uint32_t head);

/* Appends "main ‥12‥ ExecScan › md5_text", with as many names as fit in `width` columns. Returns
 * where the name that matters most starts in `label`. */
size_t layout_label(const struct outline *outline, struct chain chain, int width, bool ascii,
                    struct buffer *label);
size_t layout_row_label(const struct outline *outline, const struct layout_row *row, int width,
                        bool ascii, struct buffer *label);

#endif
