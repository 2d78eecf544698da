#include "stacktop/base/file.h"
#include "symbols/kallsyms.h"
#include "unit.h"

#include <string.h>
#include <sys/mman.h>

#define CORE \
    "0000000000000000 A fixed_percpu_data\n" \
    "ffffffff81000000 T _stext\n" \
    "ffffffff81000000 T startup\n" \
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernel_and_what_it_loads_later),
        cmocka_unit_test(hidden_addresses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
