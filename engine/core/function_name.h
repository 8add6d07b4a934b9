/* Names for the running guest's functions in a message. */
#pragma once

#include "engine/core/site.h"

#include <stdbool.h>
#include <stdint.h>

/* "make_job", or of C++ "Queue::push", in scratch space. NULL if the code has no symbol. */
const char *function_name_at(uintptr_t code);

/* Whether it is from C++'s own library or its headers, as operator new is. */
bool function_is_standard(uintptr_t code);
/* Whether the site is in such a function, or outside the executable. */
bool function_is_library(bt_site site);
/* Without its scopes, since a colon parts a thread's name from its parent's. "thread" if unknown.
 */
const char *function_name_for_thread(const void *function);
