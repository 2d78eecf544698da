/* Writes pprof's profile.proto, gzipped. Protobuf messages merge when they are concatenated, so
 * each entry goes out as a Profile of its own and nothing is held back. */
#include "context.h"
#include "layout.h"
#include "pprof.pb-c.h"
#include "stacktop/base/map.h"
#include "stacktop/query/usage.h"
#include "writers.h"

#include <zlib.h>

enum { PIECE = 64 * 1024, GZIP_WINDOW = 15 + 16, GZIP_MEMORY = 8 };
enum label { LABEL_PROCESS, LABEL_PID, LABEL_THREAD, LABEL_TID, LABEL_COMMAND, LABEL_COUNT };

struct module_use {
    bool used, has_lines;
};

struct pprof {
    const struct export_job *job;
    struct profile *profile;
    FILE *out;
    z_stream gzip;
    struct buffer packed;
    struct placement *layout;
    struct module_use *modules;
    uint32_t main_module;
    int64_t string_count;
    int64_t label_keys[LABEL_COUNT];
    struct map strings, commands, functions, locations;
    ARRAY(uint64_t) stack;
};

static void compress_packed(struct pprof *pprof, int mode)
{
    uint8_t piece[PIECE];
    pprof->gzip.next_in = pprof->packed.bytes;
    pprof->gzip.avail_in = (uInt)pprof->packed.size;
    do {
        pprof->gzip.next_out = piece;
        pprof->gzip.avail_out = sizeof piece;
        deflate(&pprof->gzip, mode);
        fwrite(piece, 1, sizeof piece - pprof->gzip.avail_out, pprof->out);
    } while (!pprof->gzip.avail_out);
    pprof->packed.size = 0;
}

static void emit(struct pprof *pprof, const Pprof__Profile *part)
{
    pprof__profile__pack(part,
                         buffer_extend(&pprof->packed, pprof__profile__get_packed_size(part)));
    if (pprof->packed.size >= PIECE)
        compress_packed(pprof, Z_NO_FLUSH);
}

#define EMIT_ENTRY(pprof, field, entry) \
    do { \
        __typeof__(entry) entry_ = (entry); \
        Pprof__Profile part_ = PPROF__PROFILE__INIT; \
        part_.n_##field = 1; \
        part_.field = &entry_; \
        emit(pprof, &part_); \
    } while (0)

static int64_t add_text(struct pprof *pprof, const char *text)
{
    EMIT_ENTRY(pprof, string_table, (char *)text);
    return pprof->string_count++;
}

/* `known` remembers the text's index under `key`. */
static int64_t add_text_once(struct pprof *pprof, struct map *known, uint64_t key, const char *text)
{
    if (text && *text && !map_get(known, key))
        map_put(known, key, (uint64_t)add_text(pprof, text));
    return (int64_t)map_get(known, key);
}

static int64_t add_string(struct pprof *pprof, uint32_t string)
{
    return add_text_once(pprof, &pprof->strings, string, profile_text(pprof->profile, string));
}

/* With no system name, pprof leaves the name as it is. */
static uint64_t add_function(struct pprof *pprof, uint32_t id, uint32_t file)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = map_get(&pprof->functions, map_pair(id, file));
    if (function.id)
        return function.id;
    function.id = pprof->functions.count + 1;
    map_put(&pprof->functions, map_pair(id, file), function.id);
    function.name = add_string(pprof, pprof->profile->functions.items[id].name);
    function.filename = add_string(pprof, file);
    EMIT_ENTRY(pprof, function, &function);
    return function.id;
}

static void note_module(struct pprof *pprof, uint32_t id, bool has_lines)
{
    const struct profile_module *module = &pprof->profile->modules.items[id];
    if (!pprof->modules[id].used && !pprof->main_module && module->kind == CODE_NATIVE &&
        !strstr(profile_text(pprof->profile, module->name), ".so") &&
        profile_text(pprof->profile, module->name)[0] != '[')
        pprof->main_module = id;
    pprof->modules[id].used = true;
    pprof->modules[id].has_lines |= has_lines;
}

