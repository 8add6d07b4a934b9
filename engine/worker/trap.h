/* Catches the system calls that a run makes while the gate is closed, and hands them to the kernel
 * layer. bt_allow opens the gate for one statement. */
#pragma once

void trap_start(void);
/* Opens the gate, and clears up after any bt_allow. */
void trap_end_run(void);
