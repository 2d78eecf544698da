/* Chooses which names of a chain to show. */
#include "stacktop/base/text.h"
#include "stacktop/query/layout.h"
#include "stacktop/query/words.h"

struct link {
    const char *name;
    int worth; /* how early it is tried; the inner one goes first among equals */
    bool shown;
};

enum { WORTH_NOTHING, WORTH_LIBRARY, WORTH_PROGRAM, WORTH_END, WORTH_COUNT };

/* What every stack starts with says nothing about this one. */
static bool is_start_up(const char *name)
{
    static const char *const prefixes[] = {"_start",         "__libc_start_", "clone",
                                           "__clone",        "start_thread",  "__GI___clone",
                                           "runtime.goexit", "entry_SYSCALL"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return false;
}

static int worth_of(const struct outline_node *node, const char *name)
{
    const struct profile_function *function = outline_function(node);
    const struct profile_module *module = &node->profile->modules.items[function->module];
    if (function->kind == CODE_LABEL)
        return WORTH_END;
    if (function->unnamed || is_start_up(name))
        return WORTH_NOTHING;
    if (function->kind == CODE_KERNEL)
        return strstr(name, "_sys_") ? WORTH_LIBRARY : WORTH_NOTHING;
    return strstr(profile_text(node->profile, module->name), ".so") ? WORTH_LIBRARY : WORTH_PROGRAM;
}

/* Besides the end that is always shown: the last call out of user code, and the other end. */
static void favour_ends(struct link *links, uint32_t count, bool upward)
{
    struct link *outer = NULL, *inner = NULL;
    for (uint32_t i = 0; i < count; i++) {
        if (links[i].worth == WORTH_LIBRARY || links[i].worth == WORTH_PROGRAM) {
            outer = outer ? outer : &links[i];
            inner = links[i].worth == WORTH_PROGRAM || upward ? &links[i] : inner;
        }
    }
    if (outer)
        outer->worth = WORTH_END;
    if (inner)
        inner->worth = WORTH_END;
}

struct style {
    const char *dots, *arrow;
    bool upward;
};

static size_t spell(const struct link *links, uint32_t count, const struct style *style,
                    struct buffer *label)
{
    size_t start = label->size, main_name = start;
    uint32_t skipped = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!links[i].shown) {
            skipped++;
            continue;
        }
        if (label->size == start)
            buffer_add_text(label, skipped ? style->dots : "");
        else if (skipped)
            buffer_printf(label, " %s%u%s ", style->dots, skipped, style->dots);
        else
            buffer_printf(label, " %s ", style->arrow);
        main_name = style->upward ? start : label->size;
        buffer_add_text(label, links[i].name);
        skipped = 0;
    }
    if (skipped)
        buffer_printf(label, " %s%u%s", style->dots, skipped, style->dots);
    return main_name;
}

static bool fits(const struct link *links, uint32_t count, const struct style *style, int width)
{
    AUTO_BUFFER struct buffer trial = {0};
    spell(links, count, style, &trial);
    return words_width(buffer_text(&trial)) <= width;
}

static void choose(struct link *links, uint32_t count, const struct style *style, int width)
{
    enum { MOST_FAILURES = 3 };
    for (int worth = WORTH_COUNT - 1, failures = 0; worth >= 0 && failures < MOST_FAILURES;
         worth--) {
        for (uint32_t step = 0; step < count && failures < MOST_FAILURES; step++) {
            struct link *link = &links[style->upward ? step : count - 1 - step];
            if (link->shown || link->worth != worth || is_start_up(link->name))
                continue;
            link->shown = true;
            link->shown = fits(links, count, style, width);
            failures += !link->shown;
        }
    }
}

size_t layout_label(const struct outline *outline, struct chain chain, int width, bool ascii,
                    struct buffer *label)
{
    bool upward = outline_is_upward(outline);
    const char *arrows[2][2] = {{"›", "‹"}, {">", "<"}};
    const struct style style = {ascii ? ".." : "‥", arrows[ascii][upward], upward};
    AUTO_FREE struct link *links = mem_alloc(chain.length, sizeof *links);
    for (uint32_t i = chain.length, id = chain.tail; i-- > 0;) {
        const struct outline_node *node = &outline->nodes.items[id];
        links[i].name = profile_text(node->profile, outline_function(node)->brief);
        links[i].worth = worth_of(node, links[i].name);
        links[i].shown =
            text_starts_with(links[i].name, "[incomplete"); /* or it would look whole */
        id = node->parent;
    }
    favour_ends(links, chain.length, upward);
    links[upward ? 0 : chain.length - 1].shown = true;
    choose(links, chain.length, &style, width);
    return spell(links, chain.length, &style, label);
}

size_t layout_row_label(const struct outline *outline, const struct layout_row *row, int width,
                        bool ascii, struct buffer *label)
{
    size_t start = label->size;
    if (row->more) {
        buffer_printf(label, "%u more", row->more);
        return label->size;
    }
    if (row->aside) {
        const struct outline_node *head = &outline->nodes.items[row->chain.head];
        const struct outline_node *caller = &outline->nodes.items[head->parent];
        buffer_printf(label, "(from %s) ",
                      profile_text(caller->profile, outline_function(caller)->brief));
        width -= words_width(buffer_text(label) + start);
    }
    return layout_label(outline, row->chain, width, ascii, label);
}
