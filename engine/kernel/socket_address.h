/* An address as a program spells it. */
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

struct text;

struct socket_address {
    socklen_t size; /* 0 if there is none */
    union {
        sa_family_t family;
        struct sockaddr_in in;
        struct sockaddr_in6 in6;
        struct sockaddr_un un;
        /* What lies past `size` is zero, so a path is a string. */
        char bytes[sizeof(struct sockaddr_storage) + 1];
    };
};

/* These copy one from the guest and to it, or fail the call being served. `size_at` is the address
 * of a socklen_t, which gives the room and gets the true size. */
void socket_address_get(struct socket_address *address, long start, long size);
void socket_address_put(const struct socket_address *address, long start, long size_at);

/* "10.0.0.2:80", "[::1]:80", a path, or "@name" for an abstract name. */
void socket_address_append(const struct socket_address *address, struct text *out);
