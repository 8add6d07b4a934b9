/* Unix sockets: how they connect and part. unix_traffic.h has what passes between them. */
#pragma once

#include <sys/types.h>

struct protocol;
struct socket;

/* NULL if there is no such type. */
const struct protocol *unix_protocol(int type);

/* Connects two, of which the first is the caller's and the second is this process's. */
void unix_pair(struct socket *first, struct socket *second, pid_t second_process);
