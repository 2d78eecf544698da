/* What the SVG and the page share: the widths, colours and words of a flame graph. */
#ifndef FORMATS_PICTURE_H
#define FORMATS_PICTURE_H

#include "context.h"
#include "flame.h"

enum { PICTURE_HEAT_STEPS = 8 };

struct picture_box {
    double width; /* in weight; in a difference, room for the larger of before and now */
    int heat;     /* from -PICTURE_HEAT_STEPS, shrunk most, to +; 0 within sampling noise */
};

struct legend_entry {
    const char *words;
    uint32_t colour;
};

struct picture {
    const struct export_job *job;
    struct context context;
    struct quantity quantity;
    struct flame flame;
    struct picture_box *boxes; /* by node */
    /* What one of weight is worth in `rate_unit`, now and in the baseline. */
    double rate, rate_before;
    const char *rate_unit; /* "% CPU", "/s", "%" */
    const char *explanation;
    ARRAY(struct legend_entry) legend;
};

void picture_init(struct picture *picture, const struct export_job *job);
void picture_deinit(struct picture *picture);

#define AUTO_PICTURE __attribute__((cleanup(picture_deinit)))

/* As 0xRRGGBB; all of them suit dark text. */
uint32_t picture_name_colour(const struct flame_name *name);
uint32_t picture_heat_colour(int heat);

#endif
