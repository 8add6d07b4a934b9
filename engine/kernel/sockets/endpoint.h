/* IP addresses, and the nodes that have them.
 *
 * Nodes are numbered from 1, "test" first and then in the order of their starting. Node N is
 * 10.0.0.N and fd00::N, and has a loopback of its own. */
#pragma once

#include "engine/include/backtick.h"

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

struct socket_address;
struct text;

struct endpoint {
    struct in6_addr host; /* an IPv4 address is mapped: ::ffff:10.0.0.1 */
    uint16_t port;
};

/* These three give port 0. */
struct endpoint endpoint_any(bool is_v4);
struct endpoint endpoint_loopback(bool is_v4);
struct endpoint endpoint_of_node(const bt_node *node, bool is_v4);

bool endpoint_is_v4(const struct endpoint *endpoint);
bool endpoint_is_any(const struct endpoint *endpoint);
bool endpoint_is_loopback(const struct endpoint *endpoint);
bool endpoint_has_same_host(const struct endpoint *one, const struct endpoint *other);

/* The node that it means to `asker`, or NULL. */
bt_node *endpoint_node(const struct endpoint *endpoint, bt_node *asker);

/* The address must be of this family. Returns 0 or a negative errno. */
long endpoint_parse(struct endpoint *endpoint, int family, const struct socket_address *address);
void endpoint_spell(const struct endpoint *endpoint, int family, struct socket_address *address);
void endpoint_append(const struct endpoint *endpoint, struct text *out);
