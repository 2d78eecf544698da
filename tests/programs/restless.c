/* A runtime that keeps making code and thread names, for x86-64. Each step has one page fault, in
 * new code of which a part is in the perf map. It runs until it is killed. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { PAGE = 4096, SLOT = 4, SLOTS = 200000, NAMED_ONE_IN = 10, NAME_LENGTH = 900 };

int main(void)
{
    static const unsigned char store_and_return[] = {0x88, 0x07, 0xc3};
    char *code = mmap(NULL, (size_t)SLOTS * SLOT, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char text[64];
    snprintf(text, sizeof text, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(text, "w");
    if (code == MAP_FAILED || page == MAP_FAILED || !map)
        return 1;
    for (size_t i = 0; i < SLOTS; i++) {
        memcpy(code + i * SLOT, store_and_return, sizeof store_and_return);
        if (i % NAMED_ONE_IN == 0)
            fprintf(map, "%p %x f%0*zu\n", (void *)(code + i * SLOT), SLOT, NAME_LENGTH, i);
    }
    fclose(map);
    puts("ready");
    fflush(stdout);
    for (size_t i = 0;; i = (i + 1) % SLOTS) {
        snprintf(text, sizeof text, "%zu-step", i);
        if (i % NAMED_ONE_IN == 0)
            prctl(PR_SET_NAME, text);
        ((void (*)(char *))(code + i * SLOT))(page);
        madvise(page, PAGE, MADV_DONTNEED);
    }
}
