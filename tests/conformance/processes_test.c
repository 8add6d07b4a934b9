/* Processes: how they are made, replaced and waited for, and the locks that they share. */
#include "tests/support/guests.h"

Test(processes, fork_vfork_and_clone_work_as_on_linux)
{
    expect_parts_same_as_linux("processes", "forking threads_and_clones", 30);
}

Test(processes, waits_and_groups_work_as_on_linux)
{
    expect_parts_same_as_linux("processes", "waiting groups", 30);
}

Test(processes, exec_keeps_and_drops_what_linux_does)
{
    expect_parts_same_as_linux("processes", "exec_from_main exec_from_thread exec_in_children", 10);
}

Test(processes, exec_refuses_what_linux_does)
{
    expect_same_as_linux("processes", "exec_errors", 3);
}

Test(processes, scripts_and_every_kind_of_executable_run)
{
    expect_same_as_linux("processes", "kinds_of_program", 5);
}

Test(processes, system_popen_and_posix_spawn_work_as_on_linux)
{
    expect_same_as_linux("processes", "shells", 10);
}

Test(processes, robust_shared_and_named_locks_work_as_on_linux)
{
    expect_parts_same_as_linux("futexes", "robust_locks shared_locks named_semaphores", 30);
}

Test(processes, futexes_answer_as_linux_does)
{
    expect_same_as_linux("futexes", "raw_calls", 30);
}
