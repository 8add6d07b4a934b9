/* Turns faults into verdicts, apart from those that the sandbox arranged itself. */
#pragma once

/* Installs the handlers, their stack and an empty mask. It may be called again to repair them. */
void signals_start(void);
