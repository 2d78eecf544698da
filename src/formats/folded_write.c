/* Writes folded stacks. */
#include "context.h"
#include "flame.h"
#include "folded.h"
#include "writers.h"

#include <ctype.h>
#include <inttypes.h>

const char *folded_suffix(enum code_kind kind)
{
    return kind == CODE_KERNEL    ? "_[k]"
           : kind == CODE_INLINED ? "_[i]"
           : kind == CODE_JIT     ? "_[j]"
                                  : "";
}

char *folded_last_number(char *text)
{
    char *word = text + strlen(text);
    while (word > text && (isdigit((unsigned char)word[-1]) || word[-1] == '.'))
        word--;
    return word > text && isblank((unsigned char)word[-1]) && isdigit((unsigned char)*word) ? word
                                                                                            : NULL;
}

/* The format has no escapes, so whatever readers would take for syntax is replaced. */
static char *frame_text(const struct flame_name *name)
{
    char *text =
        mem_printf("%s%s", *name->whole ? name->whole : "[unknown]", folded_suffix(name->kind));
    for (char *at = text; (at = strchr(at, ';'));)
        *at = ':';
    char *number = folded_last_number(text), *last = text + strlen(text) - 1;
    if (number)
        number[-1] = '_';
    if (*last == ' ')
        *last = '_';
    if (text[text[0] == '#'] == ' ')
        text[text[0] == '#'] = '_';
    return text;
}

bool folded_write(const struct export_job *job, FILE *out, struct error *error)
{
    (void)error;
    AUTO_FLAME struct flame flame;
    flame_init(&flame, job->query, NULL);
    AUTO_FREE char **texts = mem_alloc(flame.names.count, sizeof *texts);
    for (size_t i = 0; i < flame.names.count; i++)
        texts[i] = frame_text(&flame.names.items[i]);

    AUTO_BUFFER struct buffer line = {0};
    ARRAY(size_t) ends = {0}; /* of the line's frames, by depth */
    /* Counts are differences of a rounded running sum, so that rounding does not add up. */
    uint64_t step = quantity_of(job->query).step, sum = step / 2;
    ARRAY_EACH (node, &flame.nodes) {
        ARRAY_RESIZE(&ends, node->depth + 1);
        if (!node->depth)
            continue;
        line.size = ends.items[node->depth - 1];
        buffer_add(&line, ";", node->depth > 1);
        buffer_add_text(&line, texts[node->name]);
        ends.items[node->depth] = line.size;
        uint64_t count = (sum + node->self) / step - sum / step;
        sum += node->self;
        if (count) {
            fwrite(line.bytes, 1, line.size, out);
            fprintf(out, " %" PRIu64 "\n", count);
        }
    }
    for (size_t i = 0; i < flame.names.count; i++)
        free(texts[i]);
    free(ends.items);
    return true;
}
