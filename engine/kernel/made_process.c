/* What /proc says of a process and its threads. */
#include "engine/base/array.h"
#include "engine/base/list.h"
#include "engine/base/text.h"
#include "engine/core/node.h"
#include "engine/core/scratch.h"
#include "engine/core/task.h"
#include "engine/kernel/call.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/disk_file.h"
#include "engine/kernel/identity.h"
#include "engine/kernel/made_files.h"
#include "engine/kernel/made_memory.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/process.h"
#include "engine/kernel/settings.h"
#include "engine/kernel/signal.h"
#include "engine/kernel/thread.h"
#include "engine/memory/space.h"
#include "engine/models/disk/caller.h"
#include "engine/models/disk/disk.h"
#include "engine/models/disk/path.h"
#include "engine/platform/region.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/types.h>

enum {
    PAGE_KILOBYTES = PAGE_BYTES / 1024,
    USUAL_PRIORITY = 20,
};

static bool find_process(struct made_subject *subject)
{
    const pid_t id = (pid_t)subject->number;
    subject->thread = process_find_thread(id);
    subject->process = subject->thread != NULL ? subject->thread->process : process_find(id);
    if (subject->thread == NULL && subject->process != NULL) {
        subject->thread = settings_first_thread(subject->process);
    }
    return subject->process != NULL;
}

static number_array list_processes(const struct made_subject *subject)
{
    number_array numbers = {0};
    PROCESSES_EACH(process)
    {
        if (process->node == subject->process->node) {
            array_push(&numbers, (unsigned)process->id);
        }
    }
    return numbers;
}

static bool find_thread(struct made_subject *subject)
{
    const struct process *process = subject->process;
    return find_process(subject) && subject->process == process;
}

/* The first is listed for as long as the process is. */
static number_array list_threads(const struct made_subject *subject)
{
    number_array numbers = {0};
    array_push(&numbers, (unsigned)subject->process->id);
    LIST_EACH (link, &subject->process->threads) {
        array_push(&numbers, (unsigned)CONTAINER_OF(link, struct thread, link)->id);
    }
    return numbers;
}

static bool find_descriptor(struct made_subject *subject)
{
    return descriptors_entry_of(subject->process, subject->number) != NULL;
}

static number_array list_descriptors(const struct made_subject *subject)
{
    return descriptors_list(subject->process);
}

const struct made_series made_processes = {find_process, list_processes};
static const struct made_series threads = {find_thread, list_threads};
static const struct made_series descriptors = {find_descriptor, list_descriptors};

static void lead_to_inode(struct inode *inode, struct made_file *link)
{
    link->target = inode;
    path_of_inode(inode, &link->text);
    text_append(&link->text, inode->links == 0 ? " (deleted)" : "");
}

static void lead_to_descriptor(const struct made_subject *subject, struct made_file *link)
{
    struct open_file *file = descriptors_entry_of(subject->process, subject->number)->file;
    if (disk_file_of(file) != NULL) {
        lead_to_inode(disk_file_of(file)->inode, link);
        return;
    }
    link->object = file;
    struct stat status;
    open_file_describe(file, &status);
    const char *label = open_file_label(file);
    if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) {
        text_format(&link->text, "%s:[%" PRIu64 "]", S_ISFIFO(status.st_mode) ? "pipe" : "socket",
                    status.st_ino);
    } else if (S_ISCHR(status.st_mode)) {
        text_append(&link->text, *label == '/' ? label : "/dev/null");
    } else {
        text_format(&link->text, "anon_inode:[%.*s]", (int)strcspn(label, " "), label);
    }
}

static void lead_to_working_folder(const struct made_subject *subject, struct made_file *link)
{
    struct inode *working = subject->process->working;
    if (!subject->process->has_ended) {
        lead_to_inode(working != NULL ? working : disk_current()->home, link);
    }
}

static void tell_executable(const struct made_subject *subject, struct text *out)
{
    const struct process *process = subject->process;
    if (!process->has_ended) {
        /* A sanitizer hands the path to a real program, which names the frames of its reports. */
        const char *real =
            call_is_a_sanitizers(call_current()) ? space_real_executable(process->space) : NULL;
        text_append(out, real != NULL ? real : process->executable);
    }
}

/* A task of a test, and a process that has ended, go by the name of their executable. */
static const char *title_of(const struct made_subject *subject)
{
    return subject->thread != NULL && subject->thread->title[0] != '\0'
               ? subject->thread->title
               : scratch_format("%.*s", (int)sizeof subject->thread->title - 1,
                                basename(subject->process->executable));
}

static void tell_title(const struct made_subject *subject, struct text *out)
{
    text_format(out, "%s\n", title_of(subject));
}

static long take_title(const struct made_subject *subject, const char *text)
{
    struct thread *thread = subject->thread;
    if (thread == NULL || subject->process != process_current()) {
        return -EINVAL;
    }
    settings_set_title(thread, text, strlen(text));
    return 0;
}

