/* --raw: header, ids, attributes, the records as they come, then the feature sections. */
#include "perfdata_file.h"
#include "plan.h"
#include "stacktop/base/outfile.h"

#include <sys/stat.h>
#include <sys/utsname.h>

struct perfdata_writer {
    struct outfile *file;
    const struct layouts *layouts;
    struct perfdata_header header;
};

static void put(const struct perfdata_writer *writer, const void *bytes, size_t size)
{
    fwrite(bytes, 1, size, outfile_stream(writer->file));
}

struct perfdata_writer *perfdata_writer_create(const char *path, const struct layouts *layouts,
                                               struct error *error)
{
    struct outfile *file = outfile_open(path, S_IRUSR | S_IWUSR, error);
    if (file && fseeko(outfile_stream(file), 0, SEEK_SET)) {
        error_set(error, "--raw needs a file, and %s is a stream", path);
        outfile_discard(file);
        return NULL;
    }
    if (!file)
        return NULL;
    struct perfdata_writer *writer = NEW(struct perfdata_writer);
    *writer = (struct perfdata_writer){file, layouts};
    struct perfdata_header *header = &writer->header;
    size_t count = layouts->all.count;
    header->size = PERFDATA_MAGIC_SIZE + sizeof *header;
    header->attr_size = sizeof(struct perf_event_attr) + sizeof(struct perfdata_section);
    header->attrs = (struct perfdata_section){header->size + 8 * count, header->attr_size * count};
    header->data.offset = header->attrs.offset + header->attrs.size;

    put(writer, PERFDATA_MAGIC, PERFDATA_MAGIC_SIZE);
    put(writer, header, sizeof *header);
    for (uint64_t id = 1; id <= count; id++)
        put(writer, &id, sizeof id);
    for (size_t i = 0; i < count; i++) {
        put(writer, &layouts->all.items[i].attr, sizeof(struct perf_event_attr));
        put(writer, &(struct perfdata_section){header->size + 8 * i, 8},
            sizeof(struct perfdata_section));
    }
    return writer;
}

void perfdata_writer_add(struct perfdata_writer *writer, struct cursor record)
{
    put(writer, record.at, record.left);
    writer->header.data.size += record.left;
}

void perfdata_writer_add_unchained(struct perfdata_writer *writer, struct cursor record,
                                   const struct record_sample *sample)
{
    struct cursor chain = sample->chain;
    uint64_t kept = 0;
    while (chain.left && cursor_u64(&chain) != PERF_CONTEXT_USER)
        kept++;
    struct perf_event_header header;
    memcpy(&header, cursor_take(&record, sizeof header), sizeof header);
    header.size -= sample->chain.left - 8 * kept;
    perfdata_writer_add(writer, cursor_of(&header, sizeof header));
    perfdata_writer_add(
        writer, cursor_split(&record, (size_t)(sample->chain.at - record.at) - sizeof kept));
    perfdata_writer_add(writer, cursor_of(&kept, sizeof kept));
    perfdata_writer_add(writer, cursor_of(sample->chain.at, 8 * kept));
    cursor_take(&record, sizeof kept + sample->chain.left);
    perfdata_writer_add(writer, record);
}

static void add_string(struct buffer *out, const char *text)
{
    size_t size = roundup(strlen(text) + 1, 8);
    buffer_add_uint(out, size, 4);
    strncpy(buffer_extend(out, size), text, size);
}

static void add_sized(struct buffer *out, const char *text)
{
    buffer_add_uint(out, strlen(text), 8);
    buffer_add_text(out, text);
}

static void add_tracing_data(struct buffer *out, const struct layouts *layouts)
{
    /* perf wants a description of ftrace's pages, though no page is in the file. */
    static const char page[] = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                               "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
                               "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
                               "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n";
    static const char start[] = TRACING_MAGIC "0.6\0\0\x08\0\x10\0\0header_page";
    buffer_add(out, start, sizeof start);
    add_sized(out, page);
    buffer_add(out, "header_event", sizeof "header_event");
    add_sized(out, "\n");
    size_t count = 0;
    ARRAY_EACH (layout, &layouts->all)
        count += layout->format != NULL;
    buffer_add_uint(out, 0, 4); /* ftrace's own events */
    buffer_add_uint(out, count, 4);
    ARRAY_EACH (layout, &layouts->all) {
        if (!layout->format)
            continue;
        buffer_add(out, layout->name, strcspn(layout->name, ":"));
        buffer_add_uint(out, 0, 1);
        buffer_add_uint(out, 1, 4);
        add_sized(out, layout->format);
    }
    buffer_add_uint(out, 0, 8); /* no symbols and no printk formats */
    buffer_add_uint(out, 0, 8); /* no task names */
}

static void add_events(struct buffer *out, const struct layouts *layouts)
{
    buffer_add_uint(out, layouts->all.count, 4);
    buffer_add_uint(out, sizeof(struct perf_event_attr), 4);
    for (size_t i = 0; i < layouts->all.count; i++) {
        AUTO_FREE char *name = plan_stored_name(&layouts->all.items[i]);
        buffer_add(out, &layouts->all.items[i].attr, sizeof(struct perf_event_attr));
        buffer_add_uint(out, 1, 4);
        add_string(out, name);
        buffer_add_uint(out, i + 1, 8);
    }
}

static void put_features(struct perfdata_writer *writer)
{
    struct perfdata_header *header = &writer->header;
    struct buffer bodies[FEATURE_EVENTS + 1] = {0};
    struct utsname system = {0};
    uname(&system);
    add_tracing_data(&bodies[FEATURE_TRACING_DATA], writer->layouts);
    add_string(&bodies[FEATURE_HOST], system.nodename);
    add_string(&bodies[FEATURE_KERNEL], system.release);
    add_string(&bodies[FEATURE_MACHINE], system.machine);
    buffer_add_uint(&bodies[FEATURE_CPUS], (uint64_t)sysconf(_SC_NPROCESSORS_CONF), 4);
    buffer_add_uint(&bodies[FEATURE_CPUS], (uint64_t)sysconf(_SC_NPROCESSORS_ONLN), 4);
    add_events(&bodies[FEATURE_EVENTS], writer->layouts);

    struct perfdata_section section = {header->data.offset + header->data.size};
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        header->features[0] |= (uint64_t)(bodies[i].size > 0) << i;
        section.offset += bodies[i].size ? sizeof section : 0;
    }
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        section = (struct perfdata_section){section.offset + section.size, bodies[i].size};
        if (section.size)
            put(writer, &section, sizeof section);
    }
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        if (bodies[i].size)
            put(writer, bodies[i].bytes, bodies[i].size);
        buffer_deinit(&bodies[i]);
    }
}

bool perfdata_writer_close(struct perfdata_writer *writer, struct error *error)
{
    bool kept = error != NULL;
    if (kept) {
        put_features(writer);
        fseeko(outfile_stream(writer->file), PERFDATA_MAGIC_SIZE, SEEK_SET);
        put(writer, &writer->header, sizeof writer->header);
        kept = outfile_commit(writer->file, error);
    } else {
        outfile_discard(writer->file);
    }
    free(writer);
    return kept;
}
