#include "engine/kernel/sockets/ports.h"

#include "engine/base/array.h"
#include "engine/base/hash.h"
#include "engine/base/list.h"
#include "engine/base/map.h"
#include "engine/base/memory.h"
#include "engine/base/text.h"
#include "engine/core/clock.h"
#include "engine/core/decide.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/core/scratch.h"
#include "engine/kernel/socket_address.h"
#include "engine/kernel/sockets/socket.h"
#include "engine/kernel/sockets/socket_options.h"
#include "engine/models/network/host.h"

#include <errno.h>

/* As on Linux. */
enum {
    EPHEMERAL_FIRST = 32768,
    EPHEMERAL_COUNT = 28232,
    TIME_WAIT_SECONDS = 60
};

/* What decides whether two sockets may share a port. */
struct claim {
    struct endpoint local;
    bool is_v6_only, reuses_address, reuses_port;
    bt_time until; /* for one that a closed connection has left */
};

struct port {
    uint64_t key;
    /* Sockets, by `port_link`. A busy listener's connections are apart, where no search goes. */
    struct list receivers, others;
    ARRAY(struct claim) lingering;
};

static struct map ports;

/* A node that has lost power knows none of the ports that it had. */
static uint64_t key_of(bt_node *node, const struct protocol *protocol, uint16_t number)
{
    return hash_at(node->key + host_of(node)->power_losses,
                   (uint64_t)protocol->number << 16 | number);
}

static struct claim claim_of(const struct socket *socket)
{
    const int *settings = socket->settings.of;
    return (struct claim){socket->local, settings[SETTING_IS_V6_ONLY] != 0,
                          settings[SETTING_REUSES_ADDRESS] != 0,
                          .reuses_port = settings[SETTING_REUSES_PORT] != 0};
}

static bool covers(const struct claim *claim, const struct endpoint *endpoint)
{
    if (!endpoint_is_any(&claim->local)) {
        return endpoint_has_same_host(&claim->local, endpoint);
    }
    return endpoint_is_v4(&claim->local) ? endpoint_is_v4(endpoint)
                                         : !endpoint_is_v4(endpoint) || !claim->is_v6_only;
}

static bool clash(const struct claim *one, const struct claim *other, bool other_listens)
{
    return (covers(one, &other->local) || covers(other, &one->local)) &&
           !(one->reuses_address && other->reuses_address && !other_listens) &&
           !(one->reuses_port && other->reuses_port);
}

static bool clashes_with_any(const struct socket *socket, const struct claim *claim,
                             const struct list *sockets)
{
    LIST_EACH (link, sockets) {
        const struct socket *other = CONTAINER_OF(link, struct socket, port_link);
        const struct claim others = claim_of(other);
        if (other != socket && clash(claim, &others, other->state == SOCKET_LISTENING)) {
            return true;
        }
    }
    return false;
}

static bool is_clear(const struct socket *socket, const struct endpoint *local)
{
    const struct port *port =
        map_get(&ports, key_of(socket->node, socket->protocol, local->port)).pointer;
    if (port == NULL) {
        return true;
    }
    struct claim claim = claim_of(socket);
    claim.local = *local;
    ARRAY_EACH (left, &port->lingering) {
        if (left->until > run.now && clash(&claim, left, false)) {
            return false;
        }
    }
    return !clashes_with_any(socket, &claim, &port->receivers) &&
           !clashes_with_any(socket, &claim, &port->others);
}

bool ports_is_clear(const struct socket *socket)
{
    return is_clear(socket, &socket->local);
}

static struct list *list_of(const struct socket *socket)
{
    return socket->is_receiver ? &socket->port->receivers : &socket->port->others;
}

static void take(struct socket *socket, uint16_t number)
{
    const uint64_t key = key_of(socket->node, socket->protocol, number);
    socket->port = map_get(&ports, key).pointer;
    if (socket->port == NULL) {
        socket->port = MEMORY_NEW(struct port, .key = key);
        map_put(&ports, key, MAP_POINTER(socket->port));
    }
    socket->local.port = number;
    socket->is_receiver = socket->type == SOCK_DGRAM;
    list_append(list_of(socket), &socket->port_link);
}

/* As on Linux, bind takes odd ports while there are any, and connect even ones. So a server's port,
 * which pins may name, does not depend on how many clients came before it. */
static bool take_ephemeral(struct socket *socket, bool is_odd)
{
    static struct map counts;
    const uint64_t key = socket->node->key + is_odd;
    uint64_t count = map_get(&counts, key).number;
    for (unsigned tries = 0; tries < EPHEMERAL_COUNT && socket->port == NULL; tries++) {
        const uint64_t step = 2 * (count++ % EPHEMERAL_COUNT);
        const uint64_t place = step % EPHEMERAL_COUNT + (is_odd != (step >= EPHEMERAL_COUNT));
        const uint16_t number = (uint16_t)(EPHEMERAL_FIRST + place);
        if (map_get(&ports, key_of(socket->node, socket->protocol, number)).pointer == NULL) {
            take(socket, number);
            map_put(&counts, key, MAP_NUMBER(count));
        }
    }
    return socket->port != NULL;
}

bool ports_bind_any(struct socket *socket)
{
    return socket->port != NULL || take_ephemeral(socket, false);
}

void ports_share(struct socket *socket, const struct socket *listener)
{
    socket->chose_port = listener->chose_port;
    take(socket, listener->local.port);
}

