/* C++'s symbols as a person would say them. */
#pragma once

#include "formats/support/pool.h"

/* "std::thread::join", with no parameters and no template arguments. Also takes a name from debug
 * information. Returns the name itself if there is nothing to change. */
const char *demangle(const char *name, struct pool *pool);