static const char *state_of(const struct made_subject *subject)
{
    const struct thread *thread = subject->thread;
    const bool is_waiting = thread == NULL || (thread->task != NULL && thread->task->is_waiting);
    return subject->process->has_ended    ? "Z (zombie)"
           : subject->process->is_stopped ? "T (stopped)"
           : is_waiting                   ? "S (sleeping)"
                                          : "R (running)";
}

static struct settings settings_of(const struct made_subject *subject)
{
    return subject->thread != NULL ? subject->thread->settings : (struct settings){0};
}

struct signal_sets {
    uint64_t pending, shared, blocked, ignored, caught;
};

static struct signal_sets signal_sets_of(const struct made_subject *subject)
{
    struct signal_sets sets = {.blocked = subject->thread != NULL ? subject->thread->blocked : 0};
    ARRAY_EACH (signal, &subject->process->pending) {
        const uint64_t bit = signal_bit(signal->info.si_signo);
        sets.shared |= signal->is_for_process ? bit : 0;
        sets.pending |= !signal->is_for_process && signal->target == subject->thread ? bit : 0;
    }
    for (int number = 1; number < NSIG; number++) {
        const uintptr_t handler = signal_action_of(subject->process, number).handler;
        sets.ignored |= handler == (uintptr_t)SIG_IGN ? signal_bit(number) : 0;
        sets.caught |= handler > (uintptr_t)SIG_IGN ? signal_bit(number) : 0;
    }
    return sets;
}

/* The 52 fields of proc_pid_stat(5). */
static void tell_stat(const struct made_subject *subject, struct text *out)
{
    const struct process *process = subject->process;
    const struct settings settings = settings_of(subject);
    const struct memory_use use = made_memory_use(process);
    const struct signal_sets sets = signal_sets_of(subject);
    text_format(out, "%u (%s) %c %d %d %d 0 -1 0 0 0 0 0 %ld 0 0 0 %d %d %zu 0 0 ", subject->number,
                title_of(subject), *state_of(subject), identity_parent_of(process), process->group,
                process->session, made_files_ticks(), USUAL_PRIORITY + settings.nice, settings.nice,
                MAX(process->threads.count, 1));
    text_format(out, "%zu %zu %" PRIu64 " 0 0 %" PRIuPTR " 0 0 ", use.mapped * PAGE_BYTES,
                use.resident, process->limits[RLIMIT_RSS].rlim_cur, (uintptr_t)process->words);
    text_format(out, "%u %u %u %u 0 0 0 %d %u 0 %d 0 0 0 0 0 ", (unsigned)sets.pending & INT_MAX,
                (unsigned)sets.blocked & INT_MAX, (unsigned)sets.ignored & INT_MAX,
                (unsigned)sets.caught & INT_MAX,
                process->is_under_test ? SIGCHLD : process->exit_signal,
                settings_processor(&settings), settings.policy);
    text_format(out, "%" PRIuPTR " %" PRIuPTR " %" PRIuPTR " %" PRIuPTR " %" PRIuPTR " %d\n",
                process->has_ended ? 0 : process->space->break_start, (uintptr_t)process->words,
                (uintptr_t)process->environment, (uintptr_t)process->environment,
                (uintptr_t)process->end, process->has_ended ? process->status : 0);
}

static void tell_statm(const struct made_subject *subject, struct text *out)
{
    const struct memory_use use = made_memory_use(subject->process);
    text_format(out, "%zu %zu 0 %zu 0 %zu 0\n", use.mapped, use.resident, use.code,
                use.data + use.stack);
}

static void append_memory_use(const struct process *process, struct text *out)
{
    const struct memory_use use = made_memory_use(process);
    const struct {
        const char *name;
        size_t pages;
    } rows[] = {{"VmPeak", use.mapped},  {"VmSize", use.mapped},  {"VmLck", 0},
                {"VmHWM", use.resident}, {"VmRSS", use.resident}, {"RssAnon", use.resident},
                {"RssFile", 0},          {"RssShmem", 0},         {"VmData", use.data},
                {"VmStk", use.stack},    {"VmExe", use.code},     {"VmSwap", 0}};
    for (size_t at = 0; !process->has_ended && at < ARRAY_LENGTH(rows); at++) {
        text_format(out, "%s:\t%8zu kB\n", rows[at].name, rows[at].pages * PAGE_KILOBYTES);
    }
}

/* "0-1,3" */
static void append_ranges(unsigned set, struct text *out)
{
    while (set != 0) {
        const int first = __builtin_ctz(set);
        const int count = __builtin_ctz(~(set >> first));
        set &= ~0U << (first + count);
        text_format(out, count == 1 ? "%d" : "%d-%d", first, first + count - 1);
        text_append(out, set == 0 ? "" : ",");
    }
}

