#include "engine/accesses/frames.h"

#include "engine/accesses/frames_stack.h"
#include "engine/accesses/frames_walk.h"
#include "engine/accesses/frames_watch.h"
#include "engine/accesses/watched_space.h"
#include "engine/core/name.h"
#include "engine/core/run.h"
#include "engine/core/site.h"
#include "engine/core/task.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/call.h"
#include "engine/kernel/calls/spares.h"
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
    OWNERS_SHOWN_MAX = 3
};

/* A stack that the program has provided may lie among other things, and go on to other uses. */
static bool is_in_area(uintptr_t address, unsigned flags)
{
    const struct area *area = space_area_at(seat_current->space, address);
    return area != NULL && (area->flags & flags) == flags;
}

static bool is_in_a_stack(uintptr_t address)
{
    return stack_holding((const void *)address) != NULL || is_in_area(address, AREA_STACK);
}

bool frames_is_own_dead(const void *place, struct dead_memory *dead)
{
    const uintptr_t address = (uintptr_t)place;
    const bt_task *task = frames_watch_task();
    struct walked_frame frame;
    *dead = (struct dead_memory){.thread = run_actor_name()};
    return task != NULL && stack_range_holds(stack_range_of(task), address) &&
           is_in_a_stack(address) && stack_look_up(task, address, &frame) == STACK_DEAD;
}

static bool is_dead_in(bt_task *owner, uintptr_t address, uintptr_t given_by,
                       struct dead_memory *dead)
{
    *dead = (struct dead_memory){
        owner->actor.name->text,
        .function = given_by != 0 ? given_by : frames_watch_last_owner(owner, address)};
    if (frames_watch_is_returning(owner, address)) {
        return true;
    }
    if (!stack_range_holds(stack_range_of(owner), address) || frames_watch_has(owner, address)) {
        return false;
    }
    struct walked_frame frame;
    const enum stack_finding finding = stack_look_up(owner, address, &frame);
    if (finding != STACK_IN_FRAME || address < frame.start) {
        return finding == STACK_DEAD;
    }
    /* Had this frame's address been given away, it would be watched: the pointer is the old one. */
    if (given_by != 0 && watched_space_has_code(frame.code)) {
        return true;
    }
    frames_watch_add(owner, (struct watched_frame){frame.start, frame.end, frame.code});
    return false;
}

/* Returns the live thread that has them there, or NULL. */
static const bt_task *watch_thread_locals(uintptr_t address)
{
    TASKS_EACH (task) {
        const struct seat *seat = task->actor.seat;
        const struct stack_range range = stack_range_of_seat(seat);
        if (seat != seat_home && task->thread != NULL && !task->thread->has_ended &&
            stack_range_holds(range, address)) {
            if (!frames_watch_has(task, address)) {
                frames_watch_add(task,
                                 (struct watched_frame){(uintptr_t)seat->stack_top, range.top, 0});
            }
            return task;
        }
    }
    return NULL;
}

/* libc keeps a stack for another thread, and until then leaves its own pointer at the top. */
static bool is_of_ended_thread(uintptr_t address, struct dead_memory *dead)
{
    const struct thread *thread = frames_watch_ended_at(address);
    if (thread == NULL) {
        return false;
    }
    const void *const *pointer = thread->seat.thread_pointer;
    *dead = (struct dead_memory){thread_name(thread), .has_thread_ended = true,
                                 .is_thread_local = address >= (uintptr_t)thread->seat.stack_top};
    return thread == thread_of_main || spares_have_user(thread) ||
           (is_in_area(address, AREA_STACK | AREA_RESERVED) &&
            user_measure((long)pointer, sizeof *pointer, PROT_READ) == sizeof *pointer &&
            *pointer == pointer);
}

bool frames_is_dead(struct operation operation, struct dead_memory *dead)
{
    const uintptr_t address = (uintptr_t)operation.object;
    const bt_task *task =
        address < seat_current->space->start + SPACE_STACK_OFFSET ? NULL : frames_watch_task();
    if (task == NULL) {
        return false;
    }
    if (stack_range_holds(stack_range_of(task), address)) {
        return !operation_is_plain(operation.kind) && !frames_watch_has(task, address) &&
               frames_is_own_dead(operation.object, dead);
    }
    if (stack_range_holds(stack_range_of_seat(seat_current), address) || !is_in_a_stack(address)) {
        return false;
    }

    const uintptr_t given_by = frames_watch_note_foreign(address);
    bt_task *owner = task_with_stack_at(operation.object);
    /* The first thread's task outlasts it. */
    const bool is_alive = owner != NULL && (owner->thread == NULL || !owner->thread->has_ended);
    const bt_task *holder = is_alive ? owner : watch_thread_locals(address);
    const bool is_dead = is_alive ? is_dead_in(owner, address, given_by, dead)
                                  : holder == NULL && is_of_ended_thread(address, dead);
    frames_watch_touch(holder, address);
    return is_dead;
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
