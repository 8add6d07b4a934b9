/* A sanitizer's report ends the run as a crash. Both runtimes call a hook before they print. */
#include "engine/base/text.h"
#include "engine/core/run.h"
#include "engine/core/scratch.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/real.h"
#include "engine/kernel/spinner.h"
#include "engine/platform/run_abort.h"
#include "engine/platform/system.h"
#include "engine/protocol/channel.h"
#include "engine/protocol/gate.h"
#include "engine/protocol/words.h"

#include <ctype.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Some lines begin "==PID==", which would make two recordings differ. */
static void emit_lines(const char *text, const char *end)
{
    for (const char *next = text; text < end; text = next) {
        const char *newline = memchr(text, '\n', (size_t)(end - text));
        next = newline == NULL ? end : newline + 1;
        while (text < next && *text == '=') {
            for (text++; text < next && *text >= '0' && *text <= '9'; text++) {
            }
        }
        if (text < next && *text != '\n') {
            emit_output(EVENT_STDERR, text, (size_t)(next - text));
        }
    }
}

/* To name its frames ASan reads files or starts a program, which is too slow to simulate and must
 * not be part of the run. So a copy of the worker does the printing. Returns true in that copy. */
static bool fork_printer(void)
{
    const uint64_t hang = UINT64_C(1) << (CHANNEL_HANG_SIGNAL - 1);
    system_block_signal(CHANNEL_HANG_SIGNAL, true);
    spinner_stop_timer();
    const long file = SYSTEM_CALL(SYS_memfd_create, (long)"report");
    const long printer = file < 0 ? file : real_fork();
    if (printer == 0) {
        SYSTEM_CALL(SYS_dup3, file, STDERR_FILENO);
        return true;
    }
    if (printer > 0) {
        SYSTEM_CALL(SYS_wait4, printer);
    }
    const long size = SYSTEM_CALL(SYS_lseek, file, 0, SEEK_END);
    const long text = SYSTEM_CALL(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, file);
    if (text > 0) {
        emit_lines((const char *)text, (const char *)text + size);
        SYSTEM_CALL(SYS_munmap, text, size);
    }
    SYSTEM_CALL(SYS_close, file);
    /* A slow printer is no hang, so a signal that came meanwhile is dropped. */
    SYSTEM_CALL(SYS_rt_sigtimedwait, (long)&hang, 0, (long)&(struct timespec){0}, sizeof hang);
    system_block_signal(CHANNEL_HANG_SIGNAL, false);
    return false;
}

void gate_asan_report(const char *kind, bool is_write, size_t size)
{
    if (run.phase == PHASE_OUTSIDE ||
        (!run_is_in_observer_call() && emit_is_on() && fork_printer())) {
        return;
    }
    if (size == 0) {
        run_crash("AddressSanitizer: %s", kind);
    }
    run_crash("AddressSanitizer: %s in a %s of %zu byte%s", kind, is_write ? "write" : "read", size,
              size == 1 ? "" : "s");
}

void gate_ubsan_report(const char *kind, const char *message, const char *file, unsigned line,
                       unsigned column)
{
    /* Left alone, the runtime unlocks itself and goes on, and what an observer call prints is
     * dropped. */
    if (run_is_in_observer_call()) {
        return;
    }
    if (run.phase != PHASE_OUTSIDE && emit_is_on()) {
        struct text *text = scratch_text();
        text_format(text, "%s:%u:%u: runtime error: %s (%s)\n", file, line, column, message, kind);
        emit_output(EVENT_STDERR, text->bytes, text->size);
    }
    run_crash("UndefinedBehaviorSanitizer: %c%s", tolower((unsigned char)message[0]), message + 1);
}
