/* Finds what answers each packet, and answers those about threads, registers and memory. */
#include "recorder/inspect/stub.h"

#include "engine/base/memory.h"
#include "formats/support/escape.h"
#include "recorder/inspect/stub_state.h"
#include "recorder/support/amount.h"

#include <inttypes.h>
#include <string.h>

bool stub_refuse_malformed(struct stub *stub)
{
    return error_set(&stub->error, "the packet is malformed");
}

uint64_t stub_number_of(struct stub *stub, uint64_t task)
{
    if (map_get(&stub->numbers, task).number == 0) {
        array_push(&stub->tasks, task);
        map_put(&stub->numbers, task, MAP_NUMBER(stub->tasks.count));
    }
    return map_get(&stub->numbers, task).number;
}

bool stub_take_thread(struct stub *stub, const char **cursor, uint64_t *task, char after)
{
    const bool is_all = **cursor == '-';
    uint64_t number = 0;
    *cursor += is_all;
    if (!hex_take(cursor, &number, after) || (is_all && number != 1)) {
        return stub_refuse_malformed(stub);
    }
    if (!is_all && number > stub->tasks.count) {
        return error_set(&stub->error, "there is no thread %" PRIu64, number);
    }
    *task = is_all || number == 0 ? 0 : stub->tasks.items[number - 1];
    return true;
}

static const struct task_facts *find_task(struct stub *stub, uint64_t wanted)
{
    const task_facts_array *tasks = inspector_tasks(stub->inspector, &stub->error);
    for (size_t at = 0; tasks != NULL && at < tasks->count; at++) {
        if (tasks->items[at].task == wanted) {
            return &tasks->items[at];
        }
    }
    return NULL;
}

const struct task_facts *stub_selected(struct stub *stub, struct task_facts *room)
{
    const struct pause *pause = inspector_pause(stub->inspector);
    *room = (struct task_facts){pause->task, .space = pause->space};
    /* This spares each step of gdb's a list of the tasks. */
    if (pause->place == PAUSE_AT_INSTRUCTION && stub->selected == pause->task) {
        return room;
    }
    const struct task_facts *task = find_task(stub, stub->selected);
    task = task != NULL ? task : find_task(stub, pause->task);
    return task != NULL ? task : room;
}

static bool say_ok(struct stub *stub, const char *operands)
{
    (void)operands;
    text_append(&stub->reply, "OK");
    return true;
}

static bool select_thread(struct stub *stub, const char *operands)
{
    const char use = *operands;
    uint64_t task = 0;
    operands += use != '\0';
    if (!stub_take_thread(stub, &operands, &task, '\0')) {
        return false;
    }
    if (use == 'c') {
        stub->resumed = task;
    } else {
        stub->selected = task != 0 ? task : inspector_pause(stub->inspector)->task;
    }
    return say_ok(stub, operands);
}

static bool tell_if_alive(struct stub *stub, const char *operands)
{
    uint64_t task = 0;
    return stub_take_thread(stub, &operands, &task, '\0') &&
           (find_task(stub, task) != NULL || error_set(&stub->error, "the task is not alive")) &&
           say_ok(stub, operands);
}

static bool tell_current(struct stub *stub, const char *operands)
{
    (void)operands;
    text_format(&stub->reply, "QC%" PRIx64,
                stub_number_of(stub, inspector_pause(stub->inspector)->task));
    return true;
}

static void append_register(struct text *out, const void *bytes, size_t size, bool is_known)
{
    if (is_known) {
        hex_append(out, bytes, size);
    }
    for (size_t at = 0; !is_known && at < size; at++) {
        text_append(out, "xx");
    }
}

