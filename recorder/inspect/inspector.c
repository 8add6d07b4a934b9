/* Opening an inspector, going to a tick, and asking what is there. motion.c has the other moves. */
#include "recorder/inspect/inspector.h"

#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "engine/base/memory.h"
#include "formats/support/escape.h"
#include "formats/trace/trace.h"
#include "recorder/inspect/travel.h"
#include "recorder/replay/replay.h"
#include "recorder/support/amount.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool check_tick(const struct trace_summary *summary, uint64_t tick, struct error *error)
{
    if (summary->tick_count == 0) {
        return error_set(error, "the run has no ticks");
    }
    return tick < summary->tick_count ||
           error_set(error, "there is no tick %" PRIu64 "; they run from 0 to %" PRIu64, tick,
                     summary->tick_count - 1);
}

static bool check_replay(struct trace *trace, const struct program *program, uint64_t tick,
                         struct error *error)
{
    struct mismatch mismatch;
    const bool is_sound =
        replay_run(trace, program, &mismatch, error) &&
        (!mismatch.exists || mismatch.tick >= tick ||
         error_set(error,
                   "%s does not repeat the run as far as tick %" PRIu64 ": at tick %" PRIu64
                   " the trace has %s, and the program %s",
                   program_name(program), tick, mismatch.tick, text_string(&mismatch.recorded),
                   text_string(&mismatch.repeated)));
    mismatch_free(&mismatch);
    return is_sound;
}

struct inspector *inspector_open(struct trace *trace, const struct program *program, uint64_t tick,
                                 struct error *error)
{
    if (!check_tick(trace_summary(trace), tick, error) ||
        (!replay_is_same_build(trace, program) && !check_replay(trace, program, tick, error))) {
        return NULL;
    }
    struct inspector *inspector = memory_resize(NULL, 0, sizeof *inspector);
    memset(inspector, 0, sizeof *inspector);
    inspector->trace = trace;
    struct copy first;
    if (!copies_start(&inspector->copies, trace, program, &first, error)) {
        inspector_close(inspector);
        return NULL;
    }
    array_push(&inspector->checkpoints, first);
    inspector->pause = first.pause;
    return inspector;
}

void inspector_close(struct inspector *inspector)
{
    if (inspector == NULL) {
        return;
    }
    copy_end(&inspector->viewer);
    copy_end(&inspector->runner);
    for (size_t at = 0; at < RECENT_CHECKPOINT_COUNT; at++) {
        copy_end(&inspector->recent[at]);
    }
    for (size_t at = 1; at < inspector->checkpoints.count; at++) {
        copy_end(&inspector->checkpoints.items[at]);
    }
    copies_stop(&inspector->copies);
    array_free(&inspector->checkpoints);
    position_free(&inspector->position);
    position_free(&inspector->trail.start);
    array_free(&inspector->trail.steps);
    array_free(&inspector->tasks);
    array_free(&inspector->modules);
    memory_resize(inspector, sizeof *inspector, 0);
}

struct cancel inspector_cancel_with(struct inspector *inspector, struct cancel cancel)
{
    const struct cancel before = inspector->copies.cancel;
    inspector->copies.cancel = cancel;
    return before;
}

bool inspector_go_after(struct inspector *inspector, uint64_t tick, struct error *error)
{
    return check_tick(inspector->copies.summary, tick, error) &&
           travel_move(inspector, &(struct position){.ticks = tick + 1}, error);
}

bool inspector_go_into(struct inspector *inspector, uint64_t tick, struct error *error)
{
    struct probe first = {PROBE_USER_CODE, .goal = 1};
    if (!check_tick(inspector->copies.summary, tick, error) ||
        !travel_to_tick(inspector, tick, error) ||
        !travel_on(inspector, &(probe_array){&first, .count = 1}, UINT64_MAX, (struct listener){0},
                   error)) {
        return false;
    }
    /* That way there needs no stepping. */
    const struct pause *pause = &inspector->runner.pause;
    first = (struct probe){PROBE_PASS, pause->task, pause->registers.general[REGISTER_CODE_POINTER],
                           .goal = 1};
    travel_arrive(inspector, &(struct position){pause->ticks, {&first, .count = 1}});
    return true;
}

