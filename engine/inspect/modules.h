/* The modules that the run has loaded so far, in any process. One stays listed after it has gone,
 * so that gdb can go back into it, until another takes its addresses. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct inspection;

/* Call it before any module can go. It costs nothing unless one has come. */
void modules_note(void);
/* Carries out ORDER_MODULES. */
void modules_list(struct inspection *inspection);

/* Whether the module that is really mapped at an address has this identity, or that is 0. */
bool modules_match(uintptr_t address, uint64_t identity);
