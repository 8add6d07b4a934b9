/* A sanitizer's report ends the run as a crash. Both runtimes call a hook before they print. */
#include "engine/core/run.h"
#include "engine/core/trace_emit.h"
#include "engine/memory/sanitizer_runtime.h"
#include "engine/memory/snapshot.h"
#include "engine/memory/stack.h"
#include "engine/platform/gate.h"
#include "engine/platform/machine.h"
#include "engine/platform/region.h"

#include <ctype.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PRINTING_STACK_BYTES = 60 << 10
};

static void end_printer(const char *text)
{
    (void)text;
    SYSTEM_CALL(SYS_exit_group, 0);
}

static void become_printer(long file)
{
    run.phase = PHASE_OUTSIDE;
    gate_open();
    snapshot_admit_all();
    stack_admit((char *)__builtin_frame_address(0) - PRINTING_STACK_BYTES);
    SYSTEM_CALL(SYS_dup3, file, STDERR_FILENO);
    asan_after_report(end_printer);
}

/* Some lines begin "==PID==", which would make two recordings differ. */
static void emit_lines(const char *text, const char *end)
{
    for (const char *next = text; text < end; text = next) {
        const char *newline = memchr(text, '\n', (size_t)(end - text));
        next = newline == NULL ? end : newline + 1;
        while (text < next && *text == '=') {
            for (text++; text < next && isdigit((unsigned char)*text); text++) {
            }
        }
        if (text < next && *text != '\n') {
            emit_output(EVENT_STDERR, text, (size_t)(next - text));
        }
    }
}

/* To name its frames ASan reads files or starts a program, so a copy of the process does the
 * printing. Returns true in that copy. */
static bool fork_printer(void)
{
    const uint64_t hang = UINT64_C(1) << (CHANNEL_HANG_SIGNAL - 1);
    machine_block_signal(CHANNEL_HANG_SIGNAL, true);
    const long file = SYSTEM_CALL(SYS_memfd_create, (long)"report");
    const long printer = file < 0 ? file : SYSTEM_CALL(SYS_clone, SIGCHLD);
    if (printer == 0) {
        become_printer(file);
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
    machine_block_signal(CHANNEL_HANG_SIGNAL, false);
    return false;
}

void on_asan_report(void) __asm__("__asan_on_error");
INTERPOSER void on_asan_report(void)
{
    if (run.phase == PHASE_OUTSIDE) {
        return;
    }
    const char *kind = asan_report_kind();
    const size_t size = asan_report_size();
    const char *access = asan_report_is_write() != 0 ? "write" : "read";
    if (!run_is_in_observer_call() && emit_is_on() && fork_printer()) {
        return;
    }
    if (size == 0) {
        run_crash("AddressSanitizer: %s", kind);
    }
    run_crash("AddressSanitizer: %s in a %s of %zu byte%s", kind, access, size,
              size == 1 ? "" : "s");
}

/* Not weak, or it would lose to the empty one in a static runtime, which is clang's default. */
void on_ubsan_report(void) __asm__("__ubsan_on_report");
EXPORTED void on_ubsan_report(void)
{
    /* Left alone, the runtime unlocks itself and goes on, and what an observer call prints is
     * dropped. */
    if (run_is_in_observer_call()) {
        return;
    }
    const char *kind = NULL;
    const char *message = NULL;
    const char *file = NULL;
    unsigned line = 0;
    unsigned column = 0;
    char *address = NULL;
    ubsan_get_report(&kind, &message, &file, &line, &column, &address);
    if (run.phase != PHASE_OUTSIDE && emit_is_on()) {
        struct text *text = scratch_text();
        text_format(text, "%s:%u:%u: runtime error: %s (%s)\n", file, line, column, message, kind);
        emit_output(EVENT_STDERR, text->bytes, text->size);
    }
    run_crash("UndefinedBehaviorSanitizer: %c%s", tolower((unsigned char)message[0]), message + 1);
}
