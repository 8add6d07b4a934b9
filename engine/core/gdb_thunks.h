/* gdb's `step` passes over a call that leads to code with no symbol, and so over the function that
 * a thunk jumps to. It does go through what has the name that compilers give their own thunks. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The range must hold only code that ends in a jump, and calls nothing. */
void gdb_thunks_add(uintptr_t start, size_t size);

size_t gdb_thunks_count(void);

/* A descriptor of a new file of symbols that gives the name to one range, or a negative errno. */
long gdb_thunks_describe(size_t index);
