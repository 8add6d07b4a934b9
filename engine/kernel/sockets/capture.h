/* Puts the packets that pass between nodes into a recording, whole. */
#pragma once

#include "engine/protocol/packet.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct endpoint;
struct route;

struct captured {
    enum packet_kind kind;
    const struct endpoint *from, *to;
    const char *payload;
    size_t size;
    uint32_t sequence, acknowledged;
    bool is_lost;
};

/* For a carrier's `capture`. */
void capture_packet(const struct route *route, struct captured packet);
