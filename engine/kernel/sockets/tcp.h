/* TCP as a program sees it. connection.h has what passes between the two ends. */
#pragma once

#include "engine/kernel/sockets/socket.h"

extern const struct protocol tcp_protocol;