long ports_bind(struct socket *socket, const struct socket_address *address)
{
    struct endpoint local;
    const long result = endpoint_parse(&local, socket->family, address);
    if (result < 0) {
        return result;
    }
    if (endpoint_node(&local, socket->node) != socket->node) {
        return -EADDRNOTAVAIL;
    }
    if (socket->port != NULL || socket->state != SOCKET_IDLE ||
        (endpoint_is_v4(&local) && socket->settings.of[SETTING_IS_V6_ONLY] != 0)) {
        return -EINVAL;
    }
    if (local.port == 0 ? !take_ephemeral(socket, true) : !is_clear(socket, &local)) {
        return -EADDRINUSE;
    }
    if (local.port != 0) {
        take(socket, local.port);
    }
    socket->local.host = local.host;
    socket->chose_host = !endpoint_is_any(&local);
    socket->chose_port = local.port != 0;
    ports_set_label(socket);
    return 0;
}

void ports_set_receiver(struct socket *socket, bool is_receiver)
{
    list_remove(list_of(socket), &socket->port_link);
    socket->is_receiver = is_receiver;
    list_append(list_of(socket), &socket->port_link);
}

static void linger(struct port *port, struct claim claim)
{
    claim.until = clock_after(BT_SECONDS(TIME_WAIT_SECONDS));
    ARRAY_EACH (left, &port->lingering) {
        if (endpoint_has_same_host(&left->local, &claim.local) &&
            left->reuses_address == claim.reuses_address &&
            left->reuses_port == claim.reuses_port) {
            *left = claim;
            return;
        }
    }
    array_push(&port->lingering, claim);
}

void ports_release(struct socket *socket, bool lingers)
{
    struct port *port = socket->port;
    if (port == NULL) {
        return;
    }
    list_remove(list_of(socket), &socket->port_link);
    socket->port = NULL;
    if (lingers) {
        linger(port, claim_of(socket));
    }
    if (port->receivers.count + port->others.count + port->lingering.count == 0) {
        map_remove(&ports, port->key);
        memory_resize(port, sizeof *port, 0);
    }
}

/* 0 if it is not for this socket. The one whose addresses say most has the best claim. */
static unsigned fit_of(const struct socket *socket, const struct endpoint *from,
                       const struct endpoint *to)
{
    const struct claim claim = claim_of(socket);
    const bool has_peer = socket->state == SOCKET_CONNECTED;
    if (!covers(&claim, to) || (has_peer && (!endpoint_has_same_host(&socket->remote, from) ||
                                             socket->remote.port != from->port))) {
        return 0;
    }
    return 1U + (socket->family == AF_INET) + 2U * !endpoint_is_any(&socket->local) + 4U * has_peer;
}

bool ports_has_receiver(bt_node *node, const struct protocol *protocol, uint16_t number)
{
    const struct port *port = map_get(&ports, key_of(node, protocol, number)).pointer;
    return port != NULL && port->receivers.first != NULL;
}

struct socket *ports_find(bt_node *node, const struct protocol *protocol,
                          const struct endpoint *from, const struct endpoint *to)
{
    const struct port *port = map_get(&ports, key_of(node, protocol, to->port)).pointer;
    struct socket *best = NULL;
    unsigned best_fit = 1;
    uint64_t equals = 0;
    for (struct list_link *link = port == NULL ? NULL : port->receivers.first; link != NULL;
         link = link->next) {
        struct socket *socket = CONTAINER_OF(link, struct socket, port_link);
        const unsigned fit = fit_of(socket, from, to);
        if (fit < best_fit) {
            continue;
        }
        equals = fit == best_fit ? equals + 1 : 1;
        best_fit = fit;
        /* Linux shares out by a keyed hash of the sender, and otherwise favours the latest. */
        const uint64_t flow = hash_bytes(&from->host, sizeof from->host, from->port);
        if (equals == 1 || socket->settings.of[SETTING_REUSES_PORT] == 0 ||
            hash_below(hash_at(decide_stream_seed(flow), equals), equals) == 0) {
            best = socket;
        }
    }
    return best;
}

long ports_route(const struct socket *socket, int family, const struct socket_address *address,
                 struct path_taken *path)
{
    const long result = endpoint_parse(&path->to, family, address);
    if (result < 0) {
        return result;
    }
    const bool is_v4 = endpoint_is_v4(&path->to);
    struct claim claim = claim_of(socket);
    const bool has_host = !endpoint_is_any(&socket->local);
    claim.local = has_host ? endpoint_any(endpoint_is_v4(&socket->local)) : claim.local;
    claim.is_v6_only |= has_host;
    if (endpoint_is_any(&path->to)) {
        path->to.host = has_host && is_v4 ? socket->local.host : endpoint_loopback(is_v4).host;
    }
    path->node = endpoint_node(&path->to, socket->node);
    if (path->node == NULL || !covers(&claim, &path->to)) {
        return -ENETUNREACH;
    }
    path->from = has_host                          ? socket->local
                 : endpoint_is_loopback(&path->to) ? endpoint_loopback(is_v4)
                                                   : endpoint_of_node(socket->node, is_v4);
    return endpoint_is_loopback(&path->from) && path->node != socket->node ? -EINVAL : 0;
}

void ports_get_name(const struct socket *socket, bool is_of_peer, struct socket_address *address)
{
    endpoint_spell(is_of_peer ? &socket->remote : &socket->local, socket->family, address);
}

void ports_set_label(struct socket *socket)
{
    struct text *label = scratch_text();
    endpoint_append(&socket->local, label);
    if (socket->state == SOCKET_CONNECTING || socket->state == SOCKET_CONNECTED) {
        text_append(label, " to ");
        endpoint_append(&socket->remote, label);
    }
    socket_set_label(socket, label->bytes);
}
