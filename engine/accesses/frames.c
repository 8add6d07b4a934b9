#include "engine/accesses/frames.h"

#include "engine/accesses/access.h"
#include "engine/accesses/frames_stack.h"
#include "engine/accesses/frames_walk.h"
#include "engine/accesses/shared_sites.h"
#include "engine/accesses/watched_space.h"
#include "engine/base/array.h"
#include "engine/base/memory.h"
#include "engine/core/name.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/core/scheduler.h"
#include "engine/core/sight.h"
#include "engine/core/site.h"
#include "engine/core/step.h"
#include "engine/core/task.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/call.h"
#include "engine/kernel/preempt.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/memory/area.h"
#include "engine/memory/seat.h"
#include "engine/memory/space.h"
#include "engine/memory/stack.h"
#include "engine/platform/frame.h"
#include "engine/protocol/gate.h"
#include "engine/protocol/gate_memory.h"

#include <sys/mman.h>
#include <sys/param.h>

enum {
    /* Those of any thread but the first lie between its stack and its thread pointer. */
    THREAD_LOCAL_BYTES_MAX = 1 << 20,
    OWNERS_SHOWN_MAX = 3,
};

struct watched_frame {
    uintptr_t start, end, code;
};

struct watched_frames {
    ARRAY(struct watched_frame) live; /* innermost last */
    /* The latest to return. It is known to be dead for as long as the task stands at that return.
     */
    struct watched_frame returned;
    bool stands_at_return;
};

static struct {
    bool follows_ticks, has_watched;
    /* The word that the running task was last about to write. Its hook came before the value. */
    const uintptr_t *written;
    ARRAY(const struct thread *) ended; /* by themselves, oldest first */
} frames;

static bt_task *running_task(void)
{
    return run.phase == PHASE_TASK ? task_of(scheduler_current()) : NULL;
}

static bool frame_holds(const struct watched_frame *frame, uintptr_t address)
{
    return address - frame->start < frame->end - frame->start;
}

static bool is_watched(const bt_task *task, uintptr_t address)
{
    if (task->watched_frames != NULL) {
        ARRAY_EACH (frame, &task->watched_frames->live) {
            if (frame_holds(frame, address)) {
                return true;
            }
        }
    }
    return false;
}

/* The next function to end says so, and the limit is then set for whichever task that is in. */
static void lower_limit(void)
{
    GATE->frames.return_limit = 0;
}

static void watch(bt_task *task, const struct walked_frame *frame)
{
    if (task->watched_frames == NULL) {
        task->watched_frames = MEMORY_NEW(struct watched_frames, .stands_at_return = false);
    }
    struct watched_frames *watched = task->watched_frames;
    size_t place = watched->live.count;
    array_push(&watched->live, (struct watched_frame){0});
    for (; place > 0 && watched->live.items[place - 1].start < frame->start; place--) {
        watched->live.items[place] = watched->live.items[place - 1];
    }
    watched->live.items[place] = (struct watched_frame){frame->start, frame->end, frame->code};
    frames.has_watched = true;
    lower_limit();
}

static void note_given(bt_task *task, uintptr_t value)
{
    struct walked_frame frame;
    if (stack_range_holds(stack_range_of(task), value) && !is_watched(task, value) &&
        stack_look_up(task, value, &frame) == STACK_IN_FRAME && value >= frame.start) {
        watch(task, &frame);
    }
}

static void look_at_written(bt_task *task)
{
    const uintptr_t *written = frames.written;
    frames.written = NULL;
    if (written != NULL && space_measure(seat_current->space, (uintptr_t)written, sizeof *written,
                                         PROT_READ) == sizeof *written) {
        note_given(task, *written);
    }
}

static uintptr_t end_of_thread_memory(const struct seat *seat)
{
    const size_t above = (uintptr_t)seat->thread_pointer - (uintptr_t)seat->stack_top;
    return (uintptr_t)seat->stack_top + (above < THREAD_LOCAL_BYTES_MAX ? above : 0);
}

static void end_tick(void)
{
    bt_task *task = task_of(scheduler_current());
    if (task != NULL && !task->has_ended) {
        look_at_written(task);
    } else if (task != NULL && task->thread != NULL && task->thread->has_seat) {
        array_push(&frames.ended, task->thread);
    }
    frames.written = NULL;
    if (frames.has_watched) {
        lower_limit();
    }
}

static void follow_ticks(void)
{
    if (!frames.follows_ticks) {
        frames.follows_ticks = true;
        scheduler_call_after_ticks(end_tick);
    }
}

