/* The names of Unix sockets: paths on a node's disk, and its abstract names. */
#pragma once

#include <stdbool.h>

struct socket;
struct socket_address;

long unix_names_bind(struct socket *socket, const struct socket_address *address);
/* For a socket that is being closed. */
void unix_names_release(struct socket *socket);

/* The open socket of that name, which must be of the asker's type. 0 or a negative errno. */
long unix_names_find(const struct socket *asker, const struct socket_address *address,
                     struct socket **found);

void unix_names_get(const struct socket *socket, bool is_of_peer, struct socket_address *address);
