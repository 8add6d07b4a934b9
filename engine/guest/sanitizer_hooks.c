/* The functions that ASan's and UBSan's runtimes look for in a program. */
#include "engine/guest/interpose.h"
#include "engine/guest/sanitizer_runtime.h"
#include "engine/protocol/gate.h"

const char *asan_options(void) __asm__("__asan_default_options");
int leaks_are_unchecked(void) __asm__("__lsan_is_turned_off");
void on_asan_report(void) __asm__("__asan_on_error");
void on_ubsan_report(void) __asm__("__ubsan_on_report");

/* Giving memory back would read the clock. Frames that are moved off the stack cost a large mapping
 * for each thread. A fault is the engine's to report. */
INTERPOSER const char *asan_options(void)
{
    return "detect_leaks=0:allocator_release_to_os_interval_ms=-1:allocator_may_return_null=1:"
           "detect_stack_use_after_return=0:print_legend=0:use_sigaltstack=0:handle_segv=0:"
           "handle_sigbus=0:handle_sigfpe=0";
}

/* The check would trace the program's threads from another process. */
INTERPOSER int leaks_are_unchecked(void)
{
    return 1;
}

INTERPOSER void on_asan_report(void)
{
    gate_asan_report(asan_report_kind(), asan_report_is_write() != 0, asan_report_size());
}

/* Not weak, or it would lose to the empty one in a static runtime, which is clang's default. */
EXPORTED void on_ubsan_report(void)
{
    const char *kind = NULL;
    const char *message = NULL;
    const char *file = NULL;
    unsigned line = 0;
    unsigned column = 0;
    char *address = NULL;
    ubsan_get_report(&kind, &message, &file, &line, &column, &address);
    gate_ubsan_report(kind, message, file, line, column);
}
