/* What /proc and /sys say of the machine. */
#include "engine/base/array.h"
#include "engine/base/hash.h"
#include "engine/base/text.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/kernel/clocks.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/entropy.h"
#include "engine/kernel/identity.h"
#include "engine/kernel/made_files.h"
#include "engine/kernel/process.h"
#include "engine/kernel/thread.h"
#include "engine/models/disk/disk.h"
#include "engine/platform/region.h"

#include <inttypes.h>
#include <sys/param.h>
#include <time.h>

#define ALL_PROCESSORS "0-3\n"
_Static_assert(IDENTITY_PROCESSOR_COUNT == 4, "that list, and the masks of one hexadecimal digit");

enum {
    UUID_BYTES = 16
};

static bool find_processor(struct made_subject *subject)
{
    return subject->number < IDENTITY_PROCESSOR_COUNT;
}

static number_array list_processors(const struct made_subject *subject)
{
    (void)subject;
    number_array numbers = {0};
    for (unsigned number = 0; number < IDENTITY_PROCESSOR_COUNT; number++) {
        array_push(&numbers, number);
    }
    return numbers;
}

static const struct made_series processors = {find_processor, list_processors};

/* The flags are those of every processor that the engine runs on. cpuid may tell of more. */
static void tell_processors(const struct made_subject *subject, struct text *out)
{
    (void)subject;
    for (int number = 0; number < IDENTITY_PROCESSOR_COUNT; number++) {
        text_format(out,
                    "processor\t: %d\nvendor_id\t: backtick\ncpu family\t: 6\nmodel\t\t: 0\n"
                    "model name\t: backtick\nstepping\t: 0\ncpu MHz\t\t: %d.000\n"
                    "cache size\t: 8192 KB\nphysical id\t: 0\nsiblings\t: %d\ncore id\t\t: %d\n"
                    "cpu cores\t: %d\napicid\t\t: %d\nfpu\t\t: yes\n"
                    "flags\t\t: fpu tsc cx8 cmov clflush mmx fxsr sse sse2 syscall nx rdtscp lm "
                    "constant_tsc nonstop_tsc pni ssse3 cx16 sse4_1 sse4_2 popcnt lahf_lm\n"
                    "clflush size\t: 64\ncache_alignment\t: 64\n\n",
                    number, IDENTITY_CYCLES_PER_NANOSECOND * 1000, IDENTITY_PROCESSOR_COUNT, number,
                    IDENTITY_PROCESSOR_COUNT, number);
    }
}

static void tell_memory(const struct made_subject *subject, struct text *out)
{
    enum {
        TOTAL = IDENTITY_MEMORY_PAGES * (PAGE_BYTES / 1024),
        FREE = IDENTITY_FREE_PAGES * (PAGE_BYTES / 1024)
    };
    static const struct {
        const char *name;
        int kilobytes;
    } rows[] = {{"MemTotal:", TOTAL},
                {"MemFree:", FREE},
                {"MemAvailable:", FREE},
                {"Buffers:", 0},
                {"Cached:", 0},
                {"SwapCached:", 0},
                {"Active:", 0},
                {"Inactive:", 0},
                {"SwapTotal:", 0},
                {"SwapFree:", 0},
                {"Dirty:", 0},
                {"Shmem:", 0},
                {"Slab:", 0},
                {"SReclaimable:", 0},
                {"CommitLimit:", TOTAL},
                {"Committed_AS:", TOTAL - FREE},
                {"Hugepagesize:", 2048}};
    (void)subject;
    for (size_t at = 0; at < ARRAY_LENGTH(rows); at++) {
        text_format(out, "%-16s%8d kB\n", rows[at].name, rows[at].kilobytes);
    }
    text_append(out, "HugePages_Total:       0\nHugePages_Free:        0\n");
}

long made_files_ticks(void)
{
    bt_time now = 0;
    clocks_read(CLOCK_BOOTTIME, &now);
    return now / (BT_SECONDS(1) / MADE_TICKS_PER_SECOND);
}

/* The first processor is always busy, as the clocks of processor time have it. */
static void tell_activity(const struct made_subject *subject, struct text *out)
{
    (void)subject;
    const long ticks = made_files_ticks();
    text_format(out, "cpu  %ld 0 0 %ld 0 0 0 0 0 0\n", ticks,
                ticks * (IDENTITY_PROCESSOR_COUNT - 1));
    for (int number = 0; number < IDENTITY_PROCESSOR_COUNT; number++) {
        text_format(out, "cpu%d %ld 0 0 %ld 0 0 0 0 0 0\n", number, number == 0 ? ticks : 0,
                    number == 0 ? 0 : ticks);
    }
    bt_time date = 0;
    clocks_read(CLOCK_REALTIME, &date);
    text_format(
        out, "intr 0\nctxt 0\nbtime %" PRId64 "\nprocesses %u\nprocs_running 1\nprocs_blocked 0\n",
        MAX(date - clocks_uptime(), 0) / BT_SECONDS(1), identity_thread_count());
}

