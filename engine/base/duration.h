/* A length of virtual time, as people type it and as a decision's option holds it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct text;

/* "4.210 ms", with more digits only if it takes them to be exact. It must not be negative. */
void duration_spell(int64_t duration_ns, struct text *out);
/* A number, perhaps with a fraction, and then ns, us, ms or s, perhaps after a space. Fails for
 * anything else, for a fraction of a nanosecond, and for what does not fit. */
bool duration_parse(const char *text, int64_t *duration_ns);
