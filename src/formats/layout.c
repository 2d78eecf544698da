#include "layout.h"

#define PAGE UINT64_C(0x1000)
#define ALIGNMENT (UINT64_C(1) << 32)

static bool has_address(const struct profile_frame *frame)
{
    return frame->module && frame->tag != FRAME_NO_ADDRESS;
}

struct placement *layout_modules(const struct profile *profile)
{
    struct placement *layout = mem_alloc(profile->modules.count, sizeof *layout);
    AUTO_FREE uint64_t *last = mem_alloc(profile->modules.count, sizeof *last);
    ARRAY_EACH (frame, &profile->frames) {
        if (!has_address(frame))
            continue;
        uint64_t *first = &layout[frame->module].first_offset;
        if (profile->modules.items[frame->module].kind != CODE_NATIVE &&
            (!last[frame->module] || frame->offset < *first))
            *first = frame->offset / PAGE * PAGE;
        last[frame->module] = MAX(last[frame->module], frame->offset);
    }
    uint64_t next = ALIGNMENT;
    for (size_t i = 1; i < profile->modules.count; i++) {
        layout[i].start = next;
        /* A caller's return address lies one past its offset. */
        layout[i].size = roundup(last[i] - layout[i].first_offset + 2, PAGE);
        next += roundup(layout[i].size, ALIGNMENT);
    }
    return layout;
}

uint64_t layout_address(const struct placement *layout, const struct profile_frame *frame)
{
    const struct placement *placement = &layout[frame->module];
    return has_address(frame) ? placement->start + (frame->offset - placement->first_offset) : 0;
}
