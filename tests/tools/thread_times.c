/* RECORDING: prints as JSON the seconds that each thread spent in each state. */
#include "stacktop/base/file.h"
#include "stacktop/formats.h"

int main(int argc, char **argv)
{
    AUTO_BUFFER struct buffer file = {0};
    struct profile *profile = profile_create();
    struct importer *importer = importer_create(profile);
    struct error error;
    bool read = argc == 2 && file_load(&file, "%s", argv[1]) &&
                importer_feed(importer, file.bytes, file.size, &error) &&
                importer_finish(importer, &error);
    const char *separator = "[";
    for (uint32_t id = 1; read && id < profile->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        double seconds[STATE_LOST + 1] = {0};
        for (size_t i = 0; i < profile->sample_count; i++) {
            const struct sample *sample = profile_sample(profile, i);
            seconds[sample->state] += sample->thread == id ? (double)sample->weight / SECOND : 0;
        }
        if (!thread->tid)
            continue;
        printf("%s{\"name\": \"%s\", \"sampled\": %f, \"on_cpu\": %f, \"runnable\": %f, "
               "\"blocked\": %f}\n",
               separator, profile_text(profile, thread->name), seconds[STATE_RUNNING],
               seconds[STATE_ON_CPU], seconds[STATE_RUNNABLE], seconds[STATE_BLOCKED]);
        separator = ",";
    }
    puts("]");
    importer_destroy(importer);
    profile_destroy(profile);
    return !read;
}
