#include "tests/support/guests.h"

#include <asm/prctl.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PLAIN "backtick exec --mode plain --show-output "

Test(machine, the_lesser_calls_agree_with_linux)
{
    expect_same_as_linux("ordinary_calls", "", 10);
}

Test(machine, proc_sys_and_dev_agree_with_the_calls_as_on_linux)
{
    expect_same_as_linux("proc_files", "word", 10);
}

Test(machine, bad_pointers_and_lengths_get_the_errors_of_linux)
{
    expect_same_as_linux("bad_arguments", "", 0);
}

Test(machine, no_arguments_crash_the_engine)
{
    for (int seed = 1; seed <= 3; seed++) {
        expect_contains(shell_expect(0, PLAIN GUESTS "bad_arguments sweep %d", seed).out,
                        "\n0 failures");
    }
}

Test(machine, it_is_the_same_everywhere)
{
    shell_write("look.sh", "nproc; taskset -c 1,3 grep Cpus_allowed_list /proc/self/status\n"
                           "grep -c ^processor /proc/cpuinfo; head -1 /proc/meminfo; uname -nr\n"
                           "cat /sys/devices/system/cpu/cpu2/topology/core_id\n"
                           "sleep 5; cut -c1-7 /proc/uptime; echo /proc/[0-9]*\n"
                           "{ echo 1 >/proc/sys/vm/swappiness; } 2>/dev/null || echo denied\n");
    cr_assert_str_eq(shell_expect(0, PLAIN "sh look.sh").out,
                     "4\nCpus_allowed_list:\t1,3\n4\nMemTotal:       16777216 kB\ntest 6.1.0\n2\n"
                     "86405.0\n/proc/4242\ndenied\n");
}

Test(machine, every_made_up_file_can_be_listed_and_read)
{
    shell_write("read.sh", "set -e; find /proc/sys /proc/$$/ /sys -type f >files\n"
                           "cat $(cat files) /proc/[a-z]*info /proc/stat >/dev/null; cat files\n");
    const char *files = shell_expect(0, PLAIN "sh read.sh").out;
    expect_contains(files, "/proc/4242/task/4242/smaps\n");
    expect_contains(files, "/proc/sys/net/core/somaxconn\n");
    expect_contains(files, "/sys/devices/system/cpu/cpu3/topology/thread_siblings\n");
}

Test(machine, a_random_uuid_follows_the_seed)
{
    const char *command = PLAIN "--seed %d cat /proc/sys/kernel/random/uuid";
    const char *first = shell_expect(0, command, 1).out;
    cr_assert_str_eq(shell_expect(0, command, 1).out, first);
    cr_assert_str_neq(shell_expect(0, command, 2).out, first);
}

Test(machine, a_call_that_is_not_simulated_is_lacking_or_is_named)
{
    shell_write("call.c",
                "#include <errno.h>\n#include <sys/syscall.h>\n#include <unistd.h>\n"
                "int main(void) { return syscall(NUMBER, -1) != -1 || errno != ENOSYS; }\n");
    const char *command = "cc call.c -o call -DNUMBER=%s && backtick exec --mode plain ./call";
    shell_expect(0, command, "SYS_inotify_init1");
    shell_expect(0, command, "9999");
    expect_contains(shell_expect(2, command, "SYS_msgctl").out, "main called msgctl, which would");
}

Test(machine, a_guest_changes_no_real_file_and_signals_no_real_process)
{
    shell_expect(0, "mkdir -p work/folder && cd work && "
                    "for name in written mapped truncated removed; do printf real >$name; done");
    const char *describe = "cd work && stat -c '%n %a %s %h %y' * && cat written mapped";
    const char *before = shell_expect(0, "%s", describe).out;
    const pid_t bystander = fork();
    cr_assert(bystander >= 0);
    if (bystander == 0) {
        execlp("sleep", "sleep", "60", NULL);
        _exit(1);
    }
    const struct result run = shell("cd work && " PLAIN GUESTS "meddler %d", bystander);
    int status = 0;
    kill(bystander, SIGKILL);
    waitpid(bystander, &status, 0);
    cr_assert(run.code == 0, "%s%s", run.out, run.err);
    cr_assert_eq(WTERMSIG(status), SIGKILL);
    cr_assert_str_eq(shell_expect(0, "%s", describe).out, before);
}

Test(machine, the_cycle_counter_follows_virtual_time)
{
    const char *first = shell_expect(0, PLAIN GUESTS "instructions").out;
    expect_contains(first, "it rises: 1; processor 0; 3 cycles a nanosecond\n");
    cr_assert_str_eq(shell_expect(0, PLAIN GUESTS "instructions").out, first);
}

Test(machine, the_randomness_of_the_hardware_is_hidden)
{
    /* Allowing cpuid changes nothing, and fails where it could not be forbidden. */
    if (syscall(SYS_arch_prctl, ARCH_SET_CPUID, 1) < 0) {
        cr_skip_test("this processor cannot trap cpuid");
    }
    expect_contains(shell_expect(0, PLAIN GUESTS "instructions").out,
                    "sse2 1, rdrand 0, rdseed 0, processor 0\n");
    shell_write("draw.cpp", "#include <cstdio>\n#include <random>\n"
                            "int main() { std::printf(\"%u\\n\", std::random_device()()); }\n");
    const char *first = shell_expect(0, "c++ draw.cpp -o draw && " PLAIN "--seed 1 ./draw").out;
    cr_assert_str_eq(shell_expect(0, PLAIN "--seed 1 ./draw").out, first);
    cr_assert_str_neq(shell_expect(0, PLAIN "--seed 2 ./draw").out, first);
}
