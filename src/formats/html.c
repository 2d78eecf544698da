/* Writes the flame graph page: page.html, the profile as JSON, and page.js, which draws it. */
#include "output.h"
#include "picture.h"
#include "writers.h"

#include <inttypes.h>

#define EMBED(name, path) \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
    extern const char name[] __attribute__((visibility("hidden")))

EMBED(page_markup, "src/formats/page.html");
EMBED(page_script, "src/formats/page.js");

static void add_member(struct buffer *text, const char *key, const char *value)
{
    buffer_printf(text, "\"%s\":", key);
    output_json(text, value);
    ADD_LITERAL(text, ",\n");
}

static void add_words(struct buffer *text, const struct picture *picture)
{
    add_member(text, "title", picture->context.title);
    add_member(text, "explanation", picture->explanation);
    add_member(text, "unit", picture->quantity.unit);
    add_member(text, "rateUnit", picture->rate_unit);
    buffer_printf(
        text,
        "\"isTime\":%d,\"isDifference\":%d,\"rate\":%.17g,\"rateBefore\":%.17g,\n\"context\":[",
        picture->quantity.is_time, picture->job->baseline != NULL, picture->rate,
        picture->rate_before);
    for (size_t i = CONTEXT_TITLE_ITEMS; i < picture->context.items.count; i++) {
        buffer_printf(text, "%s[\"%s\",", i > CONTEXT_TITLE_ITEMS ? "," : "",
                      picture->context.items.items[i].key);
        output_json(text, picture->context.items.items[i].value);
        ADD_LITERAL(text, "]");
    }
    ADD_LITERAL(text, "],\n\"legend\":[");
    ARRAY_EACH (entry, &picture->legend)
        buffer_printf(text, "%s[\"%s\",\"#%06" PRIx32 "\"]",
                      entry > picture->legend.items ? "," : "", entry->words, entry->colour);
    ADD_LITERAL(text, "],\n\"heatColours\":[");
    for (int heat = -PICTURE_HEAT_STEPS; heat <= PICTURE_HEAT_STEPS; heat++)
        buffer_printf(text, "\"#%06" PRIx32 "\"%s", picture_heat_colour(heat),
                      heat < PICTURE_HEAT_STEPS ? "," : "],\n");
}

/* Each is [whole, brief or "" if the same, module, colour]. */
static void add_names(struct buffer *text, const struct flame *flame, FILE *out)
{
    ADD_LITERAL(text, "\"names\":[");
    ARRAY_EACH (name, &flame->names) {
        buffer_add_text(text, name > flame->names.items ? ",\n[" : "[");
        const char *const parts[] = {name->whole, name->brief == name->whole ? "" : name->brief,
                                     name->module};
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            output_json(text, parts[i]);
            ADD_LITERAL(text, ",");
        }
        buffer_printf(text, "\"#%06" PRIx32 "\"]", picture_name_colour(name));
        output_drain_if_full(text, out);
    }
    ADD_LITERAL(text, "],\n");
}

/* One flat list: name, depth and own weight; in a difference also the own weight before, and the
 * index of the heat's colour. */
static void add_nodes(struct buffer *text, const struct picture *picture, FILE *out)
{
    ADD_LITERAL(text, "\"nodes\":[");
    for (size_t i = 0; i < picture->flame.nodes.count; i++) {
        const struct flame_node *node = &picture->flame.nodes.items[i];
        const uint64_t numbers[] = {node->name, node->depth, node->self, node->self_before,
                                    (unsigned)(picture->boxes[i].heat + PICTURE_HEAT_STEPS)};
        for (size_t n = 0; n < (picture->job->baseline ? COUNT_OF(numbers) : 3); n++) {
            buffer_add(text, ",", i || n);
            output_number(text, numbers[n]);
        }
        output_drain_if_full(text, out);
    }
    ADD_LITERAL(text, "]");
}

bool html_write(const struct export_job *job, FILE *out, struct error *error)
{
    (void)error;
    AUTO_PICTURE struct picture picture;
    picture_init(&picture, job);
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "%s<script id=\"profile\" type=\"application/json\">{", page_markup);
    add_words(&text, &picture);
    add_names(&text, &picture.flame, out);
    add_nodes(&text, &picture, out);
    buffer_printf(&text, "}</script>\n<script>\n%s</script>\n", page_script);
    output_drain(&text, out);
    return true;
}
