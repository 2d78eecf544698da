/* FILE: unwinds each sample of a --raw file twice, with stacktop's unwinder and with plain
 * libunwind (its remote interface, with its cache on, over the files' own tables). Prints as JSON
 * where they differ and how long each took, for a first and a second pass over the file. */
#include "stacktop/base/clock.h"
#include "stacktop/perfdata.h"
#include "stacktop/unwind.h"
#include "unwind/machine.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libunwind.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

extern int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t space, unw_word_t ip,
                                              unw_dyn_info_t *table, unw_proc_info_t *info,
                                              int need_unwind_info, void *context);

enum { MAX_MODULES = 4096, MAX_FRAMES = 8192 };

struct image {
    const uint8_t *bytes;
    const Elf64_Phdr *index, *segment; /* .eh_frame_hdr, and the segment that holds it */
};

struct comparison {
    struct tasks tasks;
    struct unwinder *unwinder;
    struct call_stack stack;
    struct image images[MAX_MODULES];
    unw_addr_space_t space;
    const struct process *process, *cached_process;
    struct machine machine;
    struct stack_copy copy;
    struct stack_copy tables; /* of the module that libunwind last asked about */
    bool lacks_data;
    uint64_t samples, differing, ours, theirs, our_frames, their_frames;
};

static const struct image *image_of(struct comparison *all, const struct module *module)
{
    struct image *image = &all->images[module->id % MAX_MODULES];
    if (image->bytes)
        return image;
    AUTO_CLOSE int fd = open(module->path, O_RDONLY);
    struct stat status;
    image->bytes = fstat(fd, &status)
                       ? (void *)getauxval(AT_SYSINFO_EHDR) // NOLINT(performance-no-int-to-ptr)
                       : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    const Elf64_Ehdr *header = (const void *)image->bytes;
    const Elf64_Phdr *segments = (const void *)(image->bytes + header->e_phoff);
    for (size_t i = 0; i < header->e_phnum; i++)
        image->index = segments[i].p_type == PT_GNU_EH_FRAME ? &segments[i] : image->index;
    for (size_t i = 0; image->index && i < header->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD &&
            image->index->p_vaddr - segments[i].p_vaddr < segments[i].p_filesz)
            image->segment = &segments[i];
    return image;
}

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info, int need,
                          void *context)
{
    struct comparison *all = context;
    const struct mapping *mapping = space_find(all->process->space, ip);
    const struct image *image = mapping && mapping->module && mapping->module->kind == MODULE_ELF
                                    ? image_of(all, mapping->module)
                                    : NULL;
    all->lacks_data = !image || !image->segment;
    if (all->lacks_data)
        return -UNW_EINVAL;
    all->tables =
        (struct stack_copy){mapping->bias + image->segment->p_vaddr,
                            image->bytes + image->segment->p_offset, image->segment->p_filesz + 8};
    uint64_t index = mapping->bias + image->index->p_vaddr;
    unw_dyn_info_t table = {.start_ip = mapping->start,
                            .end_ip = mapping->end,
                            .format = UNW_INFO_FORMAT_REMOTE_TABLE,
                            .u.rti = {.segbase = index,
                                      .table_data = index + 12,
                                      .table_len = (image->index->p_filesz - 12) / 8}};
    all->lacks_data =
        UNW_OBJ(dwarf_search_unwind_table)(space, ip, &table, info, need, context) < 0;
    return all->lacks_data ? -UNW_EINVAL : 0;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                      void *context)
{
    (void)space, (void)write;
    const struct comparison *all = context;
    if (stack_read(&all->copy, address, value) || stack_read(&all->tables, address, value))
        return 0;
    /* A cached rule's expression may be in any module's tables. */
    ARRAY_EACH (mapping, &all->process->space->mappings) {
        const struct image *image =
            mapping->module ? &all->images[mapping->module->id % MAX_MODULES] : NULL;
        if (image && image->segment &&
            stack_read(&(struct stack_copy){mapping->bias + image->segment->p_vaddr,
                                            image->bytes + image->segment->p_offset,
                                            image->segment->p_filesz},
                       address, value))
            return 0;
    }
    /* Personality routines are read, and not used. */
    *value = 0;
    return address - all->copy.base + 4096 < 1 << 24 ? -UNW_EINVAL : 0;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t reg, unw_word_t *value, int write,
                      void *context)
{
    (void)space, (void)write;
    *value = ((struct comparison *)context)->machine.registers[reg % REG_COUNT];
    return 0;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *context)
{
    (void)space, (void)info, (void)context;
}