void inspector_describe_arrival(const struct inspector *inspector, uint64_t tick, struct text *out)
{
    const uint64_t reached = inspector_tick(inspector);
    const char *failure = inspector_failure(inspector);
    if (inspector->pause.place == PAUSE_AT_END) {
        text_format(out,
                    "Tick %" PRIu64 " runs none of your code, and no later tick does.\n"
                    "The run ends at tick %" PRIu64 "%s",
                    tick, reached, failure == NULL ? "" : ": ");
        if (failure != NULL) {
            escape_for_terminal(out, failure, strlen(failure));
        }
        text_append(out, "\n");
        return;
    }
    if (reached != tick) {
        text_format(out,
                    "Tick %" PRIu64 " runs none of your code; the next that does is tick %" PRIu64
                    ".\n",
                    tick, reached);
    }
    text_format(out, "At the start of tick %" PRIu64 ".\n", reached);
}

const char *inspector_failure(const struct inspector *inspector)
{
    const struct pause *pause = &inspector->pause;
    const struct trace_summary *summary = inspector->copies.summary;
    /* This run's output is compared with none. */
    return pause->place != PAUSE_AT_END         ? NULL
           : pause->is_wrong != 0               ? pause->message
           : summary->failure == FAILURE_OUTPUT ? summary->message
                                                : NULL;
}

bool inspector_go_to_event(struct inspector *inspector, const struct probe *probe,
                           const struct sighting *event, struct error *error)
{
    SCOPED(position_free) struct position position = {0};
    position_extend(&position, event->tick, *probe, event->number);
    return travel_move(inspector, &position, error);
}

uint64_t inspector_tick(const struct inspector *inspector)
{
    const struct pause *pause = &inspector->pause;
    const bool is_after = pause->place == PAUSE_BETWEEN_TICKS && !inspector->is_before_tick;
    return smaller(left_of(pause->ticks, is_after), inspector->copies.summary->tick_count - 1);
}

const struct pause *inspector_pause(const struct inspector *inspector)
{
    return &inspector->pause;
}

/* It comes before an order's operands are put in place, since it may give orders of its own. */
static bool ensure_viewer(struct inspector *inspector, struct error *error)
{
    return inspector->viewer.id != 0 ||
           (travel_back(inspector, error) &&
            copy_fork(&inspector->copies, &inspector->runner, &inspector->viewer, error));
}

/* The trace has the names of the variables that tasks wait on, which the program does not know.
 * Within a tick, only those that ran before it have begun to wait. */
static void name_waits(struct inspector *inspector)
{
    const struct pause *pause = &inspector->pause;
    const uint64_t ticks =
        pause->place == PAUSE_AT_END ? inspector->copies.summary->tick_count : pause->ticks;
    SCOPED(map_free) struct map waiting = {0};
    ARRAY_EACH (task, &inspector->tasks) {
        if (strncmp(task->state, "waits", strlen("waits")) == 0) {
            map_put(&waiting, hash_string(task->name, 0), MAP_POINTER(task));
        }
    }
    SCOPED(array_release) trace_entry_array entries = {0};
    if (waiting.count > 0 && trace_read_tick(inspector->trace, ticks - 1, &error_ignored) != NULL) {
        trace_state(inspector->trace, &entries);
    }
    ARRAY_EACH (entry, &entries) {
        struct task_facts *task = map_get(&waiting, hash_string(entry->name, 0)).pointer;
        if (entry->section == SECTION_WAIT && task != NULL) {
            snprintf(task->state, sizeof task->state, "%s", entry->value);
        }
    }
}

#define END_TEXT(field) ((field)[sizeof(field) - 1] = '\0')

