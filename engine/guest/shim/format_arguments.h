/* The bytes that printf and scanf touch through their arguments. Each stops at a conversion that it
 * does not know, or that names its argument by number. Neither uses up `arguments`. */
#pragma once

#include "engine/guest/shim/stand_in.h"

#include <stdarg.h>

void format_arguments_print(struct caller *caller, const char *format, va_list arguments);

/* After a call that has assigned this many. */
void format_arguments_scan(struct caller *caller, const char *format, va_list arguments,
                           int assigned);