static void tell_uptime(const struct made_subject *subject, struct text *out)
{
    (void)subject;
    const long ticks = clocks_uptime() / (BT_SECONDS(1) / MADE_TICKS_PER_SECOND);
    const long idle = ticks * (IDENTITY_PROCESSOR_COUNT - 1);
    text_format(out, "%ld.%02ld %ld.%02ld\n", ticks / MADE_TICKS_PER_SECOND,
                ticks % MADE_TICKS_PER_SECOND, idle / MADE_TICKS_PER_SECOND,
                idle % MADE_TICKS_PER_SECOND);
}

static void tell_load(const struct made_subject *subject, struct text *out)
{
    text_format(out, "0.00 0.00 0.00 1/%u %d\n", identity_thread_count(), subject->process->id);
}

static void tell_self(const struct made_subject *subject, struct text *out)
{
    text_append_number(out, (uint64_t)subject->process->id);
}

static void tell_thread_self(const struct made_subject *subject, struct text *out)
{
    text_format(out, "%d/task/%d", subject->process->id, subject->thread->id);
}

static void tell_host_name(const struct made_subject *subject, struct text *out)
{
    (void)subject;
    text_format(out, "%.*s\n", HOST_NAME_MAX, run.node->name);
}

/* Version 4, as RFC 4122 lays it out. */
static void append_uuid(const unsigned char *bytes, struct text *out)
{
    for (int at = 0; at < UUID_BYTES; at++) {
        const int byte = at == 6   ? (bytes[at] & 0x0f) | 0x40
                         : at == 8 ? (bytes[at] & 0x3f) | 0x80
                                   : bytes[at];
        text_format(out, at >= 4 && at <= 10 && at % 2 == 0 ? "-%02x" : "%02x", (unsigned)byte);
    }
    text_append(out, "\n");
}

static void tell_random_uuid(const struct made_subject *subject, struct text *out)
{
    (void)subject;
    unsigned char bytes[UUID_BYTES];
    entropy_fill(bytes, sizeof bytes);
    append_uuid(bytes, out);
}

/* Some databases compare it to learn whether unsynced pages can have been lost. */
static void tell_boot_id(const struct made_subject *subject, struct text *out)
{
    (void)subject;
    const uint64_t seed = hash_at(run.node->key, disk_current()->power_losses);
    unsigned char bytes[UUID_BYTES];
    for (size_t at = 0; at < sizeof bytes; at++) {
        bytes[at] = (unsigned char)hash_at(seed, at);
    }
    append_uuid(bytes, out);
}

static const struct made_entry proc_sys_entries[] = {
    MADE_FOLDER("kernel", MADE_BY("hostname", tell_host_name), MADE_TEXT("domainname", "(none)\n"),
                MADE_TEXT("ostype", "Linux\n"), MADE_TEXT("osrelease", IDENTITY_RELEASE "\n"),
                MADE_TEXT("version", IDENTITY_VERSION "\n"), MADE_TEXT("pid_max", "4194304\n"),
                MADE_TEXT("threads-max", "131072\n"), MADE_TEXT("ngroups_max", "65536\n"),
                MADE_TEXT("cap_last_cap", "40\n"), MADE_TEXT("core_pattern", "core\n"),
                MADE_TEXT("randomize_va_space", "0\n"), MADE_TEXT("shmmni", "4096\n"),
                MADE_TEXT("shmmax", "18446744073692774399\n"),
                MADE_TEXT("shmall", "18446744073692774399\n"),
                MADE_FOLDER("random", MADE_BY("uuid", tell_random_uuid),
                            MADE_BY("boot_id", tell_boot_id), MADE_TEXT("entropy_avail", "256\n"),
                            MADE_TEXT("poolsize", "256\n"))),
    MADE_FOLDER("vm", MADE_TEXT("overcommit_memory", "0\n"), MADE_TEXT("overcommit_ratio", "50\n"),
                MADE_TEXT("max_map_count", "65530\n"), MADE_TEXT("mmap_min_addr", "65536\n"),
                MADE_TEXT("swappiness", "0\n"), MADE_TEXT("nr_hugepages", "0\n"),
                MADE_TEXT("min_free_kbytes", "65536\n")),
    MADE_FOLDER("fs", MADE_TEXT("file-max", "9223372036854775807\n"),
                MADE_TEXT("nr_open", "1048576\n"), MADE_TEXT("pipe-max-size", "1048576\n")),
    MADE_FOLDER("net", MADE_FOLDER("core", MADE_TEXT("somaxconn", "4096\n")),
                MADE_FOLDER("ipv4", MADE_TEXT("ip_local_port_range", "32768\t60999\n"),
                            MADE_TEXT("tcp_max_syn_backlog", "4096\n")),
                MADE_FOLDER("ipv6", MADE_TEXT("bindv6only", "0\n"))),
    {0},
};