/* gdb has eight words of control, where FXSAVE has fields of several sizes. */
static void append_floats(struct text *out, const struct registers *registers)
{
    enum {
        MODES = 24,
        STACK = 32,
        VECTORS = 160
    };
    const bool is_known = registers->has_floats != 0;
    for (size_t at = 0; at < 8; at++) {
        append_register(out, registers->floats + STACK + 16 * at, 10, is_known);
    }
    for (size_t at = 0; at < 8; at++) {
        uint32_t word = 0;
        memcpy(&word, registers->floats + 2 * at, sizeof(uint16_t));
        append_register(out, &word, sizeof word, is_known && at < 2);
    }
    append_register(out, registers->floats + VECTORS, 256, is_known);
    append_register(out, registers->floats + MODES, sizeof(uint32_t), is_known);
}

static bool read_registers(struct stub *stub, const char *operands)
{
    (void)operands;
    /* DWARF's numbers, in gdb's order. */
    static const uint8_t order[] = {0, 3, 2, 1, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
    static const uint32_t segments[] = {0x33, 0x2b, 0, 0, 0, 0};
    struct task_facts room;
    struct registers registers;
    if (!inspector_registers(stub->inspector, stub_selected(stub, &room)->task, &registers,
                             &stub->error)) {
        return false;
    }
    if (registers.is_in_call != 0) {
        map_put(&stub->inside_calls, registers.general[REGISTER_CODE_POINTER], MAP_NUMBER(1));
    }
    for (size_t at = 0; at < ARRAY_LENGTH(order); at++) {
        append_register(&stub->reply, &registers.general[order[at]], sizeof(uint64_t),
                        (registers.known >> order[at] & 1) != 0);
    }
    append_register(&stub->reply, &registers.general[REGISTER_FLAGS], sizeof(uint32_t),
                    (registers.known >> REGISTER_FLAGS & 1) != 0);
    hex_append(&stub->reply, segments, sizeof segments);
    append_floats(&stub->reply, &registers);
    /* The system call being made, and the bases of fs and gs. */
    const uint64_t rest[] = {UINT64_MAX, registers.thread_pointer, 0};
    hex_append(&stub->reply, rest, sizeof rest);
    return true;
}

static bool read_memory(struct stub *stub, const char *operands)
{
    uint64_t address = 0;
    uint64_t size = 0;
    if (!hex_take(&operands, &address, ',') || !hex_take(&operands, &size, '\0')) {
        return stub_refuse_malformed(stub);
    }
    uint8_t bytes[CONNECTION_PACKET_BYTES_MAX / 2];
    struct task_facts room;
    const uint64_t space = stub_selected(stub, &room)->space;
    size = smaller(size, sizeof bytes);
    const size_t count = stub->reader != NULL
                             ? stub->reader(stub->reader_context, space, address, bytes, size)
                             : inspector_read(stub->inspector, space, address, bytes, size);
    hex_append(&stub->reply, bytes, count);
    return count > 0 || error_set(&stub->error, "there is no memory at %#" PRIx64, address);
}

static bool refuse_change(struct stub *stub, const char *operands)
{
    (void)operands;
    return error_set(&stub->error, "a recorded run cannot be changed");
}

static bool tell_features(struct stub *stub, const char *operands)
{
    (void)operands;
    text_format(&stub->reply,
                "PacketSize=%x;QStartNoAckMode+;qXfer:features:read+;qXfer:auxv:read+;"
                "qXfer:libraries-svr4:read+;qXfer:threads:read+;qXfer:exec-file:read+;"
                "ReverseContinue+;ReverseStep+;swbreak+;hwbreak+",
                CONNECTION_PACKET_BYTES_MAX);
    return true;
}

static bool skip_acknowledgements(struct stub *stub, const char *operands)
{
    stub->connection.skips_acknowledgements = true;
    return say_ok(stub, operands);
}

static bool tell_resumptions(struct stub *stub, const char *operands)
{
    (void)operands;
    text_append(&stub->reply, "vCont;c;C;s;S");
    return true;
}

/* So that gdb leaves with no question about killing anything. */
static bool say_attached(struct stub *stub, const char *operands)
{
    (void)operands;
    text_append(&stub->reply, "1");
    return true;
}

static bool finish(struct stub *stub, const char *operands)
{
    stub->has_finished = true;
    return say_ok(stub, operands);
}

/* By how the packet begins. Any other gets the empty reply, which says that it is unknown. */
static const struct {
    const char *name;
    stub_answer *answer;
} answers[] = {
    {"qSupported", tell_features},
    {"QStartNoAckMode", skip_acknowledgements},
    {"qAttached", say_attached},
    {"qSymbol:", say_ok},
    {"qXfer:", stub_transfer},
    {"qGetTLSAddr:", stub_find_thread_storage},
    {"qRcmd,", stub_monitor},
    {"qCRC", NULL},
    {"qC", tell_current},
    {"H", select_thread},
    {"T", tell_if_alive},
    {"g", read_registers},
    {"m", read_memory},
    {"G", refuse_change},
    {"P", refuse_change},
    {"M", refuse_change},
    {"X", refuse_change},
    {"?", stub_tell_stop},
    {"vCont?", tell_resumptions},
    {"vCont;", stub_resume},
    {"c", stub_continue},
    {"s", stub_step},
    {"bc", stub_continue_back},
    {"bs", stub_step_back},
    {"Z", stub_insert},
    {"z", stub_remove},
    {"D", finish},
    {"k", finish},
    {"vKill", finish},
};

static void answer(struct stub *stub, const char *packet)
{
    size_t at = 0;
    while (at < ARRAY_LENGTH(answers) &&
           strncmp(packet, answers[at].name, strlen(answers[at].name)) != 0) {
        at++;
    }
    text_truncate(&stub->reply, 0);
    if (at < ARRAY_LENGTH(answers) && answers[at].answer != NULL &&
        !answers[at].answer(stub, packet + strlen(answers[at].name))) {
        text_truncate(&stub->reply, 0);
        /* Before version 15, gdb takes any other refusal of a read for the bytes. */
        if (*packet == 'm') {
            text_append(&stub->reply, "E01");
        } else {
            text_append(&stub->reply, "E.");
            escape_for_page(&stub->reply, stub->error.message, strlen(stub->error.message));
        }
    }
    connection_send(&stub->connection, &stub->reply);
}

bool stub_serve(struct stub *stub)
{
    SCOPED(text_free) struct text packet = {0};
    if (stub->has_finished || !connection_receive(&stub->connection)) {
        return false;
    }
    while (!stub->has_finished && connection_take(&stub->connection, &packet)) {
        answer(stub, text_string(&packet));
    }
    return !stub->has_finished && stub->connection.socket >= 0;
}

static struct stub *new_stub(struct inspector *inspector)
{
    struct stub *stub = memory_resize(NULL, 0, sizeof *stub);
    *stub = (struct stub){inspector, .selected = inspector_pause(inspector)->task};
    return stub;
}

static struct stub *keep_if(bool is_listening, struct stub *stub)
{
    if (!is_listening) {
        stub_close(stub);
    }
    return is_listening ? stub : NULL;
}

struct stub *stub_open(struct inspector *inspector, struct error *error)
{
    struct stub *stub = new_stub(inspector);
    return keep_if(connection_listen_privately(&stub->connection, error), stub);
}

struct stub *stub_open_port(struct inspector *inspector, uint16_t port, struct error *error)
{
    struct stub *stub = new_stub(inspector);
    return keep_if(connection_listen_on_port(&stub->connection, port, error), stub);
}

void stub_read_through(struct stub *stub, stub_reader *reader, void *context)
{
    stub->reader = reader;
    stub->reader_context = context;
}

const char *stub_address(const struct stub *stub)
{
    return stub->connection.address;
}

int stub_descriptor(const struct stub *stub)
{
    return stub->connection.socket;
}

void stub_close(struct stub *stub)
{
    if (stub != NULL) {
        connection_close(&stub->connection);
        text_free(&stub->reply);
        text_free(&stub->held_stop);
        text_free(&stub->document);
        map_free(&stub->numbers);
        map_free(&stub->inside_calls);
        array_free(&stub->tasks);
        array_free(&stub->modules);
        array_free(&stub->probes);
        memory_resize(stub, sizeof *stub, 0);
    }
}
