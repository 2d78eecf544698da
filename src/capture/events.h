/* From the names given to -e to the kernel's numbers. */
#ifndef CAPTURE_EVENTS_H
#define CAPTURE_EVENTS_H

#include "procfs.h"
#include "stacktop/capture.h"

/* How one PMU counts an event. A hybrid CPU has one for each type of core. */
struct event_code {
    uint32_t type;
    uint64_t config[3];
    bool everywhere;
    cpu_set_t cpus;
};

struct event {
    char *name;
    char *format; /* of a tracepoint */
    const char *filter, *weight;
    ARRAY(struct event_code) codes;
};

typedef ARRAY(struct event) event_list;
typedef ARRAY(char *) name_list;

/* Where the kernel describes its events. */
struct event_sources {
    const char *pmus;
    char *tracefs; /* NULL if not mounted */
};

struct event_sources event_sources_find(void);
bool events_add(event_list *events, const struct event_sources *sources,
                const struct event_request *request, struct error *error);
void events_free(event_list *events);

/* A new string: the generic name of an event, or its numbers. */
char *events_name_of(uint32_t type, uint64_t config);

/* pmu.c: "PMU/NAME/", "PMU/term=value,.../" and bare names from sysfs. Without an error, `event`
 * has no codes if no PMU knows the name. */
bool pmu_resolve(const char *pmus, const char *name, struct event *event, struct error *error);
/* Adds a generic or raw event, once for each type of core. */
void pmu_add_core_event(const char *pmus, uint32_t type, uint64_t config, struct event *event);

#endif
