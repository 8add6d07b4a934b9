/* Race points: the memory accesses that instrumented code reports before it makes them. */
#include "engine/base/text.h"
#include "engine/core/address.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/core/scheduler.h"
#include "engine/core/scratch.h"
#include "engine/core/tally.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/preempt.h"
#include "engine/kernel/process.h"
#include "engine/kernel/signal.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/memory/coverage.h"
#include "engine/memory/space.h"
#include "engine/memory/symbols.h"
#include "engine/platform/frame.h"
#include "engine/protocol/gate.h"
#include "engine/protocol/record.h"
#include "engine/protocol/words.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

/* A global that was about to be written. Its new value is shown once that has happened. */
static struct {
    const void *address;
    size_t size;
    const struct space *space;
} unshown;

/* The address is the program's, so a bad one must fault as its own access would. */
__attribute__((no_sanitize("undefined"))) static uint64_t value_at(const void *address, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, address, size < sizeof value ? size : sizeof value);
    return value;
}

/* Its type is not known. Small numbers are likely to be integers, and large ones pointers. */
static const char *value_text(const void *address, size_t size)
{
    const size_t spare_bits = size < 8 ? 64 - 8 * size : 0;
    const uint64_t bits = value_at(address, size);
    const int64_t number = (int64_t)(bits << spare_bits) >> spare_bits;
    struct text *text = scratch_text();
    if (size > 8) {
        text_format(text, "%zu bytes", size);
    } else if (size == 8 && (symbols_is_global((const void *)bits) || bits >> 44 != 0) &&
               bits >> 47 == 0) {
        text_append(text, "&");
        address_describe((const void *)bits, text);
    } else {
        text_format(text, "%" PRId64, number);
    }
    return text->bytes;
}

static void show_write(void)
{
    if (unshown.address != NULL && unshown.space == seat_current->space) {
        emit_set(SECTION_WATCH, emit_label(address_text(unshown.address)), 0, "%s",
                 value_text(unshown.address, unshown.size));
    }
    unshown.address = NULL;
}

static void emit_access(enum memory_access access, const void *address, size_t size)
{
    show_write();
    if (access == ACCESS_WRITE) {
        emit_event(EVENT_NOTE, NULL, run_tick(), "write %s", address_text(address));
    } else {
        emit_event(EVENT_NOTE, NULL, run_tick(), "%s %s: %s",
                   access == ACCESS_READ ? "read" : "update", address_text(address),
                   value_text(address, size));
    }
    if (access != ACCESS_READ && size <= 8 && symbols_is_global(address)) {
        unshown.address = address;
        unshown.size = size;
        unshown.space = seat_current->space;
        scheduler_call_after_ticks(show_write);
    }
}

static bool is_preempted(void)
{
    return run.phase == PHASE_TASK && (scheduler_current()->is_thread || every_task_races);
}

static bool may_survive_fault(const struct process *process)
{
    return !process->is_under_test || signal_action_of(process, SIGSEGV).handler != 0 ||
           signal_action_of(process, SIGBUS).handler != 0;
}

void gate_access(bt_site site, enum memory_access access, const volatile void *place, size_t size)
{
    const void *address = (const void *)place;
    if (!is_preempted() || coverage_is_counter(address)) {
        return;
    }
    run.site = site;
    /* The others may end while this one is stopped, and the access is then the telling one. */
    const bool had_company = run.node->task_count > 1;
    preempt();
    /* An access that is going to fault must do so in the program, which may have a handler. */
    if (access != ACCESS_WRITE && may_survive_fault(thread_current()->process) &&
        user_measure((long)address, size, PROT_READ) < size) {
        return;
    }
    preempt_note(address, access != ACCESS_WRITE,
                 access == ACCESS_WRITE ? 0 : value_at(address, size));
    if (emit_is_on() && (had_company || run.node->task_count > 1) && !run.is_in_grace &&
        user_measure((long)address, size, PROT_READ) == size) {
        emit_access(access, address, size);
    }
}

void gate_weak_order(void)
{
    static bool has_weak_order;
    if (!has_weak_order && is_preempted()) {
        has_weak_order = true;
        tally_add(TALLY_CAVEAT, "weak memory orders taken as seq_cst");
    }
}

void gate_is_instrumented(void)
{
    preempt_note_instrumented();
}
