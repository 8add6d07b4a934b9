/* A place in the program: a bt_site, or a code address for calls that have no macro to give one. */
#pragma once

#include "engine/include/backtick.h"
#include "engine/protocol/gate.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct space;
struct text;

#define SITE_NONE ((bt_site)NULL)

static inline bool site_is_address(bt_site site)
{
    return ((uintptr_t)site & SITE_ADDRESS_TAG) != 0;
}

/* Of such a site. One that has several frames gives the innermost of the executable's. */
uintptr_t site_address(bt_site site);

/* libbacktick's own code, which reports leave out. */
extern uintptr_t site_library_start, site_library_end;

/* Whether the code is backtick's or a sanitizer's, and not the running guest's own. */
bool site_is_ours(uintptr_t address);

/* In the running guest's executable, and not in libbacktick. */
bool site_is_in_program(uintptr_t address);

/* The same place, in a form that means it whichever process is running. In a recording, the site of
 * the call being served gains its callers, if it asks for them. */
bt_site site_lasting(bt_site site);
/* The same for the site of the call being served, which also gains its callers if it is in a
 * library or a system's header. For a recording. */
bt_site site_reaching_user(bt_site site);
/* As site_lasting, of an address in any space, and with no callers. */
bt_site site_in_space(const struct space *space, bt_site site);

/* Appends a frame as protocol/record.h spells it. */
void site_append_frame(const struct space *space, uintptr_t address, struct text *out);

/* The text that the supervisor gets. */
const char *site_spelling(bt_site lasting);

/* For a message: "counter.c:31". */
const char *site_text(bt_site site);

/* Lasts for the run. */
bt_site site_of_line(const char *file, unsigned line);