/* The steps are a frame's physical function and the calls inlined there. */
static uint64_t add_location(struct pprof *pprof, const struct call_step *steps, size_t count)
{
    const struct profile *profile = pprof->profile;
    const struct profile_frame *frame = &profile->frames.items[steps->frame];
    uint64_t key =
        steps->frame
            ? map_pair(steps->frame, (steps->spot - frame->first_spot) << 16 | (uint32_t)count)
            : steps->function;
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = map_get(&pprof->locations, key);
    if (location.id)
        return location.id;
    location.id = pprof->locations.count + 1;
    map_put(&pprof->locations, key, location.id);
    location.address = layout_address(pprof->layout, frame);
    if (location.address) {
        location.mapping_id = frame->module;
        note_module(pprof, frame->module, profile->spots.items[steps->spot].line);
    }
    AUTO_FREE Pprof__Line *lines = mem_alloc(count, sizeof *lines);
    AUTO_FREE Pprof__Line **innermost_first = mem_alloc(count, sizeof *innermost_first);
    for (size_t i = 0; i < count; i++) {
        const struct profile_spot *spot = &profile->spots.items[steps[i].spot];
        pprof__line__init(&lines[i]);
        lines[i].function_id = add_function(pprof, steps[i].function, spot->file);
        lines[i].line = spot->line;
        innermost_first[count - 1 - i] = &lines[i];
    }
    location.n_line = count;
    location.line = innermost_first;
    EMIT_ENTRY(pprof, location, &location);
    return location.id;
}

static void collect_stack(struct pprof *pprof, const struct sample *sample)
{
    struct query *query = pprof->job->query;
    size_t end;
    const struct call_step *steps = query_steps(query, sample, &end);
    pprof->stack.count = 0;
    if (!end) { /* pprof would leave it out of every listing */
        struct call_step process = {.function = query_process_label(query, sample->thread)};
        ARRAY_PUSH(&pprof->stack, add_location(pprof, &process, 1));
    }
    for (size_t first = end; first--;)
        if (!step_continues_frame(pprof->profile, steps, first)) {
            ARRAY_PUSH(&pprof->stack, add_location(pprof, steps + first, end - first));
            end = first;
        }
}

static void add_sample(struct pprof *pprof, const struct sample *sums)
{
    const struct profile_thread *thread = &pprof->profile->threads.items[sums->thread];
    const struct profile_process *process = &pprof->profile->processes.items[thread->process];
    Pprof__Label labels[LABEL_COUNT], *present[LABEL_COUNT];
    for (size_t i = 0; i < LABEL_COUNT; i++)
        pprof__label__init(&labels[i]);
    labels[LABEL_PROCESS].str = add_string(pprof, process->name);
    labels[LABEL_PID].num = process->pid;
    labels[LABEL_THREAD].str = add_string(pprof, thread->name);
    labels[LABEL_TID].num = thread->tid;
    if (pprof->job->with_args)
        labels[LABEL_COMMAND].str =
            add_text_once(pprof, &pprof->commands, thread->process, process->command);
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.label = present;
    for (size_t i = 0; i < LABEL_COUNT; i++) {
        labels[i].key = pprof->label_keys[i];
        if (labels[i].str || labels[i].num)
            present[sample.n_label++] = &labels[i];
    }
    collect_stack(pprof, sums);
    sample.n_location_id = pprof->stack.count;
    sample.location_id = pprof->stack.items;
    int64_t values[] = {sums->count, (int64_t)sums->weight};
    bool weight_only = pprof->profile->meta.timeless;
    sample.n_value = COUNT_OF(values) - weight_only;
    sample.value = values + weight_only;
    EMIT_ENTRY(pprof, sample, &sample);
}

