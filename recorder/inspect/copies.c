#include "recorder/inspect/copies.h"

#include "formats/support/file.h"
#include "formats/support/interrupt.h"
#include "formats/trace/trace.h"
#include "recorder/replay/replay.h"
#include "recorder/support/amount.h"
#include "recorder/worker/catalog.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LOOK_PERIOD_MS = 20,
    /* Once cancelled: to end its tick; and to stop at all. */
    LOOKS_TO_END_TICK = 5,
    LOOKS_TO_OBEY = 100,
    /* A last tick that the watchdog ended is taken to be over after this much processor time. */
    ENDLESS_TICK_NS = 500000000,
};

void copy_end(struct copy *copy)
{
    if (copy->id > 0) {
        kill(copy->id, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(copy->id, NULL, 0));
    }
    copy->id = 0;
}

uint64_t copy_resident_bytes(const struct copy *copy)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/statm", (int)copy->id);
    SCOPED(text_free) struct text line = {0};
    file_read(path, PIPE_BUF, &line, &error_ignored);
    char *rest = NULL;
    (void)strtoull(text_string(&line), &rest, 10);
    const uint64_t resident = strtoull(rest, &rest, 10);
    return left_of(resident, strtoull(rest, NULL, 10)) * (uint64_t)getpagesize();
}

