/* The packets that move the run or say where it is to stop, and the monitor's commands. */
#include "recorder/inspect/stub_state.h"

#include "engine/base/memory.h"
#include "formats/support/escape.h"
#include "formats/support/parse.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* gdb's own numbers. */
    SIGNAL_NONE = 0,
    SIGNAL_INTERRUPT = 2,
    SIGNAL_TRAP = 5,
    /* The inspector adds a few, and may watch the same bytes again to find its way. */
    PROBES_MAX = INSPECTION_PROBES_MAX - 8,
    WATCHED_BYTES_MAX = INSPECTION_WATCHED_BYTES_MAX / 2,
};

static void append_stop(struct stub *stub, struct text *out, int signal, const char *reason)
{
    stub->selected = inspector_pause(stub->inspector)->task;
    text_format(out, "T%02xthread:%" PRIx64 ";%s", signal, stub_number_of(stub, stub->selected),
                reason);
}

bool stub_tell_stop(struct stub *stub, const char *operands)
{
    (void)operands;
    /* gdb numbers threads in the order of their list, and its numbers should be ours. */
    const task_facts_array *tasks = inspector_tasks(stub->inspector, &stub->error);
    for (size_t at = 0; tasks != NULL && at < tasks->count; at++) {
        stub_number_of(stub, tasks->items[at].task);
    }
    append_stop(stub, &stub->reply, SIGNAL_TRAP, "");
    return true;
}

PRINTF_LIKE(2, 3) static void print(struct stub *stub, const char *format, ...)
{
    SCOPED(text_free) struct text line = {0};
    SCOPED(text_free) struct text shown = {0};
    APPEND_ARGUMENTS(&line, format);
    escape_for_terminal(&shown, text_string(&line), line.size);
    text_append(&shown, "\n");
    connection_print(&stub->connection, shown.bytes);
}

static void print_end(struct stub *stub)
{
    const char *failure = inspector_failure(stub->inspector);
    print(stub, "The run ends at tick %" PRIu64 "%s%s", inspector_tick(stub->inspector),
          failure == NULL ? "" : ": ", failure == NULL ? "" : failure);
}

/* gdb goes on by itself once it has read the libraries, unless it stands at a breakpoint. So any
 * other stop is held back until it does. */
static void report_stop(struct stub *stub, int signal, const char *reason, bool is_at_breakpoint)
{
    if (stub->modules_told == inspector_pause(stub->inspector)->modules_loaded) {
        append_stop(stub, &stub->reply, signal, reason);
        return;
    }
    stub->modules_told = inspector_pause(stub->inspector)->modules_loaded;
    append_stop(stub, &stub->reply, SIGNAL_TRAP, "library:;");
    if (!is_at_breakpoint) {
        append_stop(stub, &stub->held_stop, signal, reason);
    }
}

static void report_halt(struct stub *stub, const struct halt *halt)
{
    SCOPED(text_free) struct text reason = {0};
    const bool is_probe = halt->kind == HALT_PROBE;
    if (is_probe && halt->probe.kind == PROBE_WRITE) {
        text_format(&reason, "watch:%" PRIx64 ";", halt->probe.address);
    } else if (is_probe && halt->probe.kind == PROBE_PASS) {
        text_append(&reason, "swbreak:;");
    } else if (is_probe) {
        text_append(&reason, "library:;");
    } else if (halt->kind == HALT_START) {
        text_append(&reason, "replaylog:begin;");
    } else if (halt->kind == HALT_END) {
        text_append(&reason, "replaylog:end;");
        print_end(stub);
    }
    report_stop(stub, halt->kind == HALT_CANCELLED ? SIGNAL_INTERRUPT : SIGNAL_TRAP,
                text_string(&reason), is_probe && halt->probe.kind != PROBE_WRITE);
}

static bool is_interrupted(void *stub)
{
    return connection_is_interrupted(&((struct stub *)stub)->connection);
}

/* Returns what was polled before. */
static struct cancel listen_for_interrupt(struct stub *stub)
{

    return inspector_cancel_with(stub->inspector, (struct cancel){is_interrupted, stub});
}

struct resumption {
    uint64_t stepped; /* a task, or 0 */
    bool is_backward;
    bool is_alone; /* gdb expects no other task to stop, though they must all run */
};

