/* The worker is gdb's own child. Its job is in the channel before it starts and it talks to nobody,
 * so there is no watchdog, and gdb's `run` starts the same run again. */
#include "recorder/replay/gdb.h"

#include "recorder/replay/replay.h"
#include "recorder/worker/catalog.h"
#include "recorder/worker/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The commands are constant, so that nothing from a trace can become part of one. engine/core/gdb.c
 * has the names. */
#define FACT(name) "*(unsigned long *)&bt_gdb_" #name
#define QUIETLY(command) "pipe " command " | cat >/dev/null\n"

/* clang-format off */
static const char commands[] =
    "set startup-with-shell off\n"
    
    "set print thread-events off\n"
    "set confirm off\n"
    "handle SIGSEGV SIGSYS SIGBUS SIGFPE SIGILL SIGABRT nostop noprint pass\n"
    QUIETLY("skip -rfunction ^bt_.*_at$")
    QUIETLY("skip -gfile engine/*/*.[ch]")
    QUIETLY("skip -gfile engine/*/*/*.[ch]")
    "set $bt_known = 0\n"
    "define bt-add-modules\n"
    "  while $bt_known < " FACT(module_count) "\n"
    "    set $bt_module = (unsigned long *)&bt_gdb_modules + 2 * $bt_known++\n"
    "    eval \"pipe add-symbol-file /proc/%lu/fd/%lu -o %#lx | cat >/dev/null\", " FACT(process) ", $bt_module[0], $bt_module[1]\n"
    "  end\n"
    "end\n"
    QUIETLY("break *bt_gdb_land")
    "commands\n"
    "  silent\n"
    "  bt-add-modules\n"
    "  if " FACT(tick) " != " FACT(wanted) "\n"
    "    printf \"Tick %lu runs none of your code; the next that does is tick %lu.\\n\", "
             FACT(wanted) ", " FACT(tick) "\n"
    "  end\n"
    "  printf \"At the start of tick %lu. 'continue' goes on to the end of the run.\\n\", "
           FACT(tick) "\n"
    "  eval \"tbreak *%#lx\", " FACT(address) "\n"
    /* `next` passes the prologue, and is an error where there are no lines. */
    "  eval \"pipe info line *%#lx | grep -q ^Line\", " FACT(address) "\n"
    "  if " FACT(is_call) " && $_shell_exitcode == 0\n"
    "    commands\n"
    "      silent\n"
    "      next\n"
    "    end\n"
    "  end\n"
    "  continue\n"
    "end\n"
    /* The condition does the work, and is never true. */
    QUIETLY("break *bt_gdb_write if (*(char *)" FACT(place) " = " FACT(byte) ") * (" FACT(place) " = 0)")
    QUIETLY("break *bt_gdb_end")
    "commands\n"
    "  silent\n"
    "  bt-add-modules\n"
    "  set var " FACT(was_told) " = 1\n"
    "  if " FACT(wanted) " != -1\n"
    "    printf \"Tick %lu runs none of your code, and no later tick does.\\n\", "
             FACT(wanted) "\n"
    "  end\n"
    "  printf \"The run ends at tick %lu\", " FACT(tick) "\n"
    "  if " FACT(is_wrong) "\n"
    "    echo :\\040\n"
    "    with print address off -- output *(char **)&bt_gdb_message\n"
    "  end\n"
    "  if $bt_output_differs && !" FACT(is_wrong) "\n"
    "    echo : the standard output differs from the plain run's\n"
    "  end\n"
    "  echo \\n\n"
    "  if " FACT(address) " != 0\n"
    "    while (unsigned long)$pc - " FACT(address) " > 1\n"
    "      up-silently\n"
    "    end\n"
    "    frame\n"
    "  end\n"
    "end\n";
/* clang-format on */

/* gdb's worker makes only the one run, so it has no output to compare with. This replay has, and
 * leaves in `output_differs` what the worker cannot find out. */
static bool check_replay(struct trace *trace, const struct program *program, uint64_t tick,
                         bool *output_differs, struct error *error)
{
    const uint64_t count = trace_summary(trace)->tick_count;
    if (tick >= count) {
        return count == 0
                   ? error_set(error, "the run has no ticks")
                   : error_set(error, "there is no tick %" PRIu64 "; they run from 0 to %" PRIu64,
                               tick, count - 1);
    }
    struct mismatch mismatch;
    const bool is_sound =
        replay_run(trace, program, &mismatch, error) &&
        (!mismatch.exists || mismatch.tick >= tick ||
         error_set(error,
                   "%s does not repeat the run as far as tick %" PRIu64 ": at tick %" PRIu64
                   " the trace has %s, and the program %s",
                   program_name(program), tick, mismatch.tick, text_string(&mismatch.recorded),
                   text_string(&mismatch.repeated)));
    *output_differs =
        is_sound && !mismatch.exists && trace_summary(trace)->failure == FAILURE_OUTPUT;
    mismatch_free(&mismatch);
    return is_sound;
}

