/* How much a read of a TCP stream returns. */
#pragma once

#include <stddef.h>

struct side;

/* A decision, whose plain answer is `most`. To return less is to say that the rest was still on its
 * way, so the answer is never below `least`, nor below what the program knows to have arrived. */
size_t short_read_decide(struct side *side, size_t least, size_t most);
