/* What `make run` profiles: a pretend server that parses, sorts and checksums, logs through system
 * calls, and stalls for a compaction every four seconds. It runs until it is killed. */
#include "work.h"

#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum { ROWS = 2000, WORKERS = 2, TEXT_SIZE = 16 * ROWS };

struct request {
    char text[TEXT_SIZE];
    double values[ROWS];
    int log;
};

static volatile double result;

FRAME static void receive_request(struct request *request, unsigned *seed)
{
    char *at = request->text;
    for (int i = 0; i < ROWS; i++)
        at += snprintf(at, 16, "%d,", rand_r(seed) % 100000);
}

FRAME static void parse_rows(struct request *request)
{
    char *at = request->text;
    for (int i = 0; i < ROWS; i++, at++)
        request->values[i] = strtod(at, &at);
}

FRAME static int compare_rows(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

FRAME static void sort_rows(struct request *request)
{
    qsort(request->values, ROWS, sizeof(double), compare_rows);
    KEEP();
}

FRAME static void score_rows(const struct request *request)
{
    double score = 0;
    for (int i = 0; i < ROWS; i++)
        score += pow(request->values[i], 0.3) * log(1 + request->values[i]);
    result = score;
}

FRAME static void run_query(struct request *request)
{
    sort_rows(request);
    score_rows(request);
    KEEP();
}

FRAME static unsigned checksum(const char *text, size_t size)
{
    unsigned sum = ~0U;
    for (size_t i = 0; i < size; i++) {
        sum ^= (unsigned char)text[i];
        for (int bit = 0; bit < 8; bit++)
            sum = sum >> 1 ^ (sum & 1 ? 0xedb88320 : 0);
    }
    return ~sum;
}

FRAME static void send_reply(const struct request *request)
{
    result = checksum(request->text, sizeof request->text);
    for (int i = 0; i < 300; i++)
        result = (double)write(request->log, request->text, 64);
}

FRAME static void handle_request(struct request *request, unsigned *seed)
{
    receive_request(request, seed);
    parse_rows(request);
    run_query(request);
    send_reply(request);
    KEEP();
}

FRAME static void *serve(void *unused)
{
    struct request request = {.log = open("/dev/null", O_WRONLY)};
    pthread_setname_np(pthread_self(), "worker");
    for (unsigned seed = 1;; usleep(1500))
        handle_request(&request, &seed);
    return unused;
}

FRAME static void rebuild_index(void)
{
    burn(0.25);
}

FRAME static void compact(void)
{
    rebuild_index();
    KEEP();
}

int main(void)
{
    pthread_t thread;
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&thread, NULL, serve, NULL);
    for (int round = 1;; round++) {
        sleep(4);
        compact();
        printf("compaction %d done\n", round);
        fflush(stdout);
    }
}
