#pragma once

extern int till_total;
/* Not safe in two tasks at once, but only race points can show it. */
void till_add(void);
