#include "engine/kernel/sockets/endpoint.h"

#include "engine/base/text.h"
#include "engine/core/node.h"
#include "engine/kernel/socket_address.h"
#include "engine/models/network/host.h"

#include <errno.h>
#include <string.h>

#define NETWORK_V4 UINT32_C(0x0a000000)
#define NETWORK_V6 UINT32_C(0xfd000000)

static struct endpoint of_words(uint32_t first, uint32_t third, uint32_t last)
{
    return (struct endpoint){.host.s6_addr32 = {htonl(first), 0, htonl(third), htonl(last)}};
}

static struct endpoint of_v4(uint32_t host)
{
    return of_words(0, UINT16_MAX, host);
}

static uint32_t last_word(const struct endpoint *endpoint)
{
    return ntohl(endpoint->host.s6_addr32[3]);
}

struct endpoint endpoint_any(bool is_v4)
{
    return is_v4 ? of_v4(INADDR_ANY) : of_words(0, 0, 0);
}

struct endpoint endpoint_loopback(bool is_v4)
{
    return is_v4 ? of_v4(INADDR_LOOPBACK) : of_words(0, 0, 1);
}

struct endpoint endpoint_of_node(const bt_node *node, bool is_v4)
{
    const uint32_t number = node == node_of_test ? 1 : (uint32_t)node->host->index + 2;
    return is_v4 ? of_v4(NETWORK_V4 + number) : of_words(NETWORK_V6, 0, number);
}

bool endpoint_is_v4(const struct endpoint *endpoint)
{
    return IN6_IS_ADDR_V4MAPPED(&endpoint->host);
}

bool endpoint_has_same_host(const struct endpoint *one, const struct endpoint *other)
{
    return memcmp(&one->host, &other->host, sizeof one->host) == 0;
}

bool endpoint_is_any(const struct endpoint *endpoint)
{
    const struct endpoint any = endpoint_any(endpoint_is_v4(endpoint));
    return endpoint_has_same_host(endpoint, &any);
}

bool endpoint_is_loopback(const struct endpoint *endpoint)
{
    return endpoint_is_v4(endpoint) ? last_word(endpoint) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
                                    : IN6_IS_ADDR_LOOPBACK(&endpoint->host);
}

bt_node *endpoint_node(const struct endpoint *endpoint, bt_node *asker)
{
    if (endpoint_is_loopback(endpoint) || endpoint_is_any(endpoint)) {
        return asker;
    }
    const bool is_v4 = endpoint_is_v4(endpoint);
    const uint32_t number = last_word(endpoint) - (is_v4 ? NETWORK_V4 : 0);
    if (number == 0 || number > hosts.count + 1) {
        return NULL;
    }
    bt_node *node = number == 1 ? node_of_test : hosts.items[number - 2]->node;
    const struct endpoint its = endpoint_of_node(node, is_v4);
    return endpoint_has_same_host(endpoint, &its) ? node : NULL;
}

long endpoint_parse(struct endpoint *endpoint, int family, const struct socket_address *address)
{
    const size_t least =
        family == AF_INET ? sizeof address->in : offsetof(struct sockaddr_in6, sin6_scope_id);
    if (address->size < least || address->family != family) {
        return address->size < least ? -EINVAL : -EAFNOSUPPORT;
    }
    *endpoint = family == AF_INET ? of_v4(ntohl(address->in.sin_addr.s_addr))
                                  : (struct endpoint){.host = address->in6.sin6_addr};
    endpoint->port = ntohs(family == AF_INET ? address->in.sin_port : address->in6.sin6_port);
    return 0;
}

void endpoint_spell(const struct endpoint *endpoint, int family, struct socket_address *address)
{
    if (family == AF_INET) {
        address->size = sizeof address->in;
        address->in = (struct sockaddr_in){AF_INET, htons(endpoint->port),
                                           .sin_addr = {endpoint->host.s6_addr32[3]}};
    } else {
        address->size = sizeof address->in6;
        address->in6 =
            (struct sockaddr_in6){AF_INET6, htons(endpoint->port), .sin6_addr = endpoint->host};
    }
}

void endpoint_append(const struct endpoint *endpoint, struct text *out)
{
    struct socket_address address;
    endpoint_spell(endpoint, endpoint_is_v4(endpoint) ? AF_INET : AF_INET6, &address);
    socket_address_append(&address, out);
}
