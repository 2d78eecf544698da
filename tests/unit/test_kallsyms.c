#include "stacktop/base/file.h"
#include "symbols/kallsyms.h"
#include "symbols/kernel_printer.h"
#include "unit.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define CORE \
    "0000000000000000 A fixed_percpu_data\n" \
    "ffffffff81000000 T startup\n" \
    "ffffffff81000000 T _stext\n" \
    "ffffffff81000100 t __pfx_schedule\n" \
    "ffffffff81000110 T schedule\n" \
    "ffffffff81000200 T _etext\n" \
    "ffffffff82000000 D jiffies\n"

static char *path_of_file(int fd, const char *text)
{
    assert_true(file_write(fd, text, strlen(text)));
    return mem_printf("/proc/self/fd/%d", fd);
}

TEST(the_kernel_and_what_it_loads_later)
{
    AUTO_CLOSE int fd = memfd_create("kallsyms", 0);
    AUTO_FREE char *path = path_of_file(fd, CORE "ffffffffc0002000 t ext4_read\t[ext4]\n"
                                                 "ffffffffc0001000 t ext4_open\t[ext4]\n");
    assert_true(kallsyms_has_addresses(path));
    struct kallsyms *symbols = kallsyms_create(path);
    assert_string_equal(kallsyms_find(symbols, 0xffffffff81000010), "startup");
    assert_string_equal(kallsyms_find(symbols, 0xffffffff810001ff), "schedule");
    assert_string_equal(kallsyms_find(symbols, 0xffffffffc0001010), "ext4_open");
    assert_null(kallsyms_find(symbols, 0xffffffff82000000));
    assert_null(kallsyms_find(symbols, 0xffffffffd0000000));

    free(path_of_file(fd, "ffffffffc0001800 t bpf_prog_filter\t[bpf]\n"));
    kallsyms_expire(symbols);
    assert_string_equal(kallsyms_find(symbols, 0xffffffffc0001810), "bpf_prog_filter");
    assert_string_equal(kallsyms_find(symbols, 0xffffffff81000110), "schedule");
    kallsyms_destroy(symbols);
}

TEST(hidden_addresses)
{
    AUTO_CLOSE int fd = memfd_create("kallsyms", 0);
    AUTO_FREE char *path = path_of_file(fd, "0000000000000000 T _stext\n0000000000000000 T f\n");
    assert_false(kallsyms_has_addresses(path));
    assert_false(kallsyms_has_addresses("/nonexistent"));
}

/* For a seeded choice of the running kernel's own functions. */
TEST(the_printer_and_the_list_agree)
{
    struct kernel_printer *printer =
        kallsyms_has_addresses(KALLSYMS_PATH) ? kernel_printer_create() : NULL;
    if (!printer) {
        print_message("skipped: this user may not see the kernel's addresses or load BPF\n");
        skip();
    }
    struct kallsyms *symbols = kallsyms_create(KALLSYMS_PATH);
    FILE *file = fopen(KALLSYMS_PATH, "re");
    assert_non_null(file);
    uint64_t seed = 1;
    size_t compared = 0;
    for (char line[1024]; fgets(line, sizeof line, file) && !strstr(line, " _etext\n");) {
        bool is_function = (strstr(line, " T ") || strstr(line, " t ")) && !strstr(line, " __");
        if (!is_function || random_below(&seed, 16))
            continue;
        uint64_t address = strtoull(line, NULL, 16);
        const char *name = kernel_printer_name(printer, address);
        assert_non_null(name);
        if (name[0] != '_') /* which padding and the marks of sections begin with */
            assert_string_equal(name, kallsyms_find(symbols, address));
        compared += name[0] != '_';
    }
    assert_true(compared > 100);
    assert_null(kernel_printer_name(printer, 4096));
    fclose(file);
    kallsyms_destroy(symbols);
    kernel_printer_destroy(printer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernel_and_what_it_loads_later),
        cmocka_unit_test(hidden_addresses),
        cmocka_unit_test(the_printer_and_the_list_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
