#include "stacktop/base/queue.h"

#include "stacktop/base/array.h"

#include <pthread.h>
#include <sys/eventfd.h>

/* Used buffers go back to the sender, so a steady flow stays in memory that is already cached. */
enum { MAX_SPARES = 3 };

struct queue {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    ARRAY(struct buffer) batches;
    ARRAY(struct buffer) spares;
    size_t backlog;
    bool closed, signalled;
    int fd;
};

struct queue *queue_create(void)
{
    struct queue *queue = NEW(struct queue);
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
    queue->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return queue;
}

void queue_destroy(struct queue *queue)
{
    if (!queue)
        return;
    ARRAY_EACH (batch, &queue->batches)
        buffer_deinit(batch);
    ARRAY_EACH (spare, &queue->spares)
        buffer_deinit(spare);
    free(queue->batches.items);
    free(queue->spares.items);
    cleanup_close(&queue->fd);
    free(queue);
}

void queue_send(struct queue *queue, struct buffer *batch, bool wake)
{
    pthread_mutex_lock(&queue->lock);
    if (batch->size) {
        queue->backlog += batch->size;
        ARRAY_PUSH(&queue->batches, *batch);
        *batch =
            queue->spares.count ? queue->spares.items[--queue->spares.count] : (struct buffer){0};
    }
    if (wake && !queue->signalled)
        queue->signalled = eventfd_write(queue->fd, 1) == 0;
    pthread_mutex_unlock(&queue->lock);
    if (wake)
        pthread_cond_broadcast(&queue->changed);
}

size_t queue_backlog(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    size_t backlog = queue->backlog;
    pthread_mutex_unlock(&queue->lock);
    return backlog;
}

bool queue_await_room(struct queue *queue, size_t size)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->backlog > size && !queue->closed)
        pthread_cond_wait(&queue->changed, &queue->lock);
    bool open = !queue->closed;
    pthread_mutex_unlock(&queue->lock);
    return open;
}

void queue_close(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_broadcast(&queue->changed);
}

int queue_fd(const struct queue *queue)
{
    return queue->fd;
}

bool queue_receive(struct queue *queue, struct buffer *batch, bool wait)
{
    pthread_mutex_lock(&queue->lock);
    batch->size = 0;
    if (batch->bytes && queue->spares.count < MAX_SPARES)
        ARRAY_PUSH(&queue->spares, *batch);
    else
        free(batch->bytes);
    *batch = (struct buffer){0};

    while (wait && !queue->batches.count && !queue->closed)
        pthread_cond_wait(&queue->changed, &queue->lock);
    if (queue->batches.count) {
        *batch = queue->batches.items[0];
        memmove(queue->batches.items, queue->batches.items + 1,
                --queue->batches.count * sizeof *batch);
        queue->backlog -= batch->size;
    } else if (queue->signalled) {
        eventfd_t ignored;
        queue->signalled = eventfd_read(queue->fd, &ignored) != 0;
    }
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_broadcast(&queue->changed);
    return batch->size > 0;
}
