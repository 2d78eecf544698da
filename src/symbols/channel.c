#include "channel.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

union rights {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
};

static bool transfer(const struct channel *channel, bool sending, void *bytes, size_t size,
                     union rights *rights)
{
    for (struct iovec rest = {bytes, size}; rest.iov_len;) {
        if (channel->may_go_on && !channel->may_go_on(channel->context))
            return false;
        struct msghdr message = {.msg_iov = &rest,
                                 .msg_iovlen = 1,
                                 .msg_control = rights,
                                 .msg_controllen = rights ? sizeof *rights : 0};
        ssize_t moved = sending ? sendmsg(channel->socket, &message, MSG_NOSIGNAL)
                                : recvmsg(channel->socket, &message, MSG_CMSG_CLOEXEC);
        if (moved < 0 && (errno == EINTR || errno == EAGAIN))
            continue;
        if (moved <= 0)
            return false;
        rest = (struct iovec){(char *)rest.iov_base + moved, rest.iov_len - (size_t)moved};
        rights = NULL;
    }
    return true;
}

bool channel_send(const struct channel *channel, enum message_type type, const void *bytes,
                  size_t size, int fd)
{
    uint32_t header[2] = {type, (uint32_t)size};
    union rights rights = {.space = {0}};
    rights.header.cmsg_len = CMSG_LEN(sizeof fd);
    rights.header.cmsg_level = SOL_SOCKET;
    rights.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&rights.header), &fd, sizeof fd);
    if (size > MAX_MESSAGE)
        return false;
    AUTO_BUFFER struct buffer whole = {0}; /* in one piece, it wakes the other side only once */
    buffer_add(&whole, header, sizeof header);
    buffer_add(&whole, bytes, size);
    return transfer(channel, true, whole.bytes, whole.size, fd >= 0 ? &rights : NULL);
}

bool channel_receive(const struct channel *channel, enum message_type *type, struct buffer *body,
                     int *fd)
{
    uint32_t header[2];
    union rights rights = {.space = {0}};
    if (!transfer(channel, false, header, sizeof header, fd ? &rights : NULL) ||
        header[1] > MAX_MESSAGE)
        return false;
    if (fd && rights.header.cmsg_type == SCM_RIGHTS && rights.header.cmsg_len > CMSG_LEN(0))
        memcpy(fd, CMSG_DATA(&rights.header), sizeof *fd);
    *type = header[0];
    body->size = 0;
    return transfer(channel, false, buffer_extend(body, header[1]), header[1], NULL);
}

void message_add_text(struct buffer *message, const char *text)
{
    buffer_add_text(message, text ? text : "");
    buffer_add_uint(message, 0, 1);
}

void message_start_answer(struct buffer *message, const char *problem, const char *remedy,
                          bool lacks_debug_file)
{
    message_add_text(message, problem);
    message_add_text(message, remedy);
    buffer_add_uint(message, lacks_debug_file, 1);
}
