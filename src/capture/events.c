#include "events.h"

#include "rights.h"
#include "stacktop/base/file.h"
#include "stacktop/base/text.h"
#include "stacktop/profile.h"

#include <errno.h>
#include <glob.h>

enum { MAX_EVENTS = PROFILE_MAX_EVENTS - ROLE_COUNT };

#define CACHE_MISSES(cache) (PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_MISS << 16)

static const struct {
    const char *name;
    uint32_t type;
    uint64_t config;
} generic_events[] = {
    {"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"alignment-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
    {"stalled-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"L1-dcache-load-misses", PERF_TYPE_HW_CACHE, CACHE_MISSES(L1D)},
    {"L1-icache-load-misses", PERF_TYPE_HW_CACHE, CACHE_MISSES(L1I)},
    {"LLC-load-misses", PERF_TYPE_HW_CACHE, CACHE_MISSES(LL)},
    {"dTLB-load-misses", PERF_TYPE_HW_CACHE, CACHE_MISSES(DTLB)},
    {"iTLB-load-misses", PERF_TYPE_HW_CACHE, CACHE_MISSES(ITLB)},
};

/* Each stands for those of its tracepoints that this kernel has. */
static const struct {
    const char *name, *pattern;
} categories[] = {
    {"sched", "sched/sched_{switch,waking,migrate_task,process_fork,process_exec}"},
    {"syscalls", "raw_syscalls/sys_enter"},
    {"io", "{block/block_bio_queue,syscalls/sys_enter_{read,write,pread64,pwrite64,fsync,"
           "fdatasync}}"},
    {"net", "{net/net_dev_queue,net/netif_receive_skb,tcp/tcp_retransmit_skb,"
            "syscalls/sys_enter_{connect,accept4}}"},
    {"memory", "{kmem/mm_page_alloc,vmscan/mm_vmscan_direct_reclaim_begin,"
               "syscalls/sys_enter_{mmap,munmap,brk}}"},
};

struct event_sources event_sources_find(void)
{
    return (struct event_sources){"/sys/bus/event_source/devices",
                                  procfs_mount_point("tracefs", NULL)};
}

/* The "group:name" of each tracepoint that matches "group/name". */
static void find_tracepoints(const char *tracefs, const char *pattern, name_list *names)
{
    AUTO_FREE char *paths = mem_printf("%s/events/%s/id", tracefs, pattern);
    glob_t found = {0};
    glob(paths, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *name = found.gl_pathv[i] + strlen(tracefs) + strlen("/events/");
        *strrchr(name, '/') = '\0';
        *strchr(name, '/') = ':';
        ARRAY_PUSH(names, mem_strdup(name));
    }
    globfree(&found);
}

/* Every name that events_add() would take, as new strings. */
static void events_list_names(const struct event_sources *sources, name_list *names)
{
    for (size_t i = 0; i < COUNT_OF(generic_events); i++)
        ARRAY_PUSH(names, mem_strdup(generic_events[i].name));
    AUTO_FREE char *pattern = mem_printf("%s/*/events/*", sources->pmus);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *pmu = found.gl_pathv[i] + strlen(sources->pmus) + 1, *name = text_basename(pmu);
        if (!strchr(name, '.')) /* NAME.unit and NAME.scale describe NAME */
            ARRAY_PUSH(names, mem_printf("%.*s/%s/", (int)strcspn(pmu, "/"), pmu, name));
    }
    globfree(&found);
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        ARRAY_PUSH(names, mem_strdup(categories[i].name));
    if (sources->tracefs)
        find_tracepoints(sources->tracefs, "*/*", names);
}

char *events_name_of(uint32_t type, uint64_t config)
{
    for (size_t i = 0; i < COUNT_OF(generic_events); i++)
        if (generic_events[i].type == type && generic_events[i].config == config)
            return mem_strdup(generic_events[i].name);
    return mem_printf("event %u/%#llx", type, (unsigned long long)config);
}

static void names_free(name_list *names)
{
    ARRAY_EACH (name, names)
        free(*name);
    ARRAY_FREE(names);
}

/* The fewest edits that turn `wanted` into some part of `name`. */
static size_t distance(const char *wanted, const char *name)
{
    size_t length = strlen(wanted), best = length;
    AUTO_FREE size_t *column = mem_alloc(length + 1, sizeof *column);
    for (size_t i = 0; i <= length; i++)
        column[i] = i;
    for (; *name; name++) {
        size_t diagonal = 0;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (wanted[i - 1] != *name);
            diagonal = column[i];
            column[i] = MIN(replaced, MIN(column[i], column[i - 1]) + 1);
        }
        best = MIN(best, column[length]);
    }
    return best;
}

static bool fail_unknown(const struct event_sources *sources, const char *wanted,
                         struct error *error)
{
    enum { SUGGESTIONS = 3, LENGTH_BITS = 16 };
    name_list names = {0};
    events_list_names(sources, &names);
    AUTO_FREE uint64_t *ranks = mem_alloc(names.count, sizeof *ranks);
    for (size_t i = 0; i < names.count; i++)
        ranks[i] = distance(wanted, names.items[i]) << LENGTH_BITS | strlen(names.items[i]);
    AUTO_BUFFER struct buffer nearest = {0};
    for (int shown = 0; shown < SUGGESTIONS; shown++) {
        size_t best = 0;
        for (size_t i = 0; i < names.count; i++)
            best = ranks[i] < ranks[best] ? i : best;
        buffer_printf(&nearest, "%s%s", shown ? ", " : "", names.items[best]);
        ranks[best] = UINT64_MAX;
    }
    names_free(&names);
    return FAIL(error, "there is no event '%s'; the nearest are %s (see --list-events)", wanted,
                buffer_text(&nearest));
}

