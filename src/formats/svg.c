/* Writes a flame graph as a picture. It has no script, so it is safe to attach anywhere. */
#include "output.h"
#include "picture.h"
#include "writers.h"

#include <inttypes.h>
#include <unistr.h>
#include <uniwidth.h>

enum {
    WIDTH = 1200,
    MARGIN = 12,
    ROW = 17,
    LINE = 17,
    TITLE_HEIGHT = 34,
    FOOT_HEIGHT = 36,
    PADDING = 3
};
enum { INNER_WIDTH = WIDTH - 2 * MARGIN };
#define COLUMN_WIDTH 6.7 /* of the monospaced font at 11 pixels */
#define NARROWEST 0.5
/* Whole C++ names on the many slivers would be most of the file. */
#define WHOLE_NAME_FROM 4

struct svg {
    const struct picture *picture;
    struct buffer text;
    double scale; /* pixels for one of weight */
};

/* Adds as much as fits into `pixels`. */
static void add_fitted(struct buffer *text, const char *words, double pixels)
{
    int room = (int)(pixels / COLUMN_WIDTH);
    const uint8_t *at = (const uint8_t *)words, *cut = at, *next;
    for (ucs4_t character; (next = u8_next(&character, at)); at = next) {
        room -= MAX(uc_width(character, "UTF-8"), 0);
        if (room < 0)
            break;
        cut = room > 0 ? next : cut;
    }
    AUTO_FREE char *fitted =
        next ? mem_printf("%.*s\u2026", (int)((const char *)cut - words), words) : NULL;
    output_xml(text, fitted ? fitted : words);
}

static void add_amount(struct buffer *text, const struct quantity *quantity, uint64_t weight)
{
    if (!quantity->is_time) {
        buffer_printf(text, "%" PRIu64 " ", weight);
        output_xml(text, quantity->unit);
    } else if (weight >= SECOND) {
        buffer_printf(text, "%.2f s", (double)weight / SECOND);
    } else {
        buffer_printf(text, "%.1f ms", (double)weight / MILLISECOND);
    }
}

static void add_tooltip(struct svg *svg, const struct flame_node *node, double width)
{
    const struct picture *picture = svg->picture;
    const struct flame_name *name = &picture->flame.names.items[node->name];
    struct buffer *text = &svg->text;
    output_xml(text, width >= WHOLE_NAME_FROM ? name->whole : name->brief);
    if (*name->module) {
        ADD_LITERAL(text, " in ");
        output_xml(text, name->module);
    }
    ADD_LITERAL(text, "\n");
    add_amount(text, &picture->quantity, node->total);
    buffer_printf(text, ", %.2f%% of all",
                  100.0 * (double)node->total /
                      (double)MAX(picture->flame.nodes.items[0].total, 1));
    double now = (double)node->total * picture->rate,
           before = (double)node->total_before * picture->rate_before;
    if (picture->job->baseline)
        buffer_printf(text, "\nbefore %.1f, now %.1f, change %+.1f%s", before, now, now - before,
                      picture->rate_unit);
    else if (strcmp(picture->rate_unit, "%") != 0)
        buffer_printf(text, ", %.1f%s", now, picture->rate_unit);
}

static void add_box(struct svg *svg, size_t index, double x, int y)
{
    const struct picture *picture = svg->picture;
    const struct flame_node *node = &picture->flame.nodes.items[index];
    const struct flame_name *name = &picture->flame.names.items[node->name];
    const struct picture_box *box = &picture->boxes[index];
    double width = box->width * svg->scale;
    ADD_LITERAL(&svg->text, "<g><title>");
    add_tooltip(svg, node, width);
    buffer_printf(
        &svg->text,
        "</title><rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\" rx=\"2\" fill=\"#%06" PRIx32
        "\"/>",
        x, y, width > 2 ? width - 0.6 : width, ROW - 1,
        picture->job->baseline ? picture_heat_colour(box->heat) : picture_name_colour(name));
    if (width >= 3 * COLUMN_WIDTH + 2 * PADDING) {
        /* The sign says what the colour does. */
        AUTO_FREE char *label = mem_printf("%s%s",
                                           box->heat > 0 ? "+ "
                                           : box->heat   ? "\u2212 "
                                                         : "",
                                           name->brief);
        buffer_printf(&svg->text, "<text x=\"%.2f\" y=\"%d\">", x + PADDING, y + ROW - 5);
        add_fitted(&svg->text, label, width - 2 * PADDING);
        ADD_LITERAL(&svg->text, "</text>");
    }
    ADD_LITERAL(&svg->text, "</g>\n");
}