static void tell_status(const struct made_subject *subject, struct text *out)
{
    const struct process *process = subject->process;
    const struct settings settings = settings_of(subject);
    const struct signal_sets sets = signal_sets_of(subject);
    text_format(out, "Name:\t%s\nUmask:\t%04o\nState:\t%s\nTgid:\t%d\nNgid:\t0\nPid:\t%u\n",
                title_of(subject), process->creation_mask, state_of(subject), process->id,
                subject->number);
    text_format(out, "PPid:\t%d\nTracerPid:\t0\n", identity_parent_of(process));
    for (const char *kind = "UG"; *kind != '\0'; kind++) {
        text_format(out, "%cid:\t%d\t%d\t%d\t%d\n", *kind, NODE_USER_ID, NODE_USER_ID, NODE_USER_ID,
                    NODE_USER_ID);
    }
    text_format(out, "FDSize:\t%zu\nGroups:\t%d \n",
                round_up(process->descriptors.own.count + 1, 64), NODE_USER_ID);
    append_memory_use(process, out);
    text_format(out,
                "Threads:\t%zu\nSigPnd:\t%016" PRIx64 "\nShdPnd:\t%016" PRIx64
                "\nSigBlk:\t%016" PRIx64 "\nSigIgn:\t%016" PRIx64 "\nSigCgt:\t%016" PRIx64 "\n",
                MAX(process->threads.count, 1), sets.pending, sets.shared, sets.blocked,
                sets.ignored, sets.caught);
    text_format(out,
                "CapInh:\t%016x\nCapPrm:\t%016x\nCapEff:\t%016x\nNoNewPrivs:\t%d\nSeccomp:\t0\n"
                "Cpus_allowed:\t%x\nCpus_allowed_list:\t",
                0U, 0U, 0U, settings.gains_no_privileges, settings_processors(&settings));
    append_ranges(settings_processors(&settings), out);
    text_append(out, "\nMems_allowed:\t1\nMems_allowed_list:\t0\nvoluntary_ctxt_switches:\t0\n"
                     "nonvoluntary_ctxt_switches:\t0\n");
}

static void append_limit(rlim_t limit, struct text *out)
{
    text_format(out, "%-20s ",
                limit == RLIM_INFINITY ? "unlimited" : scratch_format("%" PRIu64, limit));
}

static void tell_limits(const struct made_subject *subject, struct text *out)
{
    static const char *const rows[RLIMIT_NLIMITS][2] = {
        {"cpu time", "seconds"},    {"file size", "bytes"},      {"data size", "bytes"},
        {"stack size", "bytes"},    {"core file size", "bytes"}, {"resident set", "bytes"},
        {"processes", "processes"}, {"open files", "files"},     {"locked memory", "bytes"},
        {"address space", "bytes"}, {"file locks", "locks"},     {"pending signals", "signals"},
        {"msgqueue size", "bytes"}, {"nice priority", ""},       {"realtime priority", ""},
        {"realtime timeout", "us"}};
    text_format(out, "%-25s %-20s %-20s %-10s\n", "Limit", "Soft Limit", "Hard Limit", "Units");
    for (size_t at = 0; at < ARRAY_LENGTH(rows); at++) {
        text_format(out, "Max %-21s ", rows[at][0]);
        append_limit(subject->process->limits[at].rlim_cur, out);
        append_limit(subject->process->limits[at].rlim_max, out);
        text_format(out, "%-*s\n", *rows[at][1] == '\0' ? 0 : 10, rows[at][1]);
    }
}

/* A thread's are the same, less the first. */
const struct made_entry made_process_entries[] = {
    MADE_FOLDER("task",
                {"", MADE_DIRECTORY, .entries = made_process_entries + 1, .series = &threads}),
    MADE_FOLDER("fd", {"", MADE_LINK, .lead = lead_to_descriptor, .series = &descriptors}),
    {"exe", MADE_LINK, .tell = tell_executable},
    {"cwd", MADE_LINK, .lead = lead_to_working_folder},
    {"root", MADE_LINK, .text = "/"},
    {"comm", MADE_WRITABLE, .tell = tell_title, .take = take_title},
    MADE_BY("stat", tell_stat),
    MADE_BY("statm", tell_statm),
    MADE_BY("status", tell_status),
    MADE_BY("limits", tell_limits),
    MADE_BY("maps", made_memory_tell_maps),
    MADE_BY("smaps", made_memory_tell_smaps),
    MADE_BY("cmdline", made_memory_tell_words),
    MADE_BY("environ", made_memory_tell_environment),
    MADE_BY("auxv", made_memory_tell_auxiliary_vector),
    MADE_TEXT("cgroup", "0::/\n"),
    MADE_TEXT("oom_score_adj", "0\n"),
    MADE_TEXT("mounts", "/dev/root / ext4 rw,relatime 0 0\n"
                        "devtmpfs /dev devtmpfs rw 0 0\n"
                        "tmpfs /dev/shm tmpfs rw 0 0\n"
                        "proc /proc proc rw 0 0\n"
                        "sysfs /sys sysfs ro 0 0\n"),
    MADE_TEXT("mountinfo", "2 1 259:1 / / rw,relatime - ext4 /dev/root rw\n"
                           "3 2 0:3 / /dev rw - devtmpfs devtmpfs rw\n"
                           "4 3 0:4 / /dev/shm rw - tmpfs tmpfs rw\n"
                           "5 2 0:5 / /proc rw - proc proc rw\n"
                           "6 2 0:6 / /sys ro - sysfs sysfs ro\n"),
    {0},
};
