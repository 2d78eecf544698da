/* RAW CPUS SECONDS: replays the samples of a --raw file of one process as if each of that many CPUs
 * ran a copy of it, at the default rate for such a machine, from fake rings to a named profile.
 * Prints as JSON the CPU time that it took, without that of filling the rings. */
#include "../unit/fake_capture.h"
#include "stacktop/analysis.h"
#include "stacktop/perfdata.h"

#include <fcntl.h>
#include <inttypes.h>

enum { FIRST_PID = 1 << 22 }; /* above any real one */

struct bench {
    struct capture *capture;
    ARRAY(struct record) samples;
    struct queue *messages;
    struct analysis *analysis;
    struct ingest *ingest;
    struct namer *namer;
};

static struct cursor keep(struct cursor bytes)
{
    return cursor_of(mem_copy(bytes.at, bytes.left), bytes.left);
}

static bool load(void *context, const struct layouts *layouts, const struct record *record,
                 double progress)
{
    (void)layouts, (void)progress;
    struct bench *bench = context;
    struct record copy = *record;
    if (record->kind == RECORD_SAMPLE && record->sample.stack.left) {
        copy.sample.chain = keep(copy.sample.chain);
        copy.sample.registers = keep(copy.sample.registers);
        copy.sample.stack = keep(copy.sample.stack);
        ARRAY_PUSH(&bench->samples, copy);
    } else if (record->kind == RECORD_MAPPING && record->pid > 0) {
        ARRAY_EACH (ring, &bench->capture->counters.rings) {
            copy.pid = copy.tid = FIRST_PID + (int32_t)(*ring)->cpu;
            analysis_add(bench->analysis, &bench->capture->plan.layouts, &copy, 0);
            fake_capture_add_process(bench->capture, copy.pid);
        }
    }
    return true;
}

static void consume(struct bench *bench, uint64_t time, struct buffer *batch)
{
    const struct layouts *layouts = &bench->capture->plan.layouts;
    stream_drain(bench->capture, time);
    stream_flush(bench->capture, false);
    while (queue_receive(bench->capture->queue, batch, false)) {
        struct cursor rest = cursor_of(batch->bytes, batch->size);
        for (struct record record; rest.left && record_parse(layouts, record_next(&rest), &record);)
            analysis_add(bench->analysis, layouts, &record, 0);
    }
    while (queue_receive(bench->messages, batch, false))
        ingest_batch(bench->ingest, batch);
    namer_work(bench->namer, 0);
}

int main(int argc, char **argv)
{
    namer_serve_if_helper(argc, argv);
    static const struct capture_options options;
    static struct bench bench;
    struct profile *profile = profile_create();
    struct modules *modules = modules_create(false);
    bench.capture =
        argc == 4 ? fake_capture_create(&options, (uint32_t)strtoul(argv[2], NULL, 10)) : NULL;
    if (!bench.capture)
        return 1;
    bench.messages = queue_create();
    bench.analysis = analysis_create(modules, bench.messages, bench.capture->loans);
    bench.namer = namer_create(modules, profile);
    bench.ingest = ingest_create(profile, bench.namer);
    AUTO_CLOSE int fd = open(argv[1], O_RDONLY);
    struct error error;
    if (fd < 0 || lseek(fd, PERFDATA_MAGIC_SIZE, SEEK_SET) < 0 ||
        !perfdata_read(fd, -1, load, &bench, &error) || !bench.samples.count)
        return 1;

    const struct plan *plan = &bench.capture->plan;
    uint64_t period = SECOND / plan->rate, ticks = strtoul(argv[3], NULL, 10) * plan->rate,
             cost = 0;
    uint64_t ticks_per_drain = MAX(counters_pace(&bench.capture->counters) / period, 1);
    AUTO_BUFFER struct buffer bytes = {0}, batch = {0};
    for (uint64_t tick = 1; tick <= ticks; tick++) {
        ARRAY_EACH (ring, &bench.capture->counters.rings) {
            struct record record =
                bench.samples.items[(tick + 97 * (*ring)->cpu) % bench.samples.count];
            record.cpu = (*ring)->cpu;
            record.pid = record.tid = FIRST_PID + (int32_t)record.cpu;
            record.time = tick * period + record.cpu;
            fake_sample(&bytes, &plan->layouts.all.items[0], &record);
            fake_ring_write(*ring, &bytes);
        }
        if (tick % ticks_per_drain && tick < ticks)
            continue;
        uint64_t start = clock_read(CLOCK_PROCESS_CPUTIME_ID);
        consume(&bench, (tick + 1) * period, &batch);
        cost += clock_read(CLOCK_PROCESS_CPUTIME_ID) - start;
    }
    size_t cpus = bench.capture->counters.rings.count;
    printf("{\"offered\": %" PRIu64
           ", \"samples\": %zu, \"cpu_seconds\": %f, \"ring_bytes\": %zu}\n",
           ticks * cpus, profile->sample_count, (double)cost / SECOND, plan->ring_size * cpus);
    namer_destroy(bench.namer);
    return 0;
}
