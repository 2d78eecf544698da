/* Works inside the C library, in two threads, and is called back by it. */
#include "work.h"

#include <pthread.h>

FRAME static int compare(const void *a, const void *b)
{
    count_down(20);
    return *(const int *)a - *(const int *)b;
}

FRAME static void *sorter(void *unused)
{
    int numbers[500];
    char text[32];
    for (int round = 0; round < 400; round++) {
        for (int i = 0; i < 500; i++) {
            snprintf(text, sizeof text, "%d", (i + round) * 7919 % 1009);
            numbers[i] = (int)strtol(text, NULL, 10);
        }
        qsort(numbers, 500, sizeof *numbers, compare);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, sorter, NULL);
    sorter(NULL);
    return pthread_join(thread, NULL);
}