const task_facts_array *inspector_tasks(struct inspector *inspector, struct error *error)
{
    task_facts_array *tasks = &inspector->tasks;
    struct inspection *shared = inspector->copies.shared;
    const size_t batch_max = INSPECTION_DATA_BYTES / sizeof *tasks->items;
    if (tasks->count > 0) {
        return tasks;
    }
    for (size_t batch = batch_max; batch == batch_max;) {
        const bool has_viewer = ensure_viewer(inspector, error);
        shared->address = tasks->count;
        if (!has_viewer ||
            !copy_order(&inspector->copies, &inspector->viewer, ORDER_TASKS, error)) {
            tasks->count = 0;
            return NULL;
        }
        batch = smaller(shared->data_size / sizeof *tasks->items, batch_max);
        for (size_t at = 0; at < batch; at++) {
            array_push(tasks, ((const struct task_facts *)shared->data)[at]);
            END_TEXT(array_last(tasks).name);
            END_TEXT(array_last(tasks).process);
            END_TEXT(array_last(tasks).state);
        }
    }
    name_waits(inspector);
    return tasks->count > 0 || error_set(error, "the program lists no task") ? tasks : NULL;
}

void inspector_focus(struct inspector *inspector, uint64_t space)
{
    inspector->modules.count = space == inspector->focus ? inspector->modules.count : 0;
    inspector->focus = space;
}

const module_facts_array *inspector_modules(struct inspector *inspector, struct error *error)
{
    module_facts_array *modules = &inspector->modules;
    const struct inspection *shared = inspector->copies.shared;
    if (modules->count > 0) {
        return modules;
    }
    const bool has_viewer = ensure_viewer(inspector, error);
    inspector->copies.shared->space = inspector->focus;
    if (!has_viewer || !copy_order(&inspector->copies, &inspector->viewer, ORDER_MODULES, error)) {
        return NULL;
    }
    const size_t count = smaller(shared->data_size, INSPECTION_DATA_BYTES) / sizeof *modules->items;
    for (size_t at = 0; at < count; at++) {
        array_push(modules, ((const struct module_facts *)shared->data)[at]);
        END_TEXT(array_last(modules).path);
    }
    return count > 0 || error_set(error, "the program lists no module") ? modules : NULL;
}

bool inspector_registers(struct inspector *inspector, uint64_t task, struct registers *registers,
                         struct error *error)
{
    if (task == inspector->pause.task && inspector->pause.registers.known != 0) {
        *registers = inspector->pause.registers;
        return true;
    }
    if (!ensure_viewer(inspector, error)) {
        return false;
    }
    inspector->copies.shared->task = task;
    if (!copy_order(&inspector->copies, &inspector->viewer, ORDER_REGISTERS, error)) {
        return false;
    }
    memcpy(registers, inspector->copies.shared->data, sizeof *registers);
    return true;
}

/* NULL if the program cannot be asked. */
static const struct cached_page *page_at(struct inspector *inspector, uint64_t space,
                                         uint64_t start)
{
    struct cached_page *page = &inspector->pages[start / CACHED_PAGE_BYTES % CACHED_PAGE_COUNT];
    if (page->space == space && page->start == start) {
        return page;
    }
    const bool needs_viewer = inspector->viewer.id != 0 || space != inspector->pause.space;
    if (!(needs_viewer ? ensure_viewer : travel_back)(inspector, &error_ignored)) {
        return NULL;
    }
    struct inspection *shared = inspector->copies.shared;
    shared->space = space;
    shared->address = start;
    shared->size = CACHED_PAGE_BYTES;
    if (!copy_order(&inspector->copies, needs_viewer ? &inspector->viewer : &inspector->runner,
                    ORDER_READ, &error_ignored)) {
        return NULL;
    }
    page->space = space;
    page->start = start;
    page->size = smaller(shared->data_size, CACHED_PAGE_BYTES);
    memcpy(page->bytes, shared->data, page->size);
    return page;
}

size_t inspector_read(struct inspector *inspector, uint64_t space, uint64_t address, void *bytes,
                      size_t size)
{
    size_t done = 0;
    while (done < size && space != 0 && address < INSPECTION_ADDRESS_LIMIT) {
        const size_t offset = (address + done) % CACHED_PAGE_BYTES;
        const struct cached_page *page = page_at(inspector, space, address + done - offset);
        if (page == NULL || page->size <= offset) {
            break;
        }
        const size_t count = smaller(page->size - offset, size - done);
        memcpy((char *)bytes + done, page->bytes + offset, count);
        done += count;
    }
    return done;
}