/* gdb would take a refusal for a stop of no thread, so a failure is printed, and is a stop. */
static bool resume(struct stub *stub, struct resumption resumption)
{
    if (stub->held_stop.size > 0) {
        text_append(&stub->reply, stub->held_stop.bytes);
        text_truncate(&stub->held_stop, 0);
        stub->selected = inspector_pause(stub->inspector)->task;
        return true;
    }
    SCOPED(array_release) probe_array probes = {0};
    ARRAY_EACH (probe, &stub->probes) {
        if (probe->kind != PROBE_PASS) {
            array_push(&probes, *probe);
        } else if (!resumption.is_alone) {
            array_push(&probes, *probe);
            array_last(&probes).address += map_get(&stub->inside_calls, probe->address).number;
        }
    }
    if (!resumption.is_backward && resumption.stepped == 0) {
        array_push(&probes, (struct probe){.kind = PROBE_LOAD});
    }
    /* Ctrl-C may have come between two of the many moves that gdb makes for one command. */
    struct halt halt = {.kind = HALT_CANCELLED};
    const struct cancel before = listen_for_interrupt(stub);
    const bool has_moved = stub->connection.was_interrupted ||
                           (resumption.is_backward ? inspector_backward : inspector_forward)(
                               stub->inspector, &probes, resumption.stepped, &halt, &stub->error);
    inspector_cancel_with(stub->inspector, before);
    stub->connection.was_interrupted &= halt.kind != HALT_CANCELLED;
    if (has_moved) {
        report_halt(stub, &halt);
    } else {
        print(stub, "backtick: %s", stub->error.message);
        append_stop(stub, &stub->reply, SIGNAL_NONE, "");
    }
    return true;
}

static uint64_t task_to_step(struct stub *stub)
{
    struct task_facts room;
    return stub->resumed != 0 ? stub->resumed : stub_selected(stub, &room)->task;
}

/* A signal that gdb would deliver is left out: it would change the run. */
bool stub_resume(struct stub *stub, const char *operands)
{
    struct resumption resumption = {.is_alone = strchr(operands, ';') == NULL};
    for (;; operands++) {
        const char action = *operands;
        uint64_t signal = 0;
        uint64_t task = 0;
        if (action == '\0' || strchr("cCsS", action) == NULL) {
            return stub_refuse_malformed(stub);
        }
        operands++;
        if ((action == 'C' || action == 'S') && !hex_take(&operands, &signal, '\0')) {
            return stub_refuse_malformed(stub);
        }
        if (*operands == ':' && (operands++, !stub_take_thread(stub, &operands, &task, '\0'))) {
            return false;
        }
        if (action == 's' || action == 'S') {
            resumption.stepped = task != 0 ? task : task_to_step(stub);
        }
        if (*operands != ';') {
            break;
        }
    }
    resumption.is_alone &= resumption.stepped != 0;
    return *operands == '\0' ? resume(stub, resumption) : stub_refuse_malformed(stub);
}

static bool resume_plainly(struct stub *stub, const char *operands, struct resumption resumption)
{
    return *operands == '\0' ? resume(stub, resumption)
                             : error_set(&stub->error, "a recorded run cannot jump");
}

bool stub_continue(struct stub *stub, const char *operands)
{
    return resume_plainly(stub, operands, (struct resumption){0});
}

bool stub_step(struct stub *stub, const char *operands)
{
    return resume_plainly(stub, operands, (struct resumption){.stepped = task_to_step(stub)});
}

bool stub_continue_back(struct stub *stub, const char *operands)
{
    return resume_plainly(stub, operands, (struct resumption){.is_backward = true});
}

bool stub_step_back(struct stub *stub, const char *operands)
{
    return resume_plainly(stub, operands,
                          (struct resumption){task_to_step(stub), .is_backward = true});
}

