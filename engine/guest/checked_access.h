/* ASan's check of an access that its own instrumentation does not cover. */
#pragma once

#include "engine/guest/sanitizer_runtime.h"
#include "engine/protocol/gate.h"

/* ASan never sees an atomic operation, and gcc cannot put its checks beside race points. */
__attribute__((always_inline)) static inline void
check_with_asan(bt_site site, enum operation_kind kind, const volatile void *address, size_t size)
{
    const void *bad = asan_find_poison((const void *)address, size);
    if (bad != NULL) {
        asan_report((const void *)((uintptr_t)site & ~SITE_ADDRESS_TAG), __builtin_frame_address(0),
                    &bad, bad, operation_writes(kind), size, 0);
    }
}
