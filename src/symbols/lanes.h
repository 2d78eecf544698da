/* Jobs are done in the background, in lanes that never wait for each other. Each lane is a thread,
 * started on first use, that sees one job at a time through a helper process and opens the files
 * that it asks for. The kernel's lane needs no helper, since its input can be trusted. */
#ifndef SYMBOLS_LANES_H
#define SYMBOLS_LANES_H

#include "helper_process.h"
#include "registry.h"

enum lane_kind { LANE_NAMES, LANE_KERNEL, LANE_LINES, LANE_DOWNLOAD, LANE_COUNT };

struct job {
    struct job *next;
    enum message_type type;
    struct module_entry *entry;
    struct time_limit limit;
    struct buffer request, answer;
    const char *failure; /* why there is no answer, or NULL */

    /* For whoever submits it. */
    ARRAY(uint32_t) frames;
    uint32_t function;
};

struct lanes;

struct lanes *lanes_create(void);
/* Abandons the jobs that have not been collected. */
void lanes_destroy(struct lanes *lanes);
void job_destroy(struct job *job);

void lanes_submit(struct lanes *lanes, enum lane_kind kind, struct job *job);
/* Readable when a job has ended or a download has advanced. */
int lanes_fd(const struct lanes *lanes);
/* The jobs that have ended, as a list. Makes no system call if there is no news. */
struct job *lanes_collect(struct lanes *lanes);

unsigned lanes_download_percent(struct lanes *lanes);
uint64_t lanes_cpu_time(struct lanes *lanes);

#endif