/* Of a breakpoint, of either kind, or a watchpoint for writes. Others get the empty reply. */
static bool change_probes(struct stub *stub, const char *operands, bool inserts)
{
    enum {
        WATCHES_WRITES = 2
    };
    uint64_t type = 0;
    struct probe wanted = {0};
    if (!hex_take(&operands, &type, ',') || !hex_take(&operands, &wanted.address, ',') ||
        !hex_take(&operands, &wanted.size, '\0')) {
        return stub_refuse_malformed(stub);
    }
    if (type > WATCHES_WRITES) {
        return true;
    }
    wanted.kind = type == WATCHES_WRITES ? PROBE_WRITE : PROBE_PASS;
    wanted.size = type == WATCHES_WRITES ? wanted.size : 0;
    uint64_t room = WATCHED_BYTES_MAX;
    size_t kept = 0;
    ARRAY_EACH (probe, &stub->probes) {
        if (probe->kind != wanted.kind || probe->address != wanted.address ||
            probe->size != wanted.size) {
            stub->probes.items[kept++] = *probe;
            room -= probe->size;
        }
    }
    stub->probes.count = kept;
    if (inserts && (wanted.address >= INSPECTION_ADDRESS_LIMIT || wanted.size > room ||
                    (wanted.kind == PROBE_WRITE && wanted.size == 0) || kept == PROBES_MAX)) {
        return error_set(&stub->error,
                         "there may be %d breakpoints, and %d watched bytes, at real addresses",
                         PROBES_MAX, WATCHED_BYTES_MAX);
    }
    if (inserts) {
        struct task_facts selected;
        wanted.space = wanted.kind == PROBE_WRITE ? stub_selected(stub, &selected)->space : 0;
        ARRAY_EACH (module, &stub->modules) {
            if (wanted.kind == PROBE_PASS && wanted.address >= module->start &&
                wanted.address < module->end) {
                wanted.module = module->identity;
            }
        }
        array_push(&stub->probes, wanted);
    }
    text_append(&stub->reply, "OK");
    return true;
}

bool stub_insert(struct stub *stub, const char *operands)
{
    return change_probes(stub, operands, true);
}

bool stub_remove(struct stub *stub, const char *operands)
{
    return change_probes(stub, operands, false);
}

static void print_place(struct stub *stub)
{
    const struct pause *pause = inspector_pause(stub->inspector);
    const uint64_t tick = inspector_tick(stub->inspector);
    if (pause->place == PAUSE_AT_END) {
        print_end(stub);
    } else {
        print(stub, "%s tick %" PRIu64 ".", tick == pause->ticks ? "In" : "At the end of", tick);
    }
}

static bool go_to_tick(struct stub *stub, const char *number, bool is_start)
{
    uint64_t tick = 0;
    const struct cancel before = listen_for_interrupt(stub);
    const bool has_moved =
        parse_number(number, &tick, &stub->error) &&
        (is_start ? inspector_go_into : inspector_go_after)(stub->inspector, tick, &stub->error);
    inspector_cancel_with(stub->inspector, before);
    stub->connection.was_interrupted = false;
    if (!has_moved) {
        return false;
    }
    text_truncate(&stub->held_stop, 0);
    if (!is_start) {
        print_place(stub);
        return true;
    }
    SCOPED(text_free) struct text arrival = {0};
    inspector_describe_arrival(stub->inspector, tick, &arrival);
    connection_print(&stub->connection, text_string(&arrival));
    /* As in report_stop, but gdb asks for the libraries itself. */
    append_stop(stub, &stub->held_stop, SIGNAL_NONE, "");
    return true;
}

bool stub_monitor(struct stub *stub, const char *operands)
{
    SCOPED(text_free) struct text decoded = {0};
    if (!hex_decode(operands, &decoded)) {
        return stub_refuse_malformed(stub);
    }
    const char *command = text_string(&decoded);
    bool is_done = true;
    if (strcmp(command, "tick") == 0) {
        print_place(stub);
    } else if (strncmp(command, "tick ", strlen("tick ")) == 0) {
        is_done = go_to_tick(stub, command + strlen("tick "), false);
    } else if (strncmp(command, "start ", strlen("start ")) == 0) {
        is_done = go_to_tick(stub, command + strlen("start "), true);
    } else {
        print(stub, "monitor tick      says which tick this is");
        print(stub,
              "monitor tick N    goes to the end of tick N; then 'maint flush register-cache'");
        print(stub, "monitor start N   has the next 'continue' stop at your first code in tick N");
    }
    if (!is_done) {
        print(stub, "backtick: %s", stub->error.message);
    }
    text_append(&stub->reply, is_done ? "OK" : "E01");
    return true;
}
