/* Space in which to put together parts of a message. Each result is valid only for the next few
 * calls, since the same few buffers are used in turn. */
#pragma once

#include "engine/base/text.h"

/* An empty one. */
struct text *scratch_text(void);
PRINTF_LIKE(1, 2) const char *scratch_format(const char *format, ...);
/* "4.210 ms" */
const char *scratch_time(int64_t time_ns);
