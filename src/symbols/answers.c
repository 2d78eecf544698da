#include "answers.h"

#include "debug_info.h"

#define FIND_DEBUG_FILE "install its debug package (-dbgsym, -debuginfo), or set DEBUGINFOD_URLS"
#define UNREADABLE "the file has been changed or removed since it was mapped"

static void finish(struct buffer *answer, const struct buffer *items, const struct object *object,
                   const char *problem, const char *remedy)
{
    bool is_open = object->elf.fd >= 0;
    message_start_answer(answer, is_open ? problem : UNREADABLE, is_open && problem ? remedy : "",
                         is_open && problem && object->debug.fd < 0);
    buffer_add(answer, items->bytes, items->size);
}

void answer_names(struct object *object, struct cursor addresses, struct buffer *answer)
{
    AUTO_BUFFER struct buffer items = {0};
    struct function_place place = {0};
    uint64_t same_until = 0; /* addresses come sorted, and many share a function */
    bool lacks_symbols = false;
    while (addresses.left) {
        uint64_t address = cursor_u64(&addresses);
        uint32_t tag = cursor_u32(&addresses);
        if (address < place.start || address >= same_until ||
            (!place.name && tag && address - (tag - 1) != place.start)) {
            free(place.name);
            place = object_function_at(object, address, tag);
            same_until =
                MIN(place.start + place.size, symbol_table_next_start(&object->symbols, address));
        }
        lacks_symbols |= !place.name;
        message_add_text(&items, place.name);
        buffer_add_uint(&items, place.start, 8);
    }
    free(place.name);
    if (object->damaged)
        finish(answer, &items, object, "the file is damaged: its symbols cannot be read",
               "install the file again");
    else if (strcmp(object->path, "[vdso]") == 0)
        finish(answer, &items, object, lacks_symbols ? "it names only its entry points" : NULL, "");
    else
        finish(answer, &items, object, lacks_symbols ? "some of its code has no symbols" : NULL,
               FIND_DEBUG_FILE);
}

void answer_lines(struct object *object, struct cursor addresses, struct buffer *answer)
{
    AUTO_BUFFER struct buffer items = {0};
    while (addresses.left) {
        struct position positions[MAX_POSITIONS];
        size_t count = object_positions_at(object, cursor_u64(&addresses), positions);
        cursor_u32(&addresses);
        buffer_add_uint(&items, count, 4);
        for (size_t i = 0; i < count; i++) {
            message_add_text(&items, positions[i].function);
            message_add_text(&items, positions[i].file);
            buffer_add_uint(&items, positions[i].line, 4);
        }
    }
    if (object->dwarf)
        finish(answer, &items, object, debug_info_problem(object->dwarf), "");
    else
        finish(answer, &items, object,
               object->go.function_count ? NULL : "no debug data, so no lines or inlined calls",
               "build it with -g, " FIND_DEBUG_FILE);
}
