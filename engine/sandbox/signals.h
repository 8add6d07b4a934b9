/* Turns faults into verdicts, apart from those that the sandbox arranged itself. */
#pragma once

void signals_start(void);
/* Ends the run as a crash by this signal. */
_Noreturn void signals_crash(int number);
