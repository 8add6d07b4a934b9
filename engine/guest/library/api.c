/* The functions and the data of backtick.h. */
#include "engine/base/text.h"
#include "engine/guest/sanitizer_runtime.h"
#include "engine/guest/stubs.h"
#include "engine/include/backtick.h"
#include "engine/protocol/gate.h"

#include <errno.h>
#include <stdio.h>

#pragma GCC visibility push(default)
GATE_SCALAR_TYPE(bt_i64, int64_t, BT_KIND_SIGNED);
GATE_SCALAR_TYPE(bt_u64, uint64_t, BT_KIND_UNSIGNED);
GATE_SCALAR_TYPE(bt_f64, double, BT_KIND_FLOAT);
GATE_SCALAR_TYPE(bt_bool, bool, BT_KIND_BOOL);
GATE_SCALAR_TYPE(bt_str, const char *, BT_KIND_STRING);
#pragma GCC visibility pop

#define API_STUB(name) STUB(name, "", 16)

__asm__(STUBS_BEGIN GATE_CALLS(STUB_SKIPPED) GATE_API_CALLS(API_STUB));

void bt_fail_at(bt_site site, const char *format, ...)
{
    WITH_ARGUMENTS(format, gate_fail(site, errno, format, arguments));
}

void bt_log_begin(void)
{
    gate_log_begin();
}

void bt_log_at(bt_site site, const char *format, ...)
{
    WITH_ARGUMENTS(format, gate_log(site, errno, format, arguments));
}

void bt_outcome_at(bt_site site, const char *format, ...)
{
    /* The engine's own printf is out of ASan's sight. */
    if (asan_is_present()) {
        WITH_ARGUMENTS(format, vsnprintf(NULL, 0, format, arguments));
    }
    WITH_ARGUMENTS(format, gate_outcome(site, errno, format, arguments));
}

bt_call bt_invoke_at(bt_site site, const char *f, const char *key, const char *format, ...)
{
    bt_call call;
    WITH_ARGUMENTS(format, call.id = gate_invoke(site, f, key, format, arguments));
    return call;
}

void bt_ok_at(bt_site site, bt_call call, const char *format, ...)
{
    WITH_ARGUMENTS(format, gate_ok(site, call.id, format, arguments));
}
