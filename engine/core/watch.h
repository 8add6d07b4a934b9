/* The program's state as the debugger shows it. Only a recording looks at it. */
#pragma once

/* Tells what has changed. The scheduler calls it after each tick; call it once more at the end. */
void watch_update(void);
