/* A helper process, from the inside. */
#include "answers.h"
#include "sandbox.h"
#include "stacktop/base/table.h"
#include "stacktop/namer.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* Each object holds a few descriptors, and with its debug data much memory. */
enum { MAX_OBJECTS = 200, MAX_OBJECTS_WITH_LINES = 32 };

struct kept_object {
    UT_hash_handle hh;
    uint32_t module, edition;
    struct timespec changed;
    struct object *object;
};

struct helper {
    struct channel channel;
    struct file_source source;
    struct disassembler *disassembler;
    struct kept_object *objects; /* the least recently used first */
    size_t most_objects;
};

static int ask_for_file(const struct helper *helper, enum message_type question, const void *bytes,
                        size_t size)
{
    AUTO_BUFFER struct buffer body = {0};
    enum message_type type;
    int fd = -1;
    if (!channel_send(&helper->channel, question, bytes, size, -1) ||
        !channel_receive(&helper->channel, &type, &body, &fd))
        _exit(EXIT_FAILURE);
    return fd;
}

static int ask_for_path(void *context, const char *path)
{
    return ask_for_file(context, ASK_PATH, path, strlen(path));
}

static int ask_for_build(void *context, const struct build_id *id)
{
    return ask_for_file(context, ASK_BUILD, id->bytes, id->size);
}

static void discard(struct helper *helper, struct kept_object *kept)
{
    HASH_DEL(helper->objects, kept);
    object_close(kept->object);
    free(kept);
}

static bool is_current(const struct kept_object *kept, uint32_t edition)
{
    struct stat status;
    return kept->edition == edition && fstat(kept->object->elf.fd, &status) == 0 &&
           memcmp(&status.st_mtim, &kept->changed, sizeof kept->changed) == 0;
}

static struct object *object_of_job(struct helper *helper, struct cursor *job, size_t most)
{
    uint32_t module = cursor_u32(job), edition = cursor_u32(job);
    const char *path = cursor_string(job);
    struct kept_object *kept;
    HASH_FIND(hh, helper->objects, &module, sizeof module, kept);
    if (kept && is_current(kept, edition)) {
        HASH_DEL(helper->objects, kept);
    } else {
        if (kept || HASH_COUNT(helper->objects) >= MIN(most, helper->most_objects))
            discard(helper, kept ? kept : helper->objects);
        struct stat status = {0};
        int fd = ask_for_file(helper, ASK_MODULE, NULL, 0);
        fstat(fd, &status);
        kept = NEW(struct kept_object);
        *kept = (struct kept_object){.module = module, .edition = edition};
        kept->changed = status.st_mtim;
        kept->object = object_open(fd, path, &helper->source);
    }
    HASH_ADD(hh, helper->objects, module, sizeof module, kept);
    return kept->object;
}

static void answer_job(struct helper *helper, enum message_type type, struct cursor job,
                       struct buffer *answer)
{
    if (type == JOB_DOWNLOAD) {
        struct build_id id = build_id_of(job.at, job.left);
        answer_download(&helper->channel, &id, answer);
        return;
    }
    struct object *object =
        object_of_job(helper, &job, type == JOB_NAMES ? MAX_OBJECTS : MAX_OBJECTS_WITH_LINES);
    if (type == JOB_NAMES)
        answer_names(object, job, answer);
    else if (type == JOB_LINES)
        answer_lines(object, job, answer);
    else
        answer_listing(object, helper->disassembler, job, answer);
}

void namer_serve_if_helper(int argc, char **argv)
{
    if (argc != 2 || strcmp(argv[0], HELPER_NAME) != 0)
        return;
    struct helper helper = {.channel.socket = STDIN_FILENO,
                            .source = {ask_for_path, ask_for_build, &helper}};
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    helper.most_objects = MAX(descriptors.rlim_cur / 4, 1);
    closefrom(STDERR_FILENO + 1);
    prctl(PR_SET_NAME, HELPER_NAME);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (strcmp(argv[1], ROLE_DISASSEMBLE) == 0)
        helper.disassembler = disassembler_load();
    if (strcmp(argv[1], ROLE_DOWNLOAD) != 0) {
        clearenv();
        sandbox_enter();
    } else if (geteuid() != 0) {
        sandbox_drop_capabilities();
    }
    for (;;) {
        AUTO_BUFFER struct buffer job = {0}, answer = {0};
        enum message_type type;
        if (!channel_receive(&helper.channel, &type, &job, NULL))
            _exit(EXIT_SUCCESS);
        answer_job(&helper, type, cursor_of(job.bytes, job.size), &answer);
        if (!channel_send(&helper.channel, ANSWER, answer.bytes, answer.size, -1))
            _exit(EXIT_FAILURE);
    }
}
