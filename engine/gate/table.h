/* Fills in the gate's table of functions. */
#pragma once

void table_start(void);
