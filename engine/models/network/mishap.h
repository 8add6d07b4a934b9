/* The injections (core/injection.h) at a message's own point. */
#pragma once

#include "engine/models/network/message.h"

/* A zeroed one changes nothing. */
struct mishap {
    bool drops, duplicates, delays, leaves_order;
    bt_time delay;
};

/* For the message that the route has just counted. One that is in a stream can only be delayed. */
struct mishap mishap_decide(const struct route *route, bool is_in_stream);