void frames_note_given(const void *value)
{
    bt_task *task = running_task();
    const struct watched_space *watched = watched_space_peek();
    if (task != NULL && !run.is_booting && watched != NULL && watched->is_instrumented) {
        follow_ticks();
        note_given(task, (uintptr_t)value);
    }
}

void frames_note_access(struct operation operation)
{
    bt_task *task = running_task();
    if (task == NULL) {
        return;
    }
    follow_ticks();
    look_at_written(task);
    const uintptr_t address = (uintptr_t)operation.object;
    if (operation.size == sizeof(void *) && operation_writes(operation.kind) &&
        address % sizeof(void *) == 0 &&
        (!stack_range_holds(stack_range_of(task), address) || is_watched(task, address))) {
        frames.written = operation.object;
        lower_limit();
    }
}

/* Others may be about to use it, or may have been told that they can. */
static void end_frame(struct watched_frames *watched, struct watched_frame frame)
{
    const void *start = (const void *)frame.start;
    const size_t size = frame.end - frame.start;
    watched->returned = frame;
    access_forget(start, size);
    if (run.node->task_count == 1 || !preempt_sees_accesses()) {
        return;
    }
    run.site = (bt_site)(frame.code | SITE_ADDRESS_TAG);
    sight_catch_up();
    /* One tick ends its life and the next covers it, so a search puts a use between them. */
    step_touch(start, size, true);
    /* Where every access is a point, the ticks are to be those of scripts that count them. */
    if (!shared_sites_are_all()) {
        watched->stands_at_return = true;
        preempt_before((struct operation){OPERATION_COMPUTE, NULL, 0});
        watched->stands_at_return = false;
        step_touch(start, size, true);
    }
}

/* A frame that ended lower down was left with no hook, as by longjmp. */
static void note_ending(bt_task *task, uintptr_t stack_pointer, uintptr_t frame_pointer)
{
    struct watched_frames *watched = task->watched_frames;
    if (stack_pointer + sizeof(void *) < array_last(&watched->live).start ||
        !stack_range_holds(stack_range_of(task), stack_pointer)) {
        return;
    }
    const struct ending_frame ending = stack_find_ending(stack_pointer, frame_pointer);
    struct watched_frame ended = {0};
    while (watched->live.count > 0 && array_last(&watched->live).end <= ending.end) {
        const struct watched_frame frame = watched->live.items[--watched->live.count];
        ended = frame.end == ending.end && ended.end == 0 ? frame : ended;
    }
    if (ended.end != 0) {
        ended.code = ending.code != 0 ? ending.code : ended.code;
        end_frame(watched, ended);
    }
}

void gate_frame_ends(uintptr_t stack_pointer, uintptr_t frame_pointer)
{
    bt_task *task = run.is_booting ? NULL : running_task();
    if (task == NULL) {
        return;
    }
    look_at_written(task);
    const struct watched_frames *watched = task->watched_frames;
    if (watched != NULL && watched->live.count > 0) {
        note_ending(task, stack_pointer, frame_pointer);
    }
    GATE->frames.return_limit = watched == NULL || watched->live.count == 0
                                    ? UINTPTR_MAX
                                    : array_last(&watched->live).start - sizeof(void *);
}

static bool set_dead(const bt_task *owner, uintptr_t address, struct dead_memory *dead)
{
    const struct watched_frames *watched = owner->watched_frames;
    *dead = (struct dead_memory){
        owner->actor.name->text,
        .function = watched != NULL && frame_holds(&watched->returned, address) ? watched->returned.code : 0};
    return true;
}

/* A stack that the program has provided may lie among other things, and go on to other uses. */
static bool is_only_a_stack(uintptr_t address, unsigned flags)
{
    const struct area *area = space_area_at(seat_current->space, address);
    return area != NULL && (area->flags & flags) == flags;
}

bool frames_is_own_dead(const void *address, struct dead_memory *dead)
{
    const bt_task *task = running_task();
    struct walked_frame frame;
    return task != NULL && stack_range_holds(stack_range_of(task), (uintptr_t)address) &&
           (stack_holding(address) != NULL || is_only_a_stack((uintptr_t)address, AREA_STACK)) &&
           stack_look_up(task, (uintptr_t)address, &frame) == STACK_DEAD &&
           set_dead(task, (uintptr_t)address, dead);
}

