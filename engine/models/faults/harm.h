/* What a fault does once it has been picked or injected, and how it is undone. */
#pragma once

#include "engine/models/network/host.h"

/* Of a pause, a skew or a link's slowness: far from where a sum would overflow, and from 1970. */
#define FAULT_SIZE_MAX BT_SECONDS(INT64_C(365) * 24 * 60 * 60)

struct actor;

/* Keeps an actor that is ready from running for that long. */
void harm_stall_actor(struct actor *actor, bt_time duration);
/* Replaces the partition with one that cuts off `first`, and decides who joins it. */
void harm_partition(struct host *first, enum isolation isolation, bt_site site);
/* Puts the host's wall clock that far ahead of where the test has set it. */
void harm_skew(struct host *host, bt_time offset);

/* Whether harm_heal_all has anything to do. */
bool harm_is_left(void);
void harm_heal_all(void);
