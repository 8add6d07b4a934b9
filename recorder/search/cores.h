/* How much of the machine is ours. */
#pragma once

#include <stddef.h>

/* The cores that the process may run on, or fewer if its container has a quota. At least 1. */
size_t cores_available(void);
