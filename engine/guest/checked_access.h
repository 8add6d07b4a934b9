/* The checks of an access that only the guest can make. */
#pragma once

#include "engine/guest/sanitizer_runtime.h"
#include "engine/protocol/gate.h"

enum {
    BELOW_STACK_BYTES = 256 << 10
};

/* Whether the address may be in a frame that has returned. `stack` is the program's own pointer. */
static inline bool is_below_stack(const void *stack, const volatile void *address)
{
    return (uintptr_t)stack - 1 - (uintptr_t)address < BELOW_STACK_BYTES;
}

/* As gate_access, with that check. */
static inline void report_access(bt_site site, enum operation_kind kind,
                                 const volatile void *address, size_t size, const void *stack)
{
    if (is_below_stack(stack, address)) {
        gate_access_below_stack(site, kind, address, size);
    } else {
        gate_access(site, kind, address, size);
    }
}

/* The stack pointer of the current function's caller. */
#define STACK_OF_CALLER __builtin_dwarf_cfa()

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