static int no_dynamic_info(unw_addr_space_t space, unw_word_t *address, void *context)
{
    (void)space, (void)address, (void)context;
    return -UNW_ENOINFO;
}

static size_t unwind_plainly(struct comparison *all, const struct record_sample *sample,
                             uint64_t *addresses)
{
    all->machine = machine_of_sample(sample);
    all->copy =
        (struct stack_copy){all->machine.registers[REG_SP], sample->stack.at, sample->stack.left};
    if (all->process != all->cached_process)
        unw_flush_cache(all->space, 0, 0);
    all->cached_process = all->process;
    unw_cursor_t cursor;
    size_t count = 0;
    all->lacks_data = false;
    unw_init_remote(&cursor, all->space, all);
    do
        unw_get_reg(&cursor, UNW_REG_IP, &addresses[count++]);
    while (count < MAX_FRAMES && unw_step(&cursor) > 0 && !all->lacks_data);
    return count;
}

/* Ours may go further, where libunwind has no data. */
static bool agree(const struct comparison *all, const uint64_t *addresses, size_t count)
{
    const struct call_stack *stack = &all->stack;
    for (size_t i = 0; i < count; i++) {
        const struct mapping *mapping = space_find(all->process->space, addresses[i]);
        if (!mapping || !mapping->module)
            return true;
        if (stack->kernel_frames + i >= stack->frames.count)
            return false;
        const struct code_address *frame = &stack->frames.items[stack->kernel_frames + i];
        if (frame->module != mapping->module->id ||
            addresses[i] - mapping->bias - frame->offset > (i > 0))
            return false;
    }
    return true;
}

static bool visit(void *context, const struct layouts *layouts, const struct record *record,
                  double progress)
{
    (void)layouts, (void)progress;
    struct comparison *all = context;
    if (record->kind >= RECORD_MAPPING && record->kind <= RECORD_EXIT && record->pid > 0)
        tasks_apply(&all->tasks, record);
    struct process *process = tasks_find_process(&all->tasks, record->pid);
    if (record->kind != RECORD_SAMPLE || !process || !process->space || !record->sample.stack.left)
        return true;
    all->process = process;
    static uint64_t addresses[MAX_FRAMES];
    uint64_t start = clock_now();
    unwind_sample(all->unwinder, process, record, &all->stack);
    uint64_t middle = clock_now();
    size_t count = unwind_plainly(all, &record->sample, addresses);
    all->theirs += clock_now() - middle;
    all->ours += middle - start;
    all->samples++;
    all->our_frames += all->stack.frames.count - all->stack.kernel_frames;
    all->their_frames += count;
    all->differing += !agree(all, addresses, count);
    return true;
}

int main(int argc, char **argv)
{
    static struct comparison all;
    all.tasks.modules = modules_create(false);
    all.unwinder = unwinder_create(all.tasks.modules);
    all.space = unw_create_addr_space(&(unw_accessors_t){find_proc_info, put_unwind_info,
                                                         no_dynamic_info, access_mem, access_reg},
                                      0);
    unw_set_caching_policy(all.space, UNW_CACHE_GLOBAL);
    unw_set_cache_size(all.space, 32768, 0);
    for (int pass = 0; pass < 2; pass++) {
        AUTO_CLOSE int fd = argc == 2 ? open(argv[1], O_RDONLY) : -1;
        struct error error = {"no file"};
        if (lseek(fd, PERFDATA_MAGIC_SIZE, SEEK_SET) < 0 ||
            !perfdata_read(fd, -1, visit, &all, &error)) {
            fprintf(stderr, "%s\n", error.text);
            return 1;
        }
        printf("{\"samples\": %" PRIu64 ", \"differing\": %" PRIu64 ", \"frames\": %" PRIu64
               ", \"ours_ns\": %f, \"theirs_ns\": %f}\n",
               all.samples, all.differing, all.their_frames,
               (double)all.ours / (double)all.our_frames,
               (double)all.theirs / (double)all.their_frames);
        all.samples = all.differing = all.ours = all.theirs = all.our_frames = all.their_frames = 0;
        tasks_deinit(&all.tasks);
    }
    return 0;
}
