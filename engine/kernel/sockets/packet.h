/* What one send has put in the queue of a UDP or Unix socket. */
#pragma once

#include "engine/base/array.h"
#include "engine/base/list.h"
#include "engine/kernel/sockets/endpoint.h"

#include <stddef.h>
#include <sys/types.h>

struct transfer;

struct envelope;
struct open_file;
struct socket;

struct packet {
    struct list_link link;
    /* UDP. */
    struct endpoint from, to;
    uint64_t lineage; /* of the message that brought it, or 0 */
    /* Unix. The sender is charged for it until it has been read. */
    struct socket *sender;
    pid_t process;
    ARRAY(struct open_file *) files; /* held */
    size_t size, taken;
    char bytes[];
};

/* Of the transfer's next bytes. */
struct packet *packet_new(struct transfer *transfer, size_t size);
/* It must carry no files. */
struct packet *packet_copy(const struct packet *packet);
/* It must be in no queue. Closes the files that it carries. */
void packet_free(struct packet *packet);

/* How much of a buffer it uses. */
size_t packet_cost(const struct packet *packet);

/* NULL if there is none. */
struct packet *packet_first(const struct socket *socket);
void packet_enqueue(struct socket *socket, struct packet *packet);

/* For sockets that keep boundaries: waits until there is one, and returns 1. Otherwise returns the
 * result of the call. */
long packet_await(struct socket *socket, const struct envelope *envelope);
/* Copies as much as fits, and returns the result of the call. */
long packet_read(const struct packet *packet, struct envelope *envelope);