/* Returns the descriptor of a channel that holds the job, or -1. */
static int prepare_job(struct trace *trace, const struct program *program, uint64_t tick,
                       struct error *error)
{
    struct worker worker = {.program = program};
    SCOPED(array_release) pick_array picks = {0};
    struct finished_run run;
    int memory = -1;
    if (replay_read_run(trace, &picks, &run, error) &&
        catalog_index_of(&worker, &run.scenario, &run.test, error)) {
        struct request request = run_repeat(&run).request;
        request.job.flags |= JOB_IN_GDB;
        request.job.gdb_tick = tick;
        memory = worker_leave_job(program, &request, error);
    }
    worker_stop(&worker);
    return memory;
}

/* Ctrl-C is for gdb, as it would be under system(). */
static bool spawn_and_wait(const char *const *words, struct error *error)
{
    struct sigaction before;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_IGN}, &before);
    sigset_t defaults;
    sigemptyset(&defaults);
    sigaddset(&defaults, SIGINT);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    pid_t child = 0;
    int status = 0;
    const int failure =
        posix_spawnp(&child, words[0], NULL, &attributes, (char *const *)words, environ);
    if (failure == 0) {
        TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    }
    posix_spawnattr_destroy(&attributes);
    sigaction(SIGINT, &before, NULL);
    if (failure != 0) {
        return error_set(error, "cannot start gdb: %s", strerror(failure));
    }
    return status == 0 || error_set(error, "gdb ended with an error");
}

static bool write_item(int file, enum launch_item item, const char *text)
{
    return text == NULL || dprintf(file, "%c%s%c", item, text, '\0') > 0;
}

static bool write_launch(int file, const struct launch *launch)
{
    bool is_written = write_item(file, LAUNCH_FOLDER, launch->folder) &&
                      write_item(file, LAUNCH_INPUT, launch->input);
    ARRAY_EACH (word, &launch->words) {
        is_written = is_written && write_item(file, LAUNCH_WORD, *word);
    }
    ARRAY_EACH (variable, &launch->environment) {
        is_written = is_written && write_item(file, LAUNCH_VARIABLE, *variable);
    }
    return is_written;
}

static bool start(const char *worker, struct gdb_visit visit, int memory, int script, int launch,
                  struct error *error)
{
    char launch_variable[64];
    snprintf(launch_variable, sizeof launch_variable,
             "set environment " CHANNEL_LAUNCH_VARIABLE "=%d", launch);
    char script_path[32];
    char variable[64];
    snprintf(script_path, sizeof script_path, "/proc/self/fd/%d", script);
    snprintf(variable, sizeof variable, "set environment " CHANNEL_VARIABLE "=%d,-1", memory);
    const char *const ours[] = {"gdb", "-q",     "-se", worker,          "-x",  script_path,
                                "-ex", variable, "-ex", launch_variable, "-ex", "run"};
    SCOPED(array_release) ARRAY(const char *) words = {0};
    for (size_t at = 0; at < ARRAY_LENGTH(ours) + visit.flag_count; at++) {
        array_push(&words,
                   at < ARRAY_LENGTH(ours) ? ours[at] : visit.flags[at - ARRAY_LENGTH(ours)]);
    }
    array_push(&words, NULL);
    fflush(NULL);
    return spawn_and_wait(words.items, error);
}

bool gdb_run(struct trace *trace, const struct program *program, struct gdb_visit visit,
             struct error *error)
{
    bool output_differs = false;
    const int memory = check_replay(trace, program, visit.tick, &output_differs, error)
                           ? prepare_job(trace, program, visit.tick, error)
                           : -1;
    if (memory < 0) {
        return false;
    }
    const int script = memfd_create("backtick-gdb", 0);
    const int items = memfd_create("backtick-launch", 0);
    SCOPED(launch_free) struct launch launch = {0};
    const bool ran =
        launch_prepare(&launch, program, error) &&
        (fcntl(memory, F_SETFD, 0) == 0 &&
                 dprintf(script, "set $bt_output_differs = %d\n%s", output_differs, commands) > 0 &&
                 write_launch(items, &launch)
             ? start(launch.words.items[0], visit, memory, script, items, error)
             : error_set(error, "cannot prepare gdb: %s", strerror(errno)));
    close(items);
    close(script);
    close(memory);
    return ran;
}
