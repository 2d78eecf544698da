#include "namer_state.h"
#include "stacktop/base/text.h"

void listing_clear(struct listing *listing)
{
    ARRAY_EACH (instruction, &listing->instructions)
        free(instruction->text);
    ARRAY_EACH (line, &listing->lines)
        free(*line);
    free(listing->instructions.items);
    free(listing->lines.items);
    free(listing->file);
    free(listing->problem);
    *listing = (struct listing){0};
}

static char *take_text(struct cursor *in)
{
    const char *text = cursor_string(in);
    return text_clean(text, strnlen(text, PROFILE_MAX_NAME));
}

static char *take_optional_text(struct cursor *in)
{
    char *text = take_text(in);
    if (*text)
        return text;
    free(text);
    return NULL;
}

void namer_take_listing(struct namer *namer, const struct job *job)
{
    struct listing *listing = &namer->listing;
    if (job->function != namer->listing_function || namer->listing_ready)
        return;
    namer->listing_ready = true;
    if (job->failure) {
        listing->problem = mem_printf("the process that reads its code %s", job->failure);
        return;
    }
    struct cursor in = cursor_of(job->answer.bytes, job->answer.size);
    listing->problem = take_optional_text(&in);
    cursor_string(&in); /* the remedy, and whether a debug file might help */
    cursor_u8(&in);
    for (uint32_t left = cursor_u32(&in); left && in.left; left--) {
        struct listing_instruction instruction = {.offset = cursor_u64(&in)};
        instruction.size = cursor_u32(&in);
        instruction.line = cursor_u32(&in);
        instruction.text = take_text(&in);
        ARRAY_PUSH(&listing->instructions, instruction);
    }
    listing->file = take_optional_text(&in);
    listing->first_line = cursor_u32(&in);
    while (in.left)
        ARRAY_PUSH(&listing->lines, take_text(&in));
}

static const char *why_no_listing(const struct named_module *module, enum code_kind kind)
{
    static const char *const reasons[] = {
        [CODE_LABEL] = "this row is not a function",
        [CODE_KERNEL] = "the kernel's code is not read",
        [CODE_JIT] = "JIT code is not kept",
        [CODE_INLINED] = "an inlined function's code is shown with its caller",
    };
    if (kind != CODE_NATIVE)
        return reasons[kind];
    if (!module)
        return "its file is not known";
    if (module->has_one_frame && !module->entry->problem)
        return "its addresses are not kept";
    return module->entry->problem;
}

static void request_listing(struct namer *namer, uint32_t function)
{
    const struct profile *profile = namer->profile;
    const struct named_module *module = namer_module_of_function(namer, function);
    const char *problem = why_no_listing(module, profile->functions.items[function].kind);
    if (problem) {
        namer->listing.problem = mem_strdup(problem);
        namer->listing_ready = true;
        return;
    }
    id_list frames = {0};
    ARRAY_EACH (frame, &module->frames)
        if (profile->frames.items[*frame].function == function)
            ARRAY_PUSH(&frames, *frame);
    struct job *job = namer_job(namer, module, JOB_LISTING, frames.items, frames.count);
    free(frames.items);
    job->function = function;
    namer_submit(namer, job);
    namer_want_lines(namer, function);
}

const struct listing *namer_listing(struct namer *namer, uint32_t function)
{
    if (function != namer->listing_function || !function) {
        listing_clear(&namer->listing);
        namer->listing_function = function;
        namer->listing_ready = false;
        request_listing(namer, function);
    }
    return namer->listing_ready ? &namer->listing : NULL;
}
