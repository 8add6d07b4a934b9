#include "engine/gate/table.h"

#include "engine/protocol/gate.h"

#include <string.h>

#define ENTRY(name) (void (*)(void)) name,

void table_start(void)
{
    static void (*const functions[])(void) = {GATE_CALLS(ENTRY) GATE_API_CALLS(ENTRY)};
    _Static_assert(sizeof functions <= sizeof GATE->calls, "the gate has room for them");
    memcpy((void *)GATE->calls, (const void *)functions, sizeof functions);
}