static bool is_drawn(const struct svg *svg, size_t index)
{
    return svg->picture->boxes[index].width * svg->scale >= NARROWEST;
}

/* The root's row ends at `bottom`. */
static void add_boxes(struct svg *svg, int bottom, FILE *out)
{
    const struct picture *picture = svg->picture;
    ARRAY(double) next = {0}; /* by depth: where the next box starts */
    ARRAY_PUSH(&next, MARGIN);
    for (size_t i = 0; i < picture->flame.nodes.count; i++) {
        uint32_t depth = picture->flame.nodes.items[i].depth;
        ARRAY_RESIZE(&next, depth + 2);
        double x = next.items[depth + 1] = next.items[depth];
        next.items[depth] += picture->boxes[i].width * svg->scale;
        if (is_drawn(svg, i))
            add_box(svg, i, x, bottom - ((int)depth + 1) * ROW);
        output_drain_if_full(&svg->text, out);
    }
    free(next.items);
}

/* Flows the context below the title, and returns where it ends. */
static int add_context(struct buffer *text, const struct context *context)
{
    int y = TITLE_HEIGHT + LINE - 5;
    double x = 0;
    for (size_t i = CONTEXT_TITLE_ITEMS; i < context->items.count; i++) {
        const struct context_item *item = &context->items.items[i];
        double key = (double)(strlen(item->key) + 1) * COLUMN_WIDTH;
        double width = key + u8_strwidth((const uint8_t *)item->value, "UTF-8") * COLUMN_WIDTH;
        if (x > 0 && x + width > INNER_WIDTH) {
            x = 0;
            y += LINE;
        }
        buffer_printf(text, "<text x=\"%.0f\" y=\"%d\"><tspan class=\"dim\">%s </tspan>",
                      MARGIN + x, y, item->key);
        add_fitted(text, item->value, INNER_WIDTH - key);
        ADD_LITERAL(text, "</text>\n");
        x += width + 3 * COLUMN_WIDTH;
    }
    return y + MARGIN;
}

static void add_legend(struct svg *svg, int y)
{
    double x = MARGIN;
    ARRAY_EACH (entry, &svg->picture->legend) {
        buffer_printf(
            &svg->text,
            "<rect x=\"%.0f\" y=\"%d\" width=\"10\" height=\"10\" rx=\"2\" fill=\"#%06" PRIx32
            "\"/>"
            "<text class=\"dim\" x=\"%.0f\" y=\"%d\">%s</text>\n",
            x, y - 9, entry->colour, x + 14, y, entry->words);
        x += 14 + (double)(strlen(entry->words) + 2) * COLUMN_WIDTH;
    }
    buffer_printf(
        &svg->text, "<text class=\"dim\" x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>\n",
        WIDTH - MARGIN, y, svg->scale > 0 ? svg->picture->explanation : "There are no samples.");
}

bool svg_write(const struct export_job *job, FILE *out, struct error *error)
{
    (void)error;
    AUTO_PICTURE struct picture picture;
    picture_init(&picture, job);
    struct svg svg = {
        &picture, .scale = picture.boxes[0].width > 0 ? INNER_WIDTH / picture.boxes[0].width : 0};
    uint32_t depth = 0;
    for (size_t i = 0; i < picture.flame.nodes.count; i++)
        if (is_drawn(&svg, i))
            depth = MAX(depth, picture.flame.nodes.items[i].depth);
    buffer_printf(&svg.text, "<text class=\"title\" x=\"%d\" y=\"%d\">", MARGIN, TITLE_HEIGHT - 9);
    output_xml(&svg.text, picture.context.title);
    ADD_LITERAL(&svg.text, "</text>\n");
    int bottom = add_context(&svg.text, &picture.context) + ((int)depth + 1) * ROW;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d "
            "%d\">\n"
            "<style>text{font:11px ui-monospace,Menlo,Consolas,\"DejaVu Sans "
            "Mono\",monospace;fill:#1b1d21}"
            ".title{font:600 17px system-ui,sans-serif}.dim{fill:#686d76}g:hover "
            "rect{stroke:#1b1d21}</style>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
            WIDTH, bottom + FOOT_HEIGHT, WIDTH, bottom + FOOT_HEIGHT);
    add_boxes(&svg, bottom, out);
    add_legend(&svg, bottom + FOOT_HEIGHT - 13);
    ADD_LITERAL(&svg.text, "</svg>\n");
    output_drain(&svg.text, out);
    buffer_deinit(&svg.text);
    return true;
}
