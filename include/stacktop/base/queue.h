/* Passes batches of bytes from one thread to another, in order and without copying. Sending never
 * waits: the sender looks at the backlog and decides what to leave out. */
#ifndef STACKTOP_BASE_QUEUE_H
#define STACKTOP_BASE_QUEUE_H

#include "stacktop/base/buffer.h"

#include <stdbool.h>

struct queue;

struct queue *queue_create(void);
void queue_destroy(struct queue *queue);

/* Takes the batch and leaves an empty buffer in its place. With `wake`, the receiver hears of it.
 */
void queue_send(struct queue *queue, struct buffer *batch, bool wake);
/* Bytes sent and not yet received. */
size_t queue_backlog(struct queue *queue);
/* Waits until the backlog is at most `size`. False if the queue is closed. */
bool queue_await_room(struct queue *queue, size_t size);
/* From either side. What was sent can still be received. */
void queue_close(struct queue *queue);

/* Readable after a wake, until queue_receive() finds nothing. */
int queue_fd(const struct queue *queue);
/* Exchanges a used buffer for the next batch; false if there is none. With `wait`, only once the
 * queue is closed. */
bool queue_receive(struct queue *queue, struct buffer *batch, bool wait);

#endif
