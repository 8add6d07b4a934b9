#include "engine/kernel/calls/spares.h"

#include "engine/base/invariant.h"
#include "engine/core/run.h"
#include "engine/kernel/calls/processes.h"
#include "engine/kernel/thread.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/space.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"
#include "engine/protocol/gate.h"

#include <linux/sched.h>

struct kept_clone {
    struct gate_spare *spare;
    struct clone_args request;
    const struct saved_frame *saved;
    uint64_t blocked; /* all signals, until libc has set the thread up */
};

static RARELY_WRITTEN struct {
    struct kept_clone clones[GATE_SPARES_MAX];
    size_t count;
    struct gate_spare *announced;
    uint64_t serial;  /* of the space that they belong to */
    uint64_t blocked; /* by their creator, which libc has each of them inherit */
} kept;

static struct thread
    *users[GATE_SPARES_MAX]; /* the latest on each stack, or NULL if it is coming */
static size_t used;

void gate_spare_announce(struct gate_spare *spare)
{
    INVARIANT(run.is_booting && kept.count < GATE_SPARES_MAX);
    kept.announced = spare;
    kept.serial = seat_current->space->serial;
    kept.blocked = thread_current()->blocked;
}

bool spares_keep(const struct clone_args *request, const struct frame *frame)
{
    if (kept.announced == NULL) {
        return false;
    }
    kept.clones[kept.count++] =
        (struct kept_clone){kept.announced, *request, frame_save(frame), thread_current()->blocked};
    kept.announced->id = (const int *)request->child_tid;
    kept.announced = NULL;
    return true;
}

/* libc would use a stack again once it is free, and so its handle, which a fault in the program's
 * own threads may need. Returns `used` if none is free. */
static size_t find_freed(void)
{
    for (size_t left = used; left > 0; left--) {
        const struct thread *user = users[left - 1];
        if (user != NULL && user->has_ended &&
            (user->is_joined || user->is_reaped || user->is_detached)) {
            return left - 1;
        }
    }
    return used;
}

struct gate_spare *gate_spare_take(bool *has_started)
{
    if (kept.count == 0 || seat_current->space->serial != kept.serial) {
        return NULL;
    }
    struct thread *parent = thread_current();
    const bool has_fresh = used < kept.count && parent->blocked == kept.blocked;
    const size_t place = has_fresh && parent->is_hosting ? used : find_freed();
    *has_started = place == used;
    if (*has_started && !has_fresh) {
        return NULL;
    }
    const struct kept_clone *clone = &kept.clones[place];
    users[place] = NULL;
    parent->wants_child = &users[place];
    if (*has_started) {
        used++;
        parent->blocked = clone->blocked;
        processes_create_thread(&clone->request, &clone->saved->frame);
        parent->blocked = kept.blocked;
    }
    return clone->spare;
}

struct gate_spare *gate_spare_being_joined(void)
{
    const struct thread *joined = thread_current()->intent.joined;
    for (size_t at = 0; at < used; at++) {
        if (users[at] == joined && joined->seat.stack_bottom == kept.clones[at].spare->stack) {
            return kept.clones[at].spare;
        }
    }
    return NULL;
}

bool gate_join_is_mutual(void)
{
    const struct thread *self = thread_current();
    return self->intent.joined->intent.joined == self;
}

bool spares_have_user(const struct thread *thread)
{
    for (size_t at = 0; at < used; at++) {
        if (users[at] == thread) {
            return true;
        }
    }
    return false;
}
