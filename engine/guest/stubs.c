#include "engine/guest/stubs.h"

#define HIDDEN_STUB(name) STUB(name, ".hidden " #name "\n", 8)

__asm__(STUBS_BEGIN GATE_CALLS(HIDDEN_STUB));
