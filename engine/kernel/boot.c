#include "engine/kernel/boot.h"

#include "engine/base/array.h"
#include "engine/core/job.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/core/scheduler.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/devices.h"
#include "engine/kernel/exec.h"
#include "engine/kernel/process.h"
#include "engine/kernel/thread.h"
#include "engine/memory/seat.h"
#include "engine/memory/snapshot.h"
#include "engine/models/disk/disk.h"
#include "engine/models/disk/path.h"
#include "engine/platform/arena.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"
#include "engine/platform/system.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* Under exec, files keep their real times, so the date must be later than any of them. */
#define EXEC_DATE_SKEW BT_SECONDS(INT64_C(3652) * 24 * 60 * 60)

static PERSISTENT char *const *given_words, *const *given_environment;

static void start(void)
{
    static RARELY_WRITTEN struct actor actor;
    node_of_test = actor.node = node_new("test");
    node_of_test->skew = channel->is_exec != 0 ? EXEC_DATE_SKEW : 0;
    scheduler_begin_boot(&actor);
    run.phase = PHASE_ATOMIC;
    thread_of_main = thread_new(process_new_first(), NODE_PROCESS_ID);
    thread_of_main->has_seat = true;
    seat_current = seat_home = &thread_of_main->seat;
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++) {
        descriptors_add(device_open_standard(number), 0, false);
    }
    struct command command = {.path = given_words[0]};
    for (char *const *word = given_words + 1; *word != NULL; word++) {
        array_push(&command.words, *word);
    }
    for (char *const *variable = given_environment; *variable != NULL; variable++) {
        array_push(&command.environment, *variable);
    }
    struct place place;
    struct frame frame = {0};
    long result = path_resolve(disk_current()->home, command.path, PATH_FOLLOWS, &place);
    command.file = place.inode;
    result = result < 0 ? result : place.inode == NULL ? -ENOENT : exec_replace(&command, &frame);
    if (result < 0) {
        system_die("cannot execute %s%s: %s", command.path,
                   result == -ENOENT && place.inode != NULL ? ", for want of its interpreter" : "",
                   strerrordesc_np((int)-result));
    }
    run.phase = PHASE_OUTSIDE;
    frame_run(&frame);
}

void boot_run(char *const *words, char *const *environment)
{
    given_words = words;
    given_environment = environment;
    arena_begin_boot();
    run_boot(start);
    run.is_booting = false;
    run.phase = PHASE_OUTSIDE;
    snapshot_take(&channel->progress.heartbeat);
    arena_end_run();
}

void boot_end(const struct frame *frame)
{
    thread_of_main->call = NULL;
    thread_of_main->start = frame_save(frame);
    run_end_boot();
}
