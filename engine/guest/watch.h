/* What the engine wants to hear of this process's memory. */
#pragma once

#include "engine/protocol/gate.h"

extern struct memory_watch memory_watch __attribute__((visibility("hidden")));
