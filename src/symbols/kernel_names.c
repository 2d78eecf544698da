#include "stacktop/kernel_names.h"

#include "kallsyms.h"
#include "kernel_printer.h"
#include "stacktop/base/array.h"
#include "stacktop/base/text.h"

/* One of the two. */
struct kernel_names {
    struct kernel_printer *printer;
    struct kallsyms *list;
};

struct kernel_names *kernel_names_create(void)
{
    struct kernel_names *names = NEW(struct kernel_names);
    /* The printer would work regardless, but whoever hid the list meant the names too. */
    if (kallsyms_has_addresses(KALLSYMS_PATH))
        names->printer = kernel_printer_create();
    if (!names->printer)
        names->list = kallsyms_create(KALLSYMS_PATH);
    return names;
}

void kernel_names_destroy(struct kernel_names *names)
{
    if (!names)
        return;
    kernel_printer_destroy(names->printer);
    kallsyms_destroy(names->list);
    free(names);
}

void kernel_names_refresh(struct kernel_names *names)
{
    if (names->list)
        kallsyms_notice_changes(names->list);
}

/* On x86-64 a system call without arguments is one function for all ABIs, and the kernel goes by
 * whichever of its names sorts first. */
static const char *prefer_64_bit_alias(const char *name)
{
    static const char *const calls[] = {
        "__x64_sys_fork",         "__x64_sys_vfork",       "__x64_sys_getpid",
        "__x64_sys_getppid",      "__x64_sys_gettid",      "__x64_sys_getuid",
        "__x64_sys_geteuid",      "__x64_sys_getgid",      "__x64_sys_getegid",
        "__x64_sys_getpgrp",      "__x64_sys_setsid",      "__x64_sys_pause",
        "__x64_sys_sync",         "__x64_sys_sched_yield", "__x64_sys_munlockall",
        "__x64_sys_inotify_init", "__x64_sys_vhangup",     "__x64_sys_restart_syscall",
        "__x64_sys_rt_sigreturn",
    };
    if (!text_starts_with(name, "__ia32_sys_") && !text_starts_with(name, "__do_sys_"))
        return name;
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (strcmp(strstr(name, "_sys_"), strstr(calls[i], "_sys_")) == 0)
            return calls[i];
    return name;
}

const char *kernel_names_find(struct kernel_names *names, uint64_t address)
{
    const char *name = names->printer ? kernel_printer_name(names->printer, address)
                                      : kallsyms_find(names->list, address);
    return name ? prefer_64_bit_alias(name) : NULL;
}
