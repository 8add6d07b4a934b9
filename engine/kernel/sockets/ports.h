/* Which TCP and UDP sockets have which addresses, on each node. */
#pragma once

#include "engine/include/backtick.h"
#include "engine/kernel/sockets/endpoint.h"

#include <stdbool.h>

struct endpoint;
struct protocol;
struct socket;
struct socket_address;

/* For a protocol's table. */
long ports_bind(struct socket *socket, const struct socket_address *address);
void ports_get_name(const struct socket *socket, bool is_of_peer, struct socket_address *address);

/* Unless it has a port, gives it a free one. Returns false if there is none. */
bool ports_bind_any(struct socket *socket);
/* A new connection shares its listener's. */
void ports_share(struct socket *socket, const struct socket *listener);

/* Whether it may listen, given who else has its port. */
bool ports_is_clear(const struct socket *socket);
void ports_set_receiver(struct socket *socket, bool is_receiver);

/* Accepts a socket that has none. With `lingers`, the address stays in use for TCP's TIME_WAIT. */
void ports_release(struct socket *socket, bool lingers);

/* Who on this node takes what is sent between these, or NULL. */
struct socket *ports_find(bt_node *node, const struct protocol *protocol,
                          const struct endpoint *from, const struct endpoint *to);

/* Whether anything on the node listens on the port, at any address. */
bool ports_has_receiver(bt_node *node, const struct protocol *protocol, uint16_t number);

struct path_taken {
    struct endpoint from, to;
    bt_node *node; /* that `to` is on */
};

/* How a socket would reach an address of this family. Returns 0 or a negative errno. */
long ports_route(const struct socket *socket, int family, const struct socket_address *address,
                 struct path_taken *path);

/* Names it for people by its addresses. */
void ports_set_label(struct socket *socket);
