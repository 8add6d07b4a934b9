#include "engine/platform/machine.h"

#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <unwind.h>

#include "engine/base/hash.h"

#ifndef __x86_64__
#error "this file is all that needs porting to another processor"
#endif

/* Debuggers know a signal frame by the name __restore_rt, and unwinders by its exact bytes and by
 * its having no unwind table. */
__asm__(".text\n"
        ".globl system_call, system_exempt_start, system_exempt_end\n"
        ".hidden system_call, system_exempt_start, system_exempt_end\n"
        ".type system_call, @function\n"
        "system_exempt_start:\n"
        "system_call:\n"
        "    .cfi_startproc\n"
        "    mov %rdi, %rax\n"
        "    mov %rsi, %rdi\n"
        "    mov %rdx, %rsi\n"
        "    mov %rcx, %rdx\n"
        "    mov %r8, %r10\n"
        "    mov %r9, %r8\n"
        "    mov 8(%rsp), %r9\n"
        "    syscall\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size system_call, . - system_call\n"
        "    nop\n"
        ".globl __restore_rt\n"
        ".hidden __restore_rt\n"
        ".type __restore_rt, @function\n"
        "__restore_rt:\n"
        "    movq $15, %rax\n"
        "    syscall\n"
        "    hlt\n"
        ".size __restore_rt, . - __restore_rt\n"
        "system_exempt_end:\n");

void return_from_signal(void) __asm__("__restore_rt");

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

void machine_handle_signal(int number, void (*handler)(int, siginfo_t *, void *))
{
    enum {
        HAS_RESTORER = 0x04000000
    };
    const struct {
        void (*handler)(int, siginfo_t *, void *);
        unsigned long flags;
        void (*restorer)(void);
        uint64_t mask;
    } action = {handler, SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART | HAS_RESTORER,
                return_from_signal, 0};
    SYSTEM_CALL(SYS_rt_sigaction, number, (long)&action, 0, sizeof action.mask);
}

void machine_block_signal(int number, bool blocks)
{
    const uint64_t set = UINT64_C(1) << (number - 1);
    SYSTEM_CALL(SYS_rt_sigprocmask, blocks ? SIG_BLOCK : SIG_UNBLOCK, (long)&set, 0, sizeof set);
}

void machine_call_arguments(const ucontext_t *context, long arguments[SYSTEM_ARGUMENT_COUNT])
{
    static const int registers[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
    for (int at = 0; at < SYSTEM_ARGUMENT_COUNT; at++) {
        arguments[at] = context->uc_mcontext.gregs[registers[at]];
    }
}

void machine_set_call_result(ucontext_t *context, long result)
{
    context->uc_mcontext.gregs[REG_RAX] = result;
}

void machine_prepare_to_unwind_clone(ucontext_t *context)
{
    enum {
        SYSCALL_BYTES = 2
    };
    context->uc_mcontext.gregs[REG_RIP] -= SYSCALL_BYTES + 1;
}

void machine_prepare_to_unwind_wild_call(const siginfo_t *fault, ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    if (fault->si_code > 0 && (greg_t)fault->si_addr == registers[REG_RIP] &&
        machine_has_just_called(context)) {
        registers[REG_RIP] = *(const greg_t *)registers[REG_RSP] - 1;
        registers[REG_RSP] += (greg_t)sizeof(greg_t);
    }
}

void machine_fix_stack_canary(void)
{
    __asm__ volatile("movq %0, %%fs:0x28" : : "r"(UINT64_C(0x9d3c5b7e41f6a200)));
}

void machine_clear_float_flags(void)
{
    const unsigned flags = 0x3f;
    const unsigned control = __builtin_ia32_stmxcsr();
    uint16_t status = 0;
    __asm__ volatile("fnstsw %0" : "=a"(status));
    /* Looking is much quicker than clearing. */
    if (((control | status) & flags) != 0) {
        __builtin_ia32_ldmxcsr(control & ~flags);
        __asm__ volatile("fnclex");
    }
}

void machine_trap_cycle_counter(bool traps)
{
    SYSTEM_CALL(SYS_prctl, PR_SET_TSC, traps ? PR_TSC_SIGSEGV : PR_TSC_ENABLE);
}

bool machine_read_cycle_counter(const siginfo_t *fault, const ucontext_t *context)
{
    const unsigned char *code = (const unsigned char *)context->uc_mcontext.gregs[REG_RIP];
    /* rdtsc or rdtscp */
    return fault->si_code == SI_KERNEL && code[0] == 0x0f &&
           (code[1] == 0x31 || (code[1] == 0x01 && code[2] == 0xf9));
}

/* Linux has let programs do this since 5.9. */
void machine_set_thread_pointer(void *control_block)
{
    __asm__ volatile("wrfsbase %0" : : "r"(control_block) : "memory");
}

bool machine_has_just_called(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RSP] % 16 == 8;
}

uint64_t machine_hash_kept_registers(struct _Unwind_Context *frame, uint64_t hash)
{
    /* rbx, rbp and r12 to r15, as DWARF numbers them. */
    static const int kept[] = {3, 6, 12, 13, 14, 15};
    for (size_t at = 0; at < sizeof kept / sizeof *kept; at++) {
        hash = hash_at(hash, _Unwind_GetGR(frame, kept[at]));
    }
    return hash;
}

uint64_t machine_hash_registers(const ucontext_t *context)
{
    const struct _libc_fpstate *floats = context->uc_mcontext.fpregs;
    uint64_t hash = hash_bytes(context->uc_mcontext.gregs, (REG_RIP + 1) * sizeof(greg_t), 0);
    hash = hash_bytes(floats->_st, sizeof floats->_st, hash);
    return hash_bytes(floats->_xmm, sizeof floats->_xmm, hash);
}

uintptr_t machine_next_instruction(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

const char *machine_stack_bottom(const ucontext_t *context)
{
    enum {
        RED_ZONE_BYTES = 128
    };
    return (const char *)context->uc_mcontext.gregs[REG_RSP] - RED_ZONE_BYTES;
}

void machine_step(ucontext_t *context, bool steps)
{
    enum {
        TRAP_FLAG = 0x100
    };
    greg_t *flags = &context->uc_mcontext.gregs[REG_EFL];
    *flags = steps ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
}

void machine_break(void)
{
    __asm__ volatile("int3");
}
