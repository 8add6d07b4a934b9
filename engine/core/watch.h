/* The program's state as the debugger shows it. Only a recording looks at it. */
#pragma once

/* Emits the watches that have changed. The scheduler calls it after each tick; call it once more at
 * the end. */
void watch_update(void);

/* For a change that is made after a tick, perhaps when the watches have had their turn. */
void watch_catch_up(void);