static bool has_died(const struct copy *copy)
{
    siginfo_t news = {0};
    return waitid(P_PID, (id_t)copy->id, &news, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           news.si_pid != 0;
}

/* How a running copy is being kept an eye on. */
struct vigil {
    unsigned looks_since_cancel;
    uint64_t last_tick_began_ns;
    bool is_endless;
};

static bool may_be_endless(const struct copies *copies)
{
    const struct trace_summary *summary = copies->summary;
    return copies->shared->ticks + 1 == summary->tick_count &&
           (summary->failure == FAILURE_HANG || summary->verdict == VERDICT_INCONCLUSIVE ||
            !summary->complete || strncmp(summary->message, WORKER_DIED, strlen(WORKER_DIED)) == 0);
}

/* Returns false once it is to be given up. */
static bool look(struct copies *copies, const struct copy *copy, struct vigil *vigil)
{
    if (may_be_endless(copies)) {
        const uint64_t used_ns = process_time_ns(&(struct process){.id = copy->id});
        vigil->last_tick_began_ns += vigil->last_tick_began_ns == 0 ? used_ns : 0;
        vigil->is_endless |= used_ns - vigil->last_tick_began_ns > ENDLESS_TICK_NS;
    }
    if (copies->was_cancelled || cancel_is_requested(copies->cancel) || interrupt_is_requested()) {
        copies->was_cancelled = true;
        copies->shared->urgency = URGENCY_AFTER_TICK;
        vigil->looks_since_cancel++;
    }
    if (vigil->is_endless || vigil->looks_since_cancel > LOOKS_TO_END_TICK) {
        copies->shared->urgency = URGENCY_NOW;
        kill(copy->id, INSPECTION_INTERRUPT_SIGNAL);
    }
    return vigil->looks_since_cancel < LOOKS_TO_OBEY;
}

/* Given no vigil, it waits for as long as the copy lives. */
static bool await_answer(struct copies *copies, struct copy *copy, struct vigil *vigil,
                         struct error *error)
{
    const struct process *process = &copies->worker.process;
    for (;;) {
        char doorbell = 0;
        if (poll(&(struct pollfd){process->socket, POLLIN, 0}, 1, LOOK_PERIOD_MS) > 0 &&
            recv(process->socket, &doorbell, 1, 0) == 1 && doorbell == DOORBELL_DONE) {
            return true;
        }
        if (doorbell != 0 || has_died(copy) || (vigil != NULL && !look(copies, copy, vigil))) {
            break;
        }
    }
    SCOPED(text_free) struct text log = {0};
    process_read_log(process, &log);
    /* The first is its worker's to wait for. */
    if (copy->id != process->id) {
        copy_end(copy);
    }
    return error_set(error, "the program was lost in tick %" PRIu64 "%s%s", copies->shared->ticks,
                     log.size == 0 ? "" : "; it printed: ", text_string(&log));
}

/* The program can overwrite what it shares with us. */
static void take_pause(const struct copies *copies, struct copy *copy)
{
    copy->pause = copies->shared->pause;
    copy->pause.message[sizeof copy->pause.message - 1] = '\0';
    copy->pause.place = smaller(copy->pause.place, PAUSE_AT_END);
}

bool copies_start(struct copies *copies, struct trace *trace, const struct program *program,
                  struct copy *first, struct error *error)
{
    *copies = (struct copies){{.program = program}, .summary = trace_summary(trace)};
    SCOPED(array_release) pick_array picks = {0};
    struct finished_run run;
    if (!replay_read_run(trace, &picks, &run, error) ||
        !catalog_index_of(&copies->worker, &run.scenario, &run.test, error)) {
        return false;
    }
    /* That would take another run first, and decides nothing before the end. */
    run.scenario.compares_output = false;
    struct request request = run_repeat(&run).request;
    request.job.flags |= JOB_IS_INSPECTED;
    struct exchange exchange;
    struct job_ending ending;
    if (!worker_begin(&exchange, &copies->worker, &request, &ending, error)) {
        return false;
    }
    copies->shared = (struct inspection *)copies->worker.process.channel->output;
    *first = (struct copy){.id = copies->worker.process.id};
    if (!await_answer(copies, first, NULL, error)) {
        return false;
    }
    take_pause(copies, first);
    return true;
}

void copies_stop(struct copies *copies)
{
    worker_stop(&copies->worker);
}

static bool give_order(struct copies *copies, struct copy *copy, enum order_kind order,
                       struct vigil *vigil, struct error *error)
{
    if (copy->id <= 0) {
        return error_set(error, "the program has been lost");
    }
    copies->shared->order = order;
    kill(copy->id, INSPECTION_ORDER_SIGNAL);
    const bool has_answered = await_answer(copies, copy, vigil, error);
    copies->shared->data_size = smaller(copies->shared->data_size, INSPECTION_DATA_BYTES);
    return has_answered;
}

bool copy_order(struct copies *copies, struct copy *copy, enum order_kind order,
                struct error *error)
{
    return give_order(copies, copy, order, NULL, error);
}

bool copy_fork(struct copies *copies, struct copy *parent, struct copy *child, struct error *error)
{
    if (!copy_order(copies, parent, ORDER_FORK, error)) {
        return false;
    }
    const int64_t id = copies->shared->process;
    /* Only a child of ours can be waited for, and no other may be signalled. */
    if (id <= 0 || id > INT_MAX || has_died(&(struct copy){.id = (pid_t)id})) {
        return error_set(error, "cannot copy the paused program: %s",
                         strerror(id < 0 ? (int)-id : ECHILD));
    }
    *child = (struct copy){(pid_t)id, .pause = parent->pause};
    return true;
}

/* Each register covers an aligned piece of 1, 2, 4 or 8 bytes. */
static bool cover(struct debug_registers *registers, uint64_t start, uint64_t end)
{
    static const uint64_t size_codes[] = {[1] = 0, [2] = 1, [4] = 3, [8] = 2};
    uint64_t size = 1;
    while (start / size != (end - 1) / size) {
        size *= 2;
    }
    start -= start % size;
    for (unsigned at = 0; at < DEBUG_REGISTER_COUNT; at++) {
        const uint64_t control = UINT64_C(1) << 2 * at | (size_codes[size] << 2 | 1)
                                                             << (16 + 4 * at);
        const uint64_t taken =
            registers->control & (UINT64_C(1) << 2 * at | UINT64_C(15) << (16 + 4 * at));
        if (taken == 0 || (taken == control && registers->addresses[at] == start)) {
            registers->addresses[at] = start;
            registers->control |= control;
            return true;
        }
    }
    return false;
}

static bool plan_hardware(const probe_array *probes, struct debug_registers *registers)
{
    ARRAY_EACH (probe, probes) {
        const uint64_t end = probe->kind == PROBE_WRITE ? probe->address + probe->size : 0;
        for (uint64_t start = probe->address; start < end; start = (start | 7) + 1) {
            if (!cover(registers, start, smaller(end, (start | 7) + 1))) {
                *registers = (struct debug_registers){0};
                return false;
            }
        }
    }
    return true;
}

static bool poke(pid_t id, size_t number, uint64_t value)
{
    return ptrace(PTRACE_POKEUSER, id, offsetof(struct user, u_debugreg) + number * sizeof value,
                  value) == 0;
}

/* The registers stay set once the tracer has gone, so that the copy takes their traps itself, ten
 * times as fast as a tracer could. perf_event_open would do too, but most systems forbid it. */
static bool set_hardware(struct copy *copy, const struct debug_registers *registers)
{
    enum {
        CONTROL = 7
    };
    if (memcmp(&copy->hardware, registers, sizeof *registers) == 0) {
        return true;
    }
    if (ptrace(PTRACE_SEIZE, copy->id, 0, 0) != 0) {
        return false;
    }
    ptrace(PTRACE_INTERRUPT, copy->id, 0, 0);
    TEMP_FAILURE_RETRY(
        waitid(P_PID, (id_t)copy->id, &(siginfo_t){0}, WSTOPPED | WEXITED | WNOWAIT));
    bool is_set = poke(copy->id, CONTROL, 0);
    for (size_t at = 0; at < DEBUG_REGISTER_COUNT; at++) {
        /* A register keeps its size while it is off, and that must suit its address. */
        is_set = is_set && poke(copy->id, at, registers->addresses[at]);
    }
    is_set = is_set && poke(copy->id, CONTROL, registers->control);
    ptrace(PTRACE_DETACH, copy->id, 0, 0);
    copy->hardware = is_set ? *registers : (struct debug_registers){0};
    return is_set;
}

static bool check_probes(const probe_array *probes, struct error *error)
{
    uint64_t watched_bytes = 0;
    ARRAY_EACH (probe, probes) {
        if (probe->kind != PROBE_WRITE && probe->kind != PROBE_CHANGE) {
            continue;
        }
        if (probe->size == 0 || probe->size > INSPECTION_WATCHED_BYTES_MAX - watched_bytes) {
            return error_set(error, "from 1 to %d bytes can be watched at once",
                             INSPECTION_WATCHED_BYTES_MAX);
        }
        if (probe->address >= INSPECTION_ADDRESS_LIMIT) {
            return error_set(error, "there is no memory at %#" PRIx64, probe->address);
        }
        watched_bytes += probe->size;
    }
    return probes->count <= INSPECTION_PROBES_MAX ||
           error_set(error, "at most %d places can be watched at once", INSPECTION_PROBES_MAX);
}

/* Returns whether the listener wants more. */
static bool deliver_log(const struct inspection *shared, const probe_array *probes,
                        struct listener listener)
{
    const uint64_t size = smaller(shared->data_size, INSPECTION_DATA_BYTES);
    for (uint64_t at = 0; listener.listen != NULL && at + sizeof(struct sighting) <= size;) {
        const struct sighting *event = (const struct sighting *)(shared->data + at);
        if (event->probe >= probes->count || event->size > size - at - sizeof *event ||
            !listener.listen(listener.context, event)) {
            return false;
        }
        at += sighting_bytes(event->size);
    }
    return true;
}

bool copy_run(struct copies *copies, struct copy *copy, const probe_array *probes,
              uint64_t last_tick, struct listener listener, struct error *error)
{
    struct inspection *shared = copies->shared;
    copies->was_cancelled = false;
    if (!check_probes(probes, error)) {
        return false;
    }
    struct debug_registers registers = {0};
    const bool fits = !copies->lacks_hardware && plan_hardware(probes, &registers);
    copies->lacks_hardware |= !set_hardware(copy, &registers);
    shared->has_hardware = fits && !copies->lacks_hardware;
    shared->probe_count = probes->count;
    for (size_t at = 0; at < probes->count; at++) {
        shared->probes[at] = probes->items[at];
        shared->counts[at] = (struct probe_count){0};
    }
    shared->last_tick = last_tick;
    shared->ticks = copy->pause.ticks;
    shared->urgency = URGENCY_NONE;
    shared->data_size = 0;
    struct vigil vigil = {0};
    for (enum order_kind order = ORDER_RUN; copy->pause.place != PAUSE_AT_END;
         order = ORDER_RUN_ON) {
        if (!give_order(copies, copy, order, &vigil, error)) {
            return false;
        }
        take_pause(copies, copy);
        if (!deliver_log(shared, probes, listener) || copy->pause.is_log_full == 0) {
            break;
        }
        look(copies, copy, &vigil);
    }
    if (vigil.is_endless && copy->pause.place == PAUSE_AT_INSTRUCTION) {
        copy->pause.place = PAUSE_AT_END;
        copy->pause.is_wrong = true;
        snprintf(copy->pause.message, sizeof copy->pause.message, "%s", copies->summary->message);
    }
    return true;
}
