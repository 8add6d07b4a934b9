#include "engine/platform/system.h"

#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

extern const char worker_start[] __asm__("__executable_start");
extern const char worker_code_end[] __asm__("__etext");

long system_call_with(long number, const long *arguments)
{
    register long fourth __asm__("r10") = arguments[3];
    register long fifth __asm__("r8") = arguments[4];
    register long sixth __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
                       "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}

void system_die(const char *format, ...)
{
    char message[1024];
    WITH_ARGUMENTS(format, vsnprintf(message, sizeof message - 1, format, arguments));
    const size_t size = strlen(message);
    message[size] = '\n';
    SYSTEM_CALL(SYS_write, STDERR_FILENO, (long)message, (long)size + 1);
    SYSTEM_CALL(SYS_exit_group, 2);
    __builtin_unreachable();
}

void system_handle_signal(int number, void (*handler)(int, siginfo_t *, void *))
{
    const struct sigaction action = {.sa_sigaction = handler,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART};
    sigaction(number, &action, NULL);
}

void system_block_signal(int number, bool blocks)
{
    const uint64_t set = UINT64_C(1) << (number - 1);
    SYSTEM_CALL(SYS_rt_sigprocmask, blocks ? SIG_BLOCK : SIG_UNBLOCK, (long)&set, 0, sizeof set);
}

void system_trap_calls(void)
{
    const long result = SYSTEM_CALL(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON,
                                    (long)worker_start, worker_code_end - worker_start);
    if (result < 0) {
        system_die("this kernel has no syscall user dispatch (%s); backtick needs Linux 5.11 or "
                   "later, and cannot run under valgrind or an emulator that lacks it",
                   strerrordesc_np((int)-result));
    }
}

bool system_owns(uintptr_t address)
{
    return address >= (uintptr_t)worker_start && address < (uintptr_t)worker_code_end;
}

bool system_owns_data(const void *address)
{
    extern const char worker_end[] __asm__("_end");
    return (const char *)address >= worker_start && (const char *)address < worker_end;
}
