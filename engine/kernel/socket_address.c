#include "engine/kernel/socket_address.h"

#include "engine/base/text.h"
#include "engine/kernel/call.h"
#include "engine/kernel/user.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>

void socket_address_get(struct socket_address *address, long start, long size)
{
    if ((unsigned)size > sizeof(struct sockaddr_storage)) {
        call_fail(-EINVAL);
    }
    memset(address, 0, sizeof *address);
    address->size = (socklen_t)size;
    if (address->size > 0) {
        memcpy(address->bytes, user_readable(start, address->size), address->size);
    }
}

void socket_address_put(const struct socket_address *address, long start, long size_at)
{
    int *room = USER_OUT(int, size_at);
    if (*room < 0) {
        call_fail(-EINVAL);
    }
    const size_t size = MIN((size_t)*room, address->size);
    if (size > 0) {
        memcpy(user_writable(start, size), address->bytes, size);
    }
    *room = (int)address->size;
}

static void append_unix_name(const struct socket_address *address, struct text *out)
{
    const char *name = address->bytes + sizeof(sa_family_t);
    const size_t size = *name == '\0' ? address->size - sizeof(sa_family_t) : strlen(name);
    for (size_t at = 0; at < size; at++) {
        text_format(out, "%c",
                    name[at] == '\0'                     ? '@'
                    : name[at] >= ' ' && name[at] <= '~' ? name[at]
                                                         : '?');
    }
    text_append(out, size == 0 ? "unnamed" : "");
}

void socket_address_append(const struct socket_address *address, struct text *out)
{
    char host[INET6_ADDRSTRLEN];
    if (address->size < sizeof address->family) {
        text_append(out, "no address");
    } else if (address->family == AF_INET) {
        text_format(out, "%s:%u", inet_ntop(AF_INET, &address->in.sin_addr, host, sizeof host),
                    ntohs(address->in.sin_port));
    } else if (address->family == AF_INET6) {
        text_format(out, "[%s]:%u", inet_ntop(AF_INET6, &address->in6.sin6_addr, host, sizeof host),
                    ntohs(address->in6.sin6_port));
    } else if (address->family == AF_UNIX) {
        append_unix_name(address, out);
    } else {
        text_format(out, "family %u", address->family);
    }
}
