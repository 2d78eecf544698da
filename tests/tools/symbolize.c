/* Drives modules and the namer by commands on standard input, one a line, and answers each with
 * lines of tab-separated fields and then a line with a dot. Numbers are hexadecimal.
 *
 *   file PATH                       open a file as a replay would
 *   map PID PARENT BUILD_ID|- LINE  open a line of /proc/PID/maps; prints id, kind and bias
 *   kernel, jit PID NAME            open those
 *   at OFFSET...                    add frames in the module opened last, each with a sample
 *   lines, finish, work             want all lines; wait for the namer; take in one piece of news
 *   print, listing                  the frames; the code of the last frame's function
 *   parts, go OFFSET                what the unwinder would be told
 */
#include "stacktop/namer.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

struct driver {
    struct modules *modules;
    struct profile *profile;
    struct namer *namer;
    struct module *module;
    ARRAY(uint32_t) frames;
};

static void open_mapping(struct driver *driver, const struct mapping_origin *origin)
{
    uint64_t bias = 0;
    if (module_is_jitdump(origin->path)) {
        module_add_jitdump(driver->module, origin);
        return;
    }
    driver->module = modules_open(driver->modules, origin);
    if (driver->module)
        bias = module_bias(driver->module, origin);
    else
        driver->module = modules_open_moved(driver->modules, origin, &bias);
    if (driver->module)
        printf("%x\t%x\t%" PRIx64 "\n", driver->module->id, driver->module->kind, bias);
}

static void run_file(struct driver *driver, char *path)
{
    open_mapping(driver, &(struct mapping_origin){.path = path});
}

static void run_map(struct driver *driver, char *line)
{
    struct mapping_origin origin = {0};
    char id[41] = "";
    int path_at = 0;
    sscanf(line, "%x %x %40s %" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %x:%x %" SCNu64 " %n",
           (unsigned *)&origin.pid, (unsigned *)&origin.parent_pid, id, &origin.start, &origin.size,
           &origin.file_offset, &origin.major, &origin.minor, &origin.inode, &path_at);
    origin.size -= origin.start;
    origin.path = line + path_at;
    for (; origin.build_id_size < strlen(id) / 2; origin.build_id_size++)
        sscanf(id + 2 * origin.build_id_size, "%2hhx", &origin.build_id[origin.build_id_size]);
    open_mapping(driver, &origin);
}

static void run_jit(struct driver *driver, char *words)
{
    int32_t pid = (int32_t)strtol(words, &words, 16);
    driver->module = modules_add_jit(driver->modules, pid, words + 1);
}

static void run_at(struct driver *driver, char *offsets)
{
    while (*offsets && driver->module) {
        struct code_address address = {strtoull(offsets, &offsets, 16), driver->module->id};
        struct jit_code code;
        driver->profile->now += SECOND;
        if (module_find_jit(driver->module, address.offset, driver->profile->now, &code))
            address.tag = code.generation;
        uint32_t frame = namer_frame(driver->namer, &address);
        ARRAY_PUSH(&driver->frames, frame);
        profile_append(driver->profile,
                       &(struct sample){.stack = profile_stack(driver->profile, 0, frame)});
    }
}

static void run_go(struct driver *driver, char *offset)
{
    struct go_frame frame;
    if (module_find_go(driver->module, strtoull(offset, NULL, 16), &frame))
        printf("%" PRIx64 "\t%x\t%d\t%d\t%d\n", frame.function_start, frame.frame_size,
               frame.outermost, frame.switches_stack, frame.interrupts);
}

static void print_parts(struct driver *driver)
{
    for (enum module_part part = PART_EH_FRAME_HDR; part <= PART_DEBUG_FRAME; part++) {
        struct module_extent extent;
        uint32_t first = 0;
        if (module_find_part(driver->module, part, &extent))
            module_read_part(driver->module, part, 0, &first, sizeof first);
        printf("%" PRIx64 "\t%" PRIx64 "\t%x\n", extent.address, extent.size, first);
    }
}

static void print_frames(struct driver *driver)
{
    const struct profile *profile = driver->profile;
    ARRAY_EACH (id, &driver->frames) {
        const struct profile_frame *frame = &profile->frames.items[*id];
        const struct profile_function *function = &profile->functions.items[frame->function];
        const struct profile_module *module = &profile->modules.items[frame->module];
        printf("%s\t%s\t%s\t%s", profile_text(profile, function->name),
               profile_text(profile, function->brief), profile_text(profile, module->problem),
               profile_text(profile, module->remedy));
        for (uint32_t i = 0; i < frame->spot_count; i++) {
            const struct profile_spot *spot = &profile->spots.items[frame->first_spot + i];
            printf("\t%s\t%s\t%u",
                   profile_text(profile, profile->functions.items[spot->function].name),
                   profile_text(profile, spot->file), spot->line);
        }
        putchar('\n');
    }
}

static void print_listing(struct driver *driver)
{
    if (!driver->frames.count)
        return;
    uint32_t frame = driver->frames.items[driver->frames.count - 1];
    uint32_t function = driver->profile->frames.items[frame].function;
    const struct listing *listing;
    while (!(listing = namer_listing(driver->namer, function)))
        namer_finish(driver->namer);
    printf("%s\t%s\n", listing->file ? listing->file : "",
           listing->problem ? listing->problem : "");
    ARRAY_EACH (instruction, &listing->instructions)
        printf("code\t%" PRIx64 "\t%x\t%u\t%s\n", instruction->offset, instruction->size,
               instruction->line, instruction->text);
    for (size_t i = 0; i < listing->lines.count; i++)
        printf("source\t%zu\t%s\n", listing->first_line + i, listing->lines.items[i]);
}

static void take_news(struct driver *driver)
{
    poll(&(struct pollfd){.fd = namer_fd(driver->namer), .events = POLLIN}, 1, 20);
    namer_work(driver->namer, 0);
    if (namer_activity(driver->namer))
        puts(namer_activity(driver->namer));
}

static void run_command(struct driver *driver, char *line)
{
    static const struct {
        const char *name;
        void (*run)(struct driver *driver, char *rest);
    } commands[] = {
        {"file", run_file}, {"map", run_map}, {"jit", run_jit}, {"at", run_at}, {"go", run_go}};
    const char *name = strsep(&line, " ");
    for (size_t i = 0; line && i < COUNT_OF(commands); i++)
        if (!strcmp(name, commands[i].name))
            commands[i].run(driver, line);
    if (!strcmp(name, "kernel"))
        driver->module = modules_kernel(driver->modules);
    else if (!strcmp(name, "lines"))
        namer_want_all_lines(driver->namer, true);
    else if (!strcmp(name, "finish"))
        namer_finish(driver->namer);
    else if (!strcmp(name, "work"))
        take_news(driver);
    else if (!strcmp(name, "print"))
        print_frames(driver);
    else if (!strcmp(name, "listing"))
        print_listing(driver);
    else if (!strcmp(name, "parts"))
        print_parts(driver);
}

int main(int argc, char **argv)
{
    namer_serve_if_helper(argc, argv);
    struct driver driver = {modules_create(true), profile_create()};
    driver.namer = namer_create(driver.modules, driver.profile);
    AUTO_FREE char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        run_command(&driver, line);
        puts(".");
        fflush(stdout);
    }
    namer_destroy(driver.namer);
    profile_destroy(driver.profile);
    modules_destroy(driver.modules);
    free(driver.frames.items);
    return 0;
}
