/* What passes between Unix sockets. A send puts packets straight into the receiver's queue, and a
 * read returns all that is there, so nothing here is a decision. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct envelope;
struct socket;

/* For a protocol's table. */
long unix_send_bytes(struct socket *socket, struct envelope *envelope);
long unix_receive_bytes(struct socket *socket, struct envelope *envelope);
long unix_send_packet(struct socket *socket, struct envelope *envelope);
long unix_receive_packet(struct socket *socket, struct envelope *envelope);
unsigned unix_poll(struct socket *socket);
size_t unix_count_queued(struct socket *socket, bool is_outgoing);

/* A datagram socket that has a peer hears from no other. */
bool unix_may_send(const struct socket *sender, const struct socket *receiver);
/* Of a datagram socket. Accepts NULL. */
void unix_set_peer(struct socket *socket, struct socket *peer);

void unix_discard_packets(struct socket *socket);

/* Has a socket told that it is writable once the other's queue, which is full, may not be. */
void unix_join_crowd(struct socket *socket, struct socket *other);
void unix_release_crowd(struct socket *socket);
