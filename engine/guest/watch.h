/* What the engine wants to hear of this process's memory. */
#pragma once

#include "engine/protocol/gate.h"

extern struct memory_watch memory_watch __attribute__((visibility("hidden")));

#define CALLER_IS_INSTRUMENTED                                                                     \
    __builtin_expect(memory_watch_has_code(&memory_watch, (uintptr_t)__builtin_return_address(0)), \
                     0)

/* In a function that stands in for libc's, before it writes this object of its caller's. */
#define REPORT_WRITE(object)                                                                       \
    (CALLER_IS_INSTRUMENTED                                                                        \
         ? (void)gate_libc_access(SITE_OF_CALLER, OPERATION_WRITE, (const void *)(object),         \
                                  sizeof *(object), ACCESS_TO_COME, false)                         \
         : (void)0)
