/* A place in the program: a bt_site, or a code address for calls that have no macro to give one. */
#pragma once

#include "engine/include/backtick.h"

#define SITE_NONE ((bt_site)NULL)
#define SITE_ADDRESS_TAG ((uintptr_t)1 << 63)
/* Where the current function was called from. */
#define SITE_OF_CALLER ((bt_site)(((uintptr_t)__builtin_return_address(0) - 1) | SITE_ADDRESS_TAG))

static inline bool site_is_address(bt_site site)
{
    return ((uintptr_t)site & SITE_ADDRESS_TAG) != 0;
}

extern const char engine_code_start[] __asm__("__start_backtick_code");
extern const char engine_code_end[] __asm__("__stop_backtick_code");

bool site_is_in_engine(uintptr_t address);
/* In the test program's own file, and not in the engine. */
bool site_is_in_program(uintptr_t address);
/* The site, or if it is missing or in a library, the program's own call that led here. It unwinds
 * the stack, so it is for recordings. */
bt_site site_in_program(bt_site site);

/* For a message: "counter.c:31". */
const char *site_text(bt_site site);
/* Lasts for the run. */
bt_site site_of_line(const char *file, unsigned line);
