/* The attributes and feature sections of perf.data. */
#include "perfdata_file.h"
#include "plan.h"
#include "stacktop/profile.h"

static void free_build(struct known_build *build)
{
    free(build->path);
    free(build);
}

void facts_deinit(struct perfdata_facts *facts)
{
    layouts_deinit(&facts->layouts);
    TABLE_FREE(facts->builds, free_build);
    free(facts->host);
    free(facts->kernel);
    free(facts->machine);
}

bool facts_add_attr(struct perfdata_facts *facts, struct cursor attr, struct cursor ids,
                    struct error *error)
{
    struct layouts *layouts = &facts->layouts;
    if (attr.left < PERF_ATTR_SIZE_VER0)
        return FAIL(error, "an event's description is damaged");
    struct layout layout = {0};
    memcpy(&layout.attr, attr.at, MIN(attr.left, sizeof layout.attr));
    const struct perf_event_attr *read = &layout.attr;
    if (read->type == PERF_TYPE_SOFTWARE && read->config == PERF_COUNT_SW_DUMMY)
        layout.role = ROLE_TASKS;
    if (layouts->all.count >= PROFILE_MAX_EVENTS)
        return FAIL(error, "it has more than %d events", PROFILE_MAX_EVENTS);
    layout.name = events_name_of(read->type, read->config);
    ARRAY_PUSH(&layouts->all, layout);
    while (ids.left >= 8)
        map_put(&layouts->ids, cursor_u64(&ids), layouts->all.count);
    return true;
}

static const char *read_string(struct cursor *body)
{
    struct cursor text = cursor_split(body, cursor_u32(body));
    return cursor_string(&text);
}

static void replace(char **slot, struct cursor body)
{
    free(*slot);
    *slot = mem_strdup(read_string(&body));
}

static void read_event_names(struct perfdata_facts *facts, struct cursor body)
{
    uint32_t count = cursor_u32(&body), attr_size = cursor_u32(&body);
    for (size_t i = 0; i < MIN(count, facts->layouts.all.count); i++) {
        cursor_take(&body, attr_size);
        uint64_t ids = cursor_u32(&body);
        const char *name = read_string(&body);
        if (cursor_take(&body, ids * 8) && *name)
            plan_restore_layout(&facts->layouts.all.items[i], name);
    }
}

static void read_builds(struct perfdata_facts *facts, struct cursor body)
{
    enum { MISC_HAS_SIZE = 1 << 15, ID_FIELD = 24 };
    for (struct cursor entry; !(entry = record_next(&body)).failed;) {
        uint64_t header = cursor_u64(&entry);
        cursor_u32(&entry); /* a pid */
        const uint8_t *id = cursor_take(&entry, ID_FIELD);
        const char *path = cursor_string(&entry);
        struct known_build *build;
        HASH_FIND_STR(facts->builds, path, build);
        if (entry.failed || build)
            continue;
        build = NEW(struct known_build);
        build->path = mem_strdup(path);
        build->size = header >> 32 & MISC_HAS_SIZE
                          ? MIN(id[MODULE_MAX_BUILD_ID], MODULE_MAX_BUILD_ID)
                          : MODULE_MAX_BUILD_ID;
        memcpy(build->id, id, build->size);
        HASH_ADD_KEYPTR(hh, facts->builds, build->path, strlen(build->path), build);
    }
}

static void read_formats(struct perfdata_facts *facts, struct cursor *body)
{
    for (uint32_t count = cursor_u32(body); count && !body->failed; count--) {
        struct cursor text = cursor_split(body, cursor_u64(body));
        AUTO_FREE char *format =
            mem_printf("%.*s", (int)text.left, text.left ? (const char *)text.at : "");
        const char *id = strstr(format, "\nID: ");
        ARRAY_EACH (layout, &facts->layouts.all)
            if (id && !layout->format && layout->attr.type == PERF_TYPE_TRACEPOINT &&
                layout->attr.config == strtoull(id + strlen("\nID: "), NULL, 10))
                layout->format = mem_strdup(format);
    }
}

static void read_tracing_data(struct perfdata_facts *facts, struct cursor body)
{
    cursor_take(&body, strlen(TRACING_MAGIC));
    cursor_string(&body);  /* the version */
    cursor_take(&body, 6); /* byte order, and the sizes of a word and a page */
    for (int header = 0; header < 2; header++) {
        cursor_string(&body);
        cursor_take(&body, cursor_u64(&body));
    }
    read_formats(facts, &body);
    for (uint32_t groups = cursor_u32(&body); groups && !body.failed; groups--) {
        cursor_string(&body);
        read_formats(facts, &body);
    }
}

void facts_add_feature(struct perfdata_facts *facts, uint64_t feature, struct cursor body)
{
    switch (body.failed ? 0 : feature) {
    case FEATURE_TRACING_DATA:
        read_tracing_data(facts, body);
        break;
    case FEATURE_BUILD_IDS:
        read_builds(facts, body);
        break;
    case FEATURE_HOST:
        replace(&facts->host, body);
        break;
    case FEATURE_KERNEL:
        replace(&facts->kernel, body);
        break;
    case FEATURE_MACHINE:
        replace(&facts->machine, body);
        break;
    case FEATURE_CPUS:
        facts->cpu_count = (uint32_t)(cursor_u64(&body) >> 32); /* those online */
        break;
    case FEATURE_EVENTS:
        read_event_names(facts, body);
        break;
    case FEATURE_CLOCK:
        cursor_take(&body, 8); /* the version and the clock's id */
        facts->realtime = cursor_u64(&body);
        facts->monotonic = cursor_u64(&body);
        break;
    default:
        break;
    }
}