static void add_mapping(struct pprof *pprof, uint32_t id)
{
    const struct profile_module *module = &pprof->profile->modules.items[id];
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = id;
    mapping.memory_start = pprof->layout[id].start;
    mapping.memory_limit = pprof->layout[id].start + pprof->layout[id].size;
    mapping.filename = add_string(pprof, module->path ? module->path : module->name);
    mapping.build_id = add_string(pprof, module->build_id);
    mapping.has_functions = true; /* or pprof would name it again, from whatever files it finds */
    mapping.has_filenames = mapping.has_line_numbers = pprof->modules[id].has_lines;
    mapping.has_inline_frames =
        mapping.has_filenames && query_selection(pprof->job->query)->inlined;
    EMIT_ENTRY(pprof, mapping, &mapping);
}

static void add_header(struct pprof *pprof)
{
    const struct query *query = pprof->job->query;
    struct quantity quantity = quantity_of(query);
    bool waits = query_selection(query)->measure != MEASURE_CPU;
    bool counted = !strcmp(quantity.unit, "events") || !strcmp(quantity.unit, "samples");
    Pprof__ValueType count = PPROF__VALUE_TYPE__INIT, weight = PPROF__VALUE_TYPE__INIT;
    count.type = add_text(pprof, "samples");
    count.unit = add_text(pprof, "count");
    weight.type = add_text(pprof, quantity.name);
    weight.unit = counted ? count.unit : add_text(pprof, quantity.unit);
    if (!pprof->profile->meta.timeless)
        EMIT_ENTRY(pprof, sample_type, &count);
    EMIT_ENTRY(pprof, sample_type, &weight);

    Pprof__Profile header = PPROF__PROFILE__INIT;
    uint8_t event = query_selection(query)->event;
    header.period_type = &weight;
    header.period = waits || event >= pprof->profile->events.count
                        ? 1
                        : (int64_t)pprof->profile->events.items[event].period;
    header.time_nanos = (int64_t)extent_of(query).realtime;
    header.duration_nanos = (int64_t)query_summary(query)->duration;
    emit(pprof, &header);

    AUTO_CONTEXT struct context context;
    context_init(&context, pprof->job);
    ARRAY_EACH (item, &context.items) {
        AUTO_FREE char *comment = mem_printf("%s: %s", item->key, item->value);
        EMIT_ENTRY(pprof, comment, add_text(pprof, comment));
    }
    static const char *const keys[LABEL_COUNT] = {"process", "pid", "thread", "tid", "command"};
    for (size_t i = 0; i < LABEL_COUNT; i++)
        pprof->label_keys[i] = add_text(pprof, keys[i]);
}

bool pprof_write(const struct export_job *job, FILE *out, struct error *error)
{
    struct profile *profile = query_profile(job->query);
    struct pprof pprof = {job, profile, out};
    if (deflateInit2(&pprof.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return FAIL(error, "zlib cannot start");
    pprof.layout = layout_modules(profile);
    pprof.modules = mem_alloc(profile->modules.count, sizeof *pprof.modules);
    add_text(&pprof, "");
    add_header(&pprof);
    struct tally tally = {0};
    query_tally(job->query, &tally);
    TALLY_EACH (entry, &tally)
        if (entry->sample.weight)
            add_sample(&pprof, &entry->sample);
    tally_deinit(&tally);
    if (pprof.main_module) /* pprof takes the first mapping for the program */
        add_mapping(&pprof, pprof.main_module);
    for (uint32_t id = 1; id < profile->modules.count; id++)
        if (pprof.modules[id].used && id != pprof.main_module)
            add_mapping(&pprof, id);
    compress_packed(&pprof, Z_FINISH);

    deflateEnd(&pprof.gzip);
    buffer_deinit(&pprof.packed);
    map_deinit(&pprof.strings);
    map_deinit(&pprof.commands);
    map_deinit(&pprof.functions);
    map_deinit(&pprof.locations);
    free(pprof.layout);
    free(pprof.modules);
    free(pprof.stack.items);
    return true;
}
