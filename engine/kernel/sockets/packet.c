#include "engine/kernel/sockets/packet.h"

#include "engine/base/memory.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/sockets/socket.h"
#include "engine/kernel/user.h"

#include <poll.h>
#include <string.h>
#include <sys/param.h>

/* What Linux charges for a packet of one byte, so that as few small ones fit. */
enum {
    OVERHEAD = 768
};

struct packet *packet_new(struct transfer *transfer, size_t size)
{
    struct packet *packet = memory_resize(NULL, 0, sizeof *packet + size);
    *packet = (struct packet){.size = size};
    transfer_get(transfer, packet->bytes, size);
    return packet;
}

struct packet *packet_copy(const struct packet *packet)
{
    const size_t size = sizeof *packet + packet->size;
    return memcpy(memory_resize(NULL, 0, size), packet, size);
}

/* A file that it carries may be a socket with more such packets, to any depth, so they are dealt
 * with in a loop and not by recursion. */
void packet_free(struct packet *packet)
{
    static ARRAY(struct open_file *) files;
    static bool is_releasing;
    if (packet->files.items != NULL) {
        array_append(&files, &packet->files);
        array_free(&packet->files);
    }
    memory_resize(packet, sizeof *packet + packet->size, 0);
    if (files.count > 0 && !is_releasing) {
        is_releasing = true;
        while (files.count > 0) {
            open_file_release(files.items[--files.count]);
        }
        is_releasing = false;
    }
}

size_t packet_cost(const struct packet *packet)
{
    return packet->size + OVERHEAD;
}

struct packet *packet_first(const struct socket *socket)
{
    struct list_link *first = socket->packets.first;
    return first == NULL ? NULL : CONTAINER_OF(first, struct packet, link);
}

void packet_enqueue(struct socket *socket, struct packet *packet)
{
    list_append(&socket->packets, &packet->link);
    open_file_notify(&socket->open, SOCKET_READABLE);
}

long packet_await(struct socket *socket, const struct envelope *envelope)
{
    for (;;) {
        if (socket->error != 0 || socket->packets.count > 0) {
            return socket->error != 0 ? socket_take_error(socket) : 1;
        }
        /* Linux tells a datagram socket that it is shut only in place of a wait. */
        if ((socket->shut & DIRECTION_IN) != 0 &&
            (socket->type == SOCK_SEQPACKET || envelope->deadline >= 0)) {
            return 0;
        }
        const long result = open_file_await(&socket->open, POLLIN, envelope->deadline);
        if (result < 0) {
            return result;
        }
    }
}

long packet_read(const struct packet *packet, struct envelope *envelope)
{
    const size_t size = MIN(packet->size, envelope->transfer->size);
    transfer_put(envelope->transfer, packet->bytes, size);
    envelope->result_flags |= size < packet->size ? MSG_TRUNC : 0;
    return (long)((envelope->flags & MSG_TRUNC) != 0 ? packet->size : size);
}
