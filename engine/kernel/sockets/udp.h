/* UDP. On one node a datagram arrives at once. Between nodes it meets all of a link's faults. */
#pragma once

#include "engine/kernel/sockets/socket.h"

extern const struct protocol udp_protocol;