static bool check_tracefs(const struct event_sources *sources, struct error *error)
{
    if (!sources->tracefs)
        return FAIL(error, "tracepoints need tracefs, which is not mounted; mount it with: "
                           "sudo mount -t tracefs nodev /sys/kernel/tracing");
    AUTO_FREE char *path = mem_printf("%s/events/header_page", sources->tracefs);
    if (eaccess(path, R_OK) && errno == EACCES)
        return FAIL(error, "this user may not read the tracepoints in %s; run with sudo",
                    sources->tracefs);
    return true;
}

static struct event *new_event(event_list *events, const char *name,
                               const struct event_request *request)
{
    ARRAY_PUSH(events,
               {.name = mem_strdup(name), .filter = request->filter, .weight = request->weight});
    return &events->items[events->count - 1];
}

static bool add_tracepoints(event_list *events, const struct event_sources *sources,
                            const char *given, const char *pattern,
                            const struct event_request *request, struct error *error)
{
    if (!check_tracefs(sources, error))
        return false;
    name_list names = {0};
    find_tracepoints(sources->tracefs, pattern, &names);
    ARRAY_EACH (name, &names) {
        struct event *event = new_event(events, *name, request);
        *strchr(*name, ':') = '/';
        long long id = file_load_number(-1, "%s/events/%s/id", sources->tracefs, *name);
        ARRAY_PUSH(&event->codes, {PERF_TYPE_TRACEPOINT, {(uint64_t)id}, .everywhere = true});
        struct buffer format = {0};
        file_load(&format, "%s/events/%s/format", sources->tracefs, *name);
        event->format = buffer_text(&format);
    }
    bool found = names.count > 0;
    names_free(&names);
    return found || fail_unknown(sources, given, error);
}

static bool add_counter(event_list *events, const struct event_sources *sources, const char *name,
                        const struct event_request *request, struct error *error)
{
    if (request->filter || request->weight)
        return FAIL(error, "--filter and --weight are for tracepoints, and '%s' is not one", name);
    struct event *event = new_event(events, name, request);
    for (size_t i = 0; i < COUNT_OF(generic_events); i++) {
        if (strcasecmp(name, generic_events[i].name) != 0)
            continue;
        uint32_t type = generic_events[i].type;
        if (type == PERF_TYPE_SOFTWARE)
            ARRAY_PUSH(&event->codes, {type, {generic_events[i].config}, .everywhere = true});
        else
            pmu_add_core_event(sources->pmus, type, generic_events[i].config, event);
        return true;
    }
    if (name[0] == 'r' && name[1] && !name[1 + strspn(name + 1, "0123456789abcdefABCDEF")])
        pmu_add_core_event(sources->pmus, PERF_TYPE_RAW, strtoull(name + 1, NULL, 16), event);
    else if (!pmu_resolve(sources->pmus, name, event, error))
        return false;
    return event->codes.count || fail_unknown(sources, name, error);
}

static bool add_named(event_list *events, const struct event_sources *sources, const char *name,
                      const struct event_request *request, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        if (strcasecmp(name, categories[i].name) == 0)
            return add_tracepoints(events, sources, name, categories[i].pattern, request, error);
    if (!strchr(name, ':') || strchr(name, '/'))
        return add_counter(events, sources, name, request, error);
    AUTO_FREE char *pattern = mem_strdup(name);
    *strchr(pattern, ':') = '/';
    return add_tracepoints(events, sources, name, pattern, request, error);
}

bool events_add(event_list *events, const struct event_sources *sources,
                const struct event_request *request, struct error *error)
{
    for (const char *at = request->names;; at++) {
        const char *start = at + strspn(at, " ");
        /* Commas between a PMU's slashes separate its terms. */
        for (bool in_terms = false; *at && (in_terms || *at != ','); at++)
            in_terms ^= *at == '/';
        AUTO_FREE char *name = mem_printf("%.*s", (int)(at - start), start);
        if (!add_named(events, sources, name, request, error))
            return false;
        if (events->count > MAX_EVENTS)
            return FAIL(error, "'%s' makes %zu events, and the limit is %d", name, events->count,
                        MAX_EVENTS);
        if (!*at)
            return true;
    }
}

void events_free(event_list *events)
{
    ARRAY_EACH (event, events) {
        free(event->name);
        free(event->format);
        free(event->codes.items);
    }
    ARRAY_FREE(events);
}

static bool is_available(const struct event_sources *sources, const char *name)
{
    event_list events = {0};
    struct error error;
    bool available =
        strchr(name, ':') || events_add(&events, sources, &(struct event_request){name}, &error);
    if (available && events.count && !events.items[0].format) {
        const struct event_code *code = &events.items[0].codes.items[0];
        available = rights_can_sample(code->type, code->config);
    }
    events_free(&events);
    return available;
}

void capture_list_events(FILE *out)
{
    struct event_sources sources = event_sources_find();
    name_list names = {0};
    events_list_names(&sources, &names);
    ARRAY_EACH (name, &names)
        if (is_available(&sources, *name))
            fprintf(out, "%s\n", *name);
    struct error error;
    if (!check_tracefs(&sources, &error))
        fprintf(out, "# %s\n", error.text);
    names_free(&names);
    free(sources.tracefs);
}
