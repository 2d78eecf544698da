#include "stacktop/kernel_names.h"

#include "kallsyms.h"
#include "kernel_printer.h"
#include "stacktop/base/alloc.h"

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

const char *kernel_names_find(struct kernel_names *names, uint64_t address)
{
    return names->printer ? kernel_printer_name(names->printer, address)
                          : kallsyms_find(names->list, address);
}