static bool is_dead_in(bt_task *owner, uintptr_t address, struct dead_memory *dead)
{
    const struct watched_frames *watched = owner->watched_frames;
    if (watched != NULL && watched->stands_at_return && frame_holds(&watched->returned, address)) {
        return set_dead(owner, address, dead);
    }
    if (!stack_range_holds(stack_range_of(owner), address) || is_watched(owner, address)) {
        return false;
    }
    struct walked_frame frame;
    const enum stack_finding finding = stack_look_up(owner, address, &frame);
    if (finding == STACK_IN_FRAME && address >= frame.start) {
        watch(owner, &frame);
    }
    return finding == STACK_DEAD && set_dead(owner, address, dead);
}

static bool thread_memory_holds(const struct seat *seat, uintptr_t address)
{
    return seat->space == seat_current->space && address >= (uintptr_t)seat->stack_bottom &&
           address < end_of_thread_memory(seat);
}

/* libc keeps the stack for another thread, and until then leaves its own pointer at the top. */
static bool is_of_ended_thread(uintptr_t address, struct dead_memory *dead)
{
    const struct thread *thread = NULL;
    for (size_t left = frames.ended.count; left > 0 && thread == NULL; left--) {
        thread = thread_memory_holds(&frames.ended.items[left - 1]->seat, address)
                     ? frames.ended.items[left - 1]
                     : NULL;
    }
    if (thread == NULL) {
        return false;
    }
    TASKS_EACH (task) {
        if (task->actor.seat != seat_home && thread_memory_holds(task->actor.seat, address)) {
            return false;
        }
    }
    const void *const *pointer = thread->seat.thread_pointer;
    *dead = (struct dead_memory){thread_name(thread), .has_thread_ended = true,
                                 .is_thread_local = address >= (uintptr_t)thread->seat.stack_top};
    return thread == thread_of_main ||
           (is_only_a_stack(address, AREA_STACK | AREA_RESERVED) &&
            user_measure((long)pointer, sizeof *pointer, PROT_READ) == sizeof *pointer &&
            *pointer == pointer);
}

bool frames_is_dead(struct operation operation, struct dead_memory *dead)
{
    const bt_task *task = running_task();
    const uintptr_t address = (uintptr_t)operation.object;
    if (task == NULL || address < seat_current->space->start + SPACE_STACK_OFFSET) {
        return false;
    }
    if (stack_range_holds(stack_range_of(task), address)) {
        return !operation_is_plain(operation.kind) && !is_watched(task, address) &&
               frames_is_own_dead(operation.object, dead);
    }
    if (thread_memory_holds(seat_current, address) ||
        (stack_holding(operation.object) == NULL && !is_only_a_stack(address, AREA_STACK))) {
        return false;
    }
    /* Whether or not the access is a point, its tick cannot change places with the frame's end. */
    step_touch(operation.object, operation.size, false);
    bt_task *owner = task_with_stack_at(operation.object);
    return owner != NULL ? is_dead_in(owner, address, dead) : is_of_ended_thread(address, dead);
}

static void emit_owner(const char *text, uintptr_t code)
{
    emit_detail(SITE_NONE, "%s", text);
    emit_frames(seat_current->space, &(struct backtrace){1, {code}});
}

/* Nothing tells which of the frames that have lain there the pointer was taken from. */
void frames_emit_owners(const struct dead_memory *dead, uintptr_t address)
{
    if (dead->function != 0) {
        emit_owner("the frame ended", dead->function);
        return;
    }
    uintptr_t shown[OWNERS_SHOWN_MAX] = {0};
    size_t count = 0;
    const size_t logged = GATE->frames.logged_bytes / sizeof(struct logged_call);
    for (size_t back = 1; back <= MIN(logged, CALL_LOG_ENTRIES) && count < OWNERS_SHOWN_MAX;
         back++) {
        const struct logged_call *call = &GATE->frames.log[(logged - back) % CALL_LOG_ENTRIES];
        struct walk walk;
        walk_begin_at_call(&walk, call->code, call->stack_pointer + sizeof(void *),
                           call->frame_pointer);
        bool is_new = address >= call->stack_pointer;
        for (size_t at = 0; at < count; at++) {
            is_new &= shown[at] != call->code;
        }
        if (is_new && walk_step(&walk) && address >= walk.frame.start && address < walk.frame.end) {
            emit_owner(count == 0 ? "the last frame there was" : "and before that",
                       walk.frame.code);
            shown[count++] = call->code;
        }
    }
}