const struct made_entry made_proc_entries[] = {
    {"", MADE_DIRECTORY, .entries = made_process_entries, .series = &made_processes},
    {"self", MADE_LINK, .tell = tell_self},
    {"thread-self", MADE_LINK, .tell = tell_thread_self},
    {"mounts", MADE_LINK, .text = "self/mounts"},
    {"sys", MADE_DIRECTORY, .entries = proc_sys_entries},
    MADE_BY("cpuinfo", tell_processors),
    MADE_BY("meminfo", tell_memory),
    MADE_BY("stat", tell_activity),
    MADE_BY("uptime", tell_uptime),
    MADE_BY("loadavg", tell_load),
    MADE_TEXT("filesystems", "nodev\tsysfs\nnodev\ttmpfs\nnodev\tproc\nnodev\tdevtmpfs\n\text4\n"),
    MADE_TEXT("version", "Linux version " IDENTITY_RELEASE " (backtick) " IDENTITY_VERSION "\n"),
    MADE_TEXT("cmdline", "root=/dev/root\n"),
    MADE_TEXT("swaps", "Filename\t\t\t\tType\t\tSize\t\tUsed\t\tPriority\n"),
    MADE_TEXT("vmstat", "pgpgin 0\npgpgout 0\npswpin 0\npswpout 0\npgfault 0\npgmajfault 0\n"),
    {0},
};

static void tell_processor_number(const struct made_subject *subject, struct text *out)
{
    text_format(out, "%u\n", subject->number);
}

static void tell_processor_mask(const struct made_subject *subject, struct text *out)
{
    text_format(out, "%x\n", 1U << subject->number);
}

/* One package, whose cores have one thread each. */
static const struct made_entry processor_entries[] = {
    MADE_TEXT("online", "1\n"),
    MADE_FOLDER("topology", MADE_BY("core_id", tell_processor_number),
                MADE_BY("core_cpus", tell_processor_mask),
                MADE_BY("core_cpus_list", tell_processor_number),
                MADE_BY("thread_siblings", tell_processor_mask),
                MADE_BY("thread_siblings_list", tell_processor_number),
                MADE_TEXT("physical_package_id", "0\n"), MADE_TEXT("core_siblings", "f\n"),
                MADE_TEXT("core_siblings_list", ALL_PROCESSORS), MADE_TEXT("package_cpus", "f\n"),
                MADE_TEXT("package_cpus_list", ALL_PROCESSORS)),
    {0},
};

static const struct made_entry system_entries[] = {
    MADE_FOLDER("cpu", MADE_TEXT("online", ALL_PROCESSORS), MADE_TEXT("possible", ALL_PROCESSORS),
                MADE_TEXT("present", ALL_PROCESSORS), MADE_TEXT("offline", "\n"),
                MADE_TEXT("isolated", "\n"), MADE_TEXT("kernel_max", "63\n"),
                {"cpu", MADE_DIRECTORY, .entries = processor_entries, .series = &processors}),
    MADE_FOLDER("node", MADE_TEXT("online", "0\n"), MADE_TEXT("possible", "0\n"),
                MADE_FOLDER("node0", MADE_TEXT("cpulist", ALL_PROCESSORS),
                            MADE_TEXT("cpumap", "f\n"), MADE_TEXT("distance", "10\n"))),
    MADE_FOLDER("clocksource",
                MADE_FOLDER("clocksource0", MADE_TEXT("current_clocksource", "tsc\n"),
                            MADE_TEXT("available_clocksource", "tsc \n"))),
    {0},
};

static const struct made_entry memory_entries[] = {
    MADE_FOLDER("transparent_hugepage", MADE_TEXT("enabled", "always madvise [never]\n"),
                MADE_TEXT("defrag", "always defer defer+madvise madvise [never]\n"),
                MADE_TEXT("hpage_pmd_size", "2097152\n")),
    MADE_FOLDER("hugepages", MADE_FOLDER("hugepages-2048kB", MADE_TEXT("nr_hugepages", "0\n"),
                                         MADE_TEXT("free_hugepages", "0\n"))),
    {0},
};

const struct made_entry made_sys_entries[] = {
    MADE_FOLDER("devices", {"system", MADE_DIRECTORY, .entries = system_entries}),
    MADE_FOLDER("kernel", {"mm", MADE_DIRECTORY, .entries = memory_entries}),
    MADE_FOLDER("fs", {"cgroup", .mode = MADE_DIRECTORY}),
    {0},
};
