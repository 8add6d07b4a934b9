/* A trace's packet, with the IP header and the TCP, UDP or ICMP header that it would have had. */
#pragma once

#include "engine/base/text.h"
#include "formats/trace/parts.h"

/* The bytes of an address as its own version of IP has them, and how many they are. */
const char *wire_host(const struct trace_endpoint *endpoint, size_t *size);

void wire_append(const struct trace_packet *packet, struct text *out);
