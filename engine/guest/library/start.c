/* A test program's first code: it tells the engine of itself, or if it was run directly starts a
 * supervisor. */
#include "engine/guest/interpose.h"
#include "engine/guest/library/library.h"
#include "engine/guest/sanitizer_runtime.h"
#include "engine/protocol/channel.h"
#include "engine/protocol/gate.h"

#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <time.h>
#include <unistd.h>

__attribute__((used, retain, section(CHANNEL_SECTION))) static const uint32_t version =
    CHANNEL_VERSION;

#define LINKERS(symbol) __asm__(symbol) __attribute__((weak, visibility("default")))

extern const char code_start[] __asm__("__start_backtick_code");
extern const char code_end[] __asm__("__stop_backtick_code");
extern const char *const labels_start[] __asm__("__start_bt_sometimes");
extern const char *const labels_end[] __asm__("__stop_bt_sometimes");
extern const char program_start[] __asm__("__executable_start");
extern const char program_end[] __asm__("__etext");
/* The link flags define these: for --races, and where gcc's race points have taken the place of
 * ASan's own checks. */
extern const char races_everywhere[] LINKERS("bt_every_task_races");
extern const char asan_is_partial[] LINKERS("bt_asan_is_partial");
extern Elf64_Dyn dynamic_section[] LINKERS("_DYNAMIC");

/* Makes sure that the section exists. */
__attribute__((used, section("bt_sometimes"))) static const char *const no_label = NULL;

static int no_main(int count, char **words, char **environment)
{
    (void)count, (void)words, (void)environment;
    return 0;
}

INTERPOSER int main(int count, char **words, char **environment) __attribute__((alias("no_main")));

static _Noreturn void refuse(const char *reason)
{
    dprintf(STDERR_FILENO, "%s\n", reason);
    _exit(2);
}

/* The link flags leave the path of the library's own backtick as the program's soname. */
static const char *linked_supervisor(void)
{
    const char *strings = NULL;
    const Elf64_Dyn *soname = NULL;
    for (const Elf64_Dyn *entry = dynamic_section; entry != NULL && entry->d_tag != DT_NULL;
         entry++) {
        strings = entry->d_tag == DT_STRTAB ? (const char *)entry->d_un.d_ptr : strings;
        soname = entry->d_tag == DT_SONAME ? entry : soname;
    }
    return strings == NULL || soname == NULL ? "" : strings + soname->d_un.d_val;
}

static _Noreturn void start_supervisor(int count, char **words, char **environment)
{
    char path[PATH_MAX] = "";
    char *command[count + 3];
    command[0] = "backtick";
    command[1] = "run";
    command[2] = readlink("/proc/self/exe", path, sizeof path - 1) > 0 ? path : words[0];
    memcpy((void *)(command + 3), (const void *)(words + 1), (size_t)count * sizeof *words);
    environ = environment;
    if (linked_supervisor()[0] == '/') {
        execv(linked_supervisor(), command);
    }
    execvp("backtick", command);
    dprintf(STDERR_FILENO, "%s: ", words[0]);
    refuse("this is a test program, and needs `backtick` on the PATH to run it");
}

static void check_read(const void *start, size_t size)
{
    const void *bad = asan_find_poison(start, size);
    if (bad != NULL) {
        asan_report(__builtin_return_address(0), __builtin_frame_address(0), &bad, bad, 0, size, 0);
    }
}

static struct linkage linkage = {code_start,
                                 code_end,
                                 labels_start,
                                 labels_end,
                                 .heaps = &heap_places,
                                 .flush = streams_flush,
                                 .has_buffers = streams_have_buffers,
                                 .note_stream_flags = streams_note_flags,
                                 .put_back_stream_flags = streams_put_back_flags};

__attribute__((destructor)) static void note_exit(void)
{
    linkage.is_exiting = true;
}

static void start(int count, char **words, char **environment)
{
    if (getauxval(GATE_AUXILIARY_TYPE) == 0) {
        start_supervisor(count, words, environment);
    }
    if (getauxval(GATE_AUXILIARY_TYPE) != CHANNEL_VERSION) {
        refuse("this program was built for another version of backtick; build it again");
    }
    if (getauxval(AT_BASE) == 0) {
        refuse("a test program must be linked dynamically");
    }
    if ((const char *)asan_start >= program_start && (const char *)asan_start < program_end) {
        refuse("ASan's runtime is linked statically, and would take the calls that backtick "
               "simulates; "
               "link with -shared-libsan (clang) or without -static-libasan (gcc)");
    }
    /* The compiler takes a weak symbol's address for that of its alias. */
    int (*volatile const linked_main)(int, char **, char **) = main;
    linkage.error_number = &errno;
    linkage.has_main = linked_main != no_main;
    linkage.races_everywhere = races_everywhere != NULL;
    linkage.asan_is_partial = asan_is_partial != NULL;
    linkage.check_read = asan_is_present() ? check_read : NULL;
    interpose_find_all();
    streams_start();
    gate_link(&linkage);
}

/* Before the constructors of every library. */
__attribute__((used, section(".preinit_array"))) static void (*const first)(int, char **,
                                                                            char **) = start;

/* So that no run has to. */
__attribute__((constructor)) static void read_time_zone(void)
{
    tzset();
}
