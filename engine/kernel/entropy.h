/* The kernel's randomness: for each node a stream of the seed, which a restart does not rewind. */
#pragma once

#include <stddef.h>

void entropy_fill(void *bytes, size_t size);
