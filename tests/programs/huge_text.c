/* Moves its hot function onto anonymous memory, as loaders of huge pages do, and then runs it. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

static volatile long sink;

__attribute__((noinline, aligned(HUGE_PAGE), section("moved"))) static void moved_function(void)
{
    for (;;)
        sink++;
}

__asm__(".pushsection moved,\"ax\"\n.subsection 1\n.balign 2097152\nnop\n.popsection");

int main(void)
{
    void *text = (void *)moved_function;
    void *copy = mmap(NULL, HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, text, HUGE_PAGE);
    if (mprotect(copy, HUGE_PAGE, PROT_READ | PROT_EXEC) ||
        mremap(copy, HUGE_PAGE, HUGE_PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, text) != text)
        return 1;
    puts("ready");
    fflush(stdout);
    moved_function();
}
