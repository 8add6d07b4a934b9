#include "engine/core/site.h"

#include "engine/base/text.h"
#include "engine/core/run.h"

#include <string.h>
#include <unwind.h>

const char *site_text(bt_site site)
{
    if (site == SITE_NONE || site_is_address(site)) {
        return "an unknown line";
    }
    const char *slash = strrchr(site, '/');
    return slash == NULL ? site : slash + 1;
}

bt_site site_of_line(const char *file, unsigned line)
{
    struct text site = {0};
    text_format(&site, "%s:%u", file, line);
    return site.bytes;
}

bool site_is_in_engine(uintptr_t address)
{
    return address >= (uintptr_t)engine_code_start && address < (uintptr_t)engine_code_end;
}

bool site_is_in_program(uintptr_t address)
{
    extern const char program_start[] __asm__("__executable_start");
    extern const char program_end[] __asm__("__etext");
    return address >= (uintptr_t)program_start && address < (uintptr_t)program_end &&
           !site_is_in_engine(address);
}

static _Unwind_Reason_Code find_caller(struct _Unwind_Context *frame, void *site)
{
    const uintptr_t address = _Unwind_GetIP(frame) - 1;
    if (!site_is_in_program(address)) {
        return _URC_NO_REASON;
    }
    *(bt_site *)site = (bt_site)(address | SITE_ADDRESS_TAG);
    return _URC_END_OF_STACK;
}

static void unwind(void *site)
{
    _Unwind_Backtrace(find_caller, site);
}

bt_site site_in_program(bt_site site)
{
    if (site == SITE_NONE ||
        (site_is_address(site) && !site_is_in_program((uintptr_t)site & ~SITE_ADDRESS_TAG))) {
        /* The unwinder takes locks, which outside an observer call would be the program's own. */
        run_observer_call(unwind, &site);
    }
    return site;
}
