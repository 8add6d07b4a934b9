#include "engine/platform/frame.h"

#include "engine/include/backtick.h"
#include "engine/platform/arena.h"
#include "engine/platform/region.h"
#include "engine/protocol/gate.h"

#include <cpuid.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#ifndef __x86_64__
#error "this folder and the guests' stubs are all that need porting to another processor"
#endif

enum {
    SYSCALL_BYTES = 2,
    EXTENDED_ALIGNMENT = 64,
    EXTENDED_HEADER_OFFSET = 512,
    EXTENDED_BYTES = 2688, /* up to and including AVX-512 */
    HAS_FLOATS_AND_VECTORS = 3,
    PLAIN_FLAGS = 0x202,
    USER_FLAGS = 0x40cd5, /* those that a program may set, less the trap flag */
    PLAIN_VECTOR_MODES = 0x1f80,
    PLAIN_FLOAT_MODES = 0x37f,
};

struct extended {
    _Alignas(EXTENDED_ALIGNMENT) struct _libc_fpstate legacy;
    uint64_t components;
    char rest[EXTENDED_BYTES - EXTENDED_HEADER_OFFSET - sizeof(uint64_t)];
};

_Static_assert(offsetof(struct frame, stack) == 144 && offsetof(struct frame, vectors) == 160 &&
                   sizeof(struct frame) == 416 && sizeof(struct extended) == EXTENDED_BYTES &&
                   offsetof(struct gate, calls) == 24 && GATE_SYSCALL_ECHO == 1022,
               "the assembly below knows these");

static const struct extended plain_extended = {
    .legacy = {.cwd = PLAIN_FLOAT_MODES, .mxcsr = PLAIN_VECTOR_MODES}};

#define FOR_ASSEMBLY __attribute__((used))

FOR_ASSEMBLY PERSISTENT struct seat *seat_current;
FOR_ASSEMBLY PERSISTENT struct frame_caller frame_caller;
FOR_ASSEMBLY static PERSISTENT void (*serve_call)(struct frame *frame);

/* Where frame_divert leaves the guest's registers, until the engine has a stack to keep them on. */
static PERSISTENT struct {
    struct frame frame;
    void (*handler)(struct frame *frame);
} diversion;

_Noreturn void frame_serve(struct frame *frame, void (*handler)(struct frame *frame));
void frame_enter_wholly(void);

FOR_ASSEMBLY static _Noreturn void arrive(void *extended)
{
    struct frame frame = diversion.frame;
    frame.extended = extended;
    frame_serve(&frame, diversion.handler);
}

__asm__(
    ".text\n"
    ".set gate, " BT_TEXT(
        GATE_ADDRESS) "\n"
                      ".set components, 0xe7\n" /* x87, SSE, AVX and AVX-512 */
                      ".macro begin name\n"
                      "  .globl \\name\n"
                      "  .hidden \\name\n"
                      "  .type \\name, @function\n"
                      "  .balign 32\n"
                      "\\name:\n"
                      "  .cfi_startproc\n"
                      ".endm\n"
                      ".macro end name\n"
                      "  .cfi_endproc\n"
                      "  .size \\name, . - \\name\n"
                      ".endm\n"
                      /* In the order of REG_R8 and its siblings, from the first to the last but
                         rbx. */
                      ".macro each_register action\n"
                      "  \\action r8, 0\n \\action r9, 1\n \\action r10, 2\n \\action r12, 4\n"
                      "  \\action r13, 5\n \\action r14, 6\n \\action r15, 7\n \\action rdi, 8\n"
                      "  \\action rsi, 9\n \\action rbp, 10\n \\action rdx, 12\n \\action rax, 13\n"
                      ".endm\n"
                      ".macro store name, index\n mov %\\name, 8 * \\index(%rsp)\n.endm\n"
                      ".macro load name, index\n mov 8 * \\index(%rbx), %\\name\n.endm\n"
                      /* Tells an unwinder that a register, by its DWARF number, is in the frame at
                         rbx. */
                      ".macro kept number, index\n"
                      "  .cfi_escape 0x10, \\number, 3, 0x73, (8 * \\index) | 0x80, (8 * \\index) "
                      ">> 7\n"
                      ".endm\n"
                      ".macro caller_is_frame\n"
                      "  .cfi_escape 0x0f, 4, 0x73, 0xf8, 0, 0x06\n"
                      "  kept 0, 13\n kept 1, 12\n kept 2, 14\n kept 3, 11\n kept 4, 9\n kept 5, "
                      "8\n kept 6, 10\n"
                      "  kept 8, 0\n kept 9, 1\n kept 10, 2\n kept 11, 3\n kept 12, 4\n kept 13, "
                      "5\n kept 14, 6\n"
                      "  kept 15, 7\n kept 16, 16\n"
                      ".endm\n"

                      "begin frame_enter_quickly\n"
                      "  .cfi_undefined rip\n"
                      "  mov %rsp, %r11\n"
                      "  cmpq $0, gate\n"
                      "  cmovne gate, %rsp\n"
                      "  sub $128 + 416, %rsp\n"
                      "  and $-16, %rsp\n"
                      "  each_register store\n"
                      "  store rbx, 11\n store r11, 15\n store rcx, 14\n store rcx, 16\n"
                      "  movq $0x202, 8 * 3(%rsp)\n"
                      "  movq $0x202, 8 * 17(%rsp)\n"
                      "  mov gate, %rax\n"
                      "  mov %rax, 144(%rsp)\n"
                      "  movq $0, gate\n"
                      "  movq $0, 152(%rsp)\n"
                      "  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
                      "    movaps %xmm\\n, 160 + 16 * \\n(%rsp)\n"
                      "  .endr\n"
                      "  mov %rsp, %rdi\n"
                      "  mov serve_call(%rip), %rsi\n"
                      "  push %rax\n"
                      "  jmp frame_serve\n"
                      "end frame_enter_quickly\n"

                      "begin frame_land\n"
                      "  .cfi_undefined rip\n"
                      "  mov $1022, %eax\n"
                      "  jmp frame_enter_quickly\n"
                      "end frame_land\n"

                      "begin frame_enter_wholly\n"
                      "  .cfi_undefined rip\n"
                      "  sub $2688, %rsp\n"
                      "  and $-64, %rsp\n"
                      "  mov %rsp, %rdi\n"
                      "  xor %eax, %eax\n"
                      "  mov $2688 / 8, %ecx\n"
                      "  rep stosq\n"
                      "  mov $components, %eax\n"
                      "  xor %edx, %edx\n"
                      "  xsave64 (%rsp)\n"
                      "  emms\n"
                      "  mov %rsp, %rdi\n"
                      "  call arrive\n"
                      "end frame_enter_wholly\n"

                      "begin frame_serve\n"
                      "  .cfi_signal_frame\n"
                      "  mov %rdi, %rbx\n"
                      "  caller_is_frame\n"
                      "  push %rax\n"
                      "  call *%rsi\n"
                      "  mov %rbx, %rdi\n"
                      "  jmp frame_resume\n"
                      "end frame_serve\n"

                      "begin frame_call_from\n"
                      "  .cfi_signal_frame\n"
                      "  push %rbx\n"
                      "  mov %rdi, %rbx\n"
                      "  caller_is_frame\n"
                      "  mov %rdx, %rdi\n"
                      "  call *%rsi\n"
                      "  pop %rbx\n"
                      "  ret\n"
                      "end frame_call_from\n"

                      "begin frame_resume\n"
                      "  .cfi_undefined rip\n"
                      "  mov %rdi, %rbx\n"
                      "  mov 144(%rbx), %rax\n"
                      "  mov %rax, gate\n"
                      "  mov 152(%rbx), %rcx\n"
                      "  test %rcx, %rcx\n"
                      "  jnz 1f\n"
                      "  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
                      "    movaps 160 + 16 * \\n(%rbx), %xmm\\n\n"
                      "  .endr\n"
                      "  each_register load\n"
                      "  load rcx, 16\n load r11, 3\n load rsp, 15\n load rbx, 11\n"
                      "  cmp %eax, %eax\n"
                      "  jmp *%rcx\n"
                      "1:mov $components, %eax\n"
                      "  xor %edx, %edx\n"
                      "  xrstor64 (%rcx)\n"
                      "  mov %ss, %eax\n"
                      "  push %rax\n"
                      "  push 8 * 15(%rbx)\n"
                      "  push 8 * 17(%rbx)\n"
                      "  mov %cs, %eax\n"
                      "  push %rax\n"
                      "  push 8 * 16(%rbx)\n"
                      "  each_register load\n"
                      "  load rcx, 14\n load r11, 3\n load rbx, 11\n"
                      "  iretq\n"
                      "end frame_resume\n"

                      /* What the engine leaves in a register depends on whether it is recording,
                       * and the guest may push any of them. A signal is delivered as if the call
                       * had been a system call. */
                      ".macro enter_gate name, bytes\n"
                      "  .balign 32\n"
                      "\\name:\n"
                      "  .cfi_startproc\n"
                      "  mov %rsp, %r10\n"
                      "  .cfi_def_cfa r10, 8\n"
                      "  mov gate, %rsp\n"
                      "  movq $0, gate\n"
                      "  sub $\\bytes + 16, %rsp\n"
                      "  mov %r10, \\bytes(%rsp)\n"
                      "  .cfi_escape 0x0f, 6, 0x77, \\bytes | 0x80, 0, 0x06, 0x23, 8\n"
                      "  .if \\bytes\n"
                      "    .irp at, 0, 16, 32, 48\n"
                      "      movups 8 + \\at(%r10), %xmm8\n"
                      "      movaps %xmm8, \\at(%rsp)\n"
                      "    .endr\n"
                      "  .else\n"
                      "    .set place, 0\n"
                      "    .irp kept, r10, rsp, rbx, rbp, r12, r13, r14, r15, rdi, rsi, rdx, rcx, "
                      "r8, r9\n"
                      "      mov %\\kept, frame_caller + place(%rip)\n"
                      "      .set place, place + 8\n"
                      "    .endr\n"
                      "  .endif\n"
                      "  call *%r11\n"
                      "  lea \\bytes + 16(%rsp), %r10\n"
                      "  mov %r10, gate\n"
                      "  mov \\bytes(%rsp), %rsp\n"
                      "  .cfi_def_cfa rsp, 8\n"
                      "  .irp scratch, ecx, edx, esi, edi, r8d, r9d, r10d, r11d\n"
                      "    xor %\\scratch, %\\scratch\n"
                      "  .endr\n"
                      "  mov seat_current(%rip), %r11\n"
                      "  cmpb $0, (%r11)\n"
                      "  jne 1f\n"
                      "  ret\n"
                      "1:pop %rcx\n"
                      "  mov %rax, %rdi\n"
                      "  mov $1022, %eax\n"
                      "  jmp frame_enter_quickly\n"
                      ".cfi_endproc\n"
                      ".endm\n"
                      /* Only in a function of this name does gdb let the stack move upwards. */
                      ".balign 32\n"
                      ".type __morestack, @function\n"
                      "__morestack:\n"
                      "enter_gate .Lnarrow, 0\n"
                      "enter_gate .Lwide, 64\n"
                      ".size __morestack, . - __morestack\n"
                      ".pushsection .data.rel.ro, \"aw\"\n"
                      ".balign 8\n"
                      ".globl frame_gate_entries\n"
                      ".hidden frame_gate_entries\n"
                      "frame_gate_entries: .quad .Lnarrow, .Lwide\n"
                      ".popsection\n");

extern void (*const frame_gate_entries[2])(void);

void frame_start(void (*on_call)(struct frame *frame))
{
    serve_call = on_call;
    region_map_at(GATE, sizeof *GATE, PROT_READ | PROT_WRITE);
    GATE->enter = frame_gate_entries[0];
    GATE->enter_wide = frame_gate_entries[1];
}

void frame_divert_quickly(ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    registers[REG_RCX] = registers[REG_RIP];
    registers[REG_RIP] = (greg_t)frame_enter_quickly;
}

void frame_divert(ucontext_t *context, void (*handler)(struct frame *frame))
{
    greg_t *registers = context->uc_mcontext.gregs;
    memcpy(diversion.frame.registers, registers, sizeof diversion.frame.registers);
    diversion.frame.stack = GATE->stack;
    diversion.handler = handler;
    registers[REG_RSP] =
        GATE->stack != NULL ? (greg_t)GATE->stack : registers[REG_RSP] - FRAME_RED_ZONE_BYTES;
    registers[REG_RIP] = (greg_t)frame_enter_wholly;
    registers[REG_EFL] = PLAIN_FLAGS;
    GATE->stack = NULL;
}

static size_t saved_size(const struct frame *frame)
{
    return sizeof(struct saved_frame) +
           (frame->extended == NULL ? 0 : EXTENDED_ALIGNMENT + EXTENDED_BYTES);
}

struct saved_frame *frame_save(const struct frame *frame)
{
    struct saved_frame *saved = arena_allocate_raw(saved_size(frame));
    saved->frame = *frame;
    saved->vector_modes = __builtin_ia32_stmxcsr();
    __asm__("fnstcw %0" : "=m"(saved->float_modes));
    if (frame->extended != NULL) {
        void *place = (void *)round_up((uintptr_t)(saved + 1), EXTENDED_ALIGNMENT);
        saved->frame.extended = memcpy(place, frame->extended, EXTENDED_BYTES);
    }
    return saved;
}

void frame_release(struct saved_frame *saved)
{
    arena_release(saved, saved_size(&saved->frame));
}

__attribute__((noinline)) void frame_run(const struct frame *frame)
{
    struct frame own = *frame;
    own.stack = (char *)((uintptr_t)&own & ~(uintptr_t)15);
    frame_resume(&own);
}

void frame_run_saved(const struct saved_frame *saved)
{
    __builtin_ia32_ldmxcsr(saved->vector_modes);
    __asm__ volatile("fldcw %0" : : "m"(saved->float_modes));
    frame_run(&saved->frame);
}

void frame_clear(struct frame *frame, uintptr_t entry, uintptr_t stack_pointer)
{
    *frame = (struct frame){
        .registers =
            {[REG_RIP] = (greg_t)entry, [REG_RSP] = (greg_t)stack_pointer, [REG_EFL] = PLAIN_FLAGS},
        .stack = frame->stack,
        .extended = (void *)&plain_extended};
}

void frame_read_arguments(const struct frame *frame, long arguments[SYSTEM_ARGUMENT_COUNT])
{
    static const int registers[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
    for (int at = 0; at < SYSTEM_ARGUMENT_COUNT; at++) {
        arguments[at] = frame->registers[registers[at]];
    }
}

void frame_restart_call(struct frame *frame, long number)
{
    frame->registers[REG_RIP] -= SYSCALL_BYTES;
    frame->registers[REG_RAX] = number;
}

/* As Linux lays it out. Its context is shorter than libc's. */
struct handler_frame {
    uintptr_t restorer;
    char context[FRAME_CONTEXT_BYTES];
    siginfo_t info;
};

size_t frame_handler_bytes(void)
{
    return EXTENDED_BYTES + sizeof(struct handler_frame) + 2 * EXTENDED_ALIGNMENT;
}

static void store_extended(const struct frame *frame, struct extended *extended)
{
    if (frame->extended != NULL) {
        *extended = *(const struct extended *)frame->extended;
        return;
    }
    *extended = (struct extended){.legacy.mxcsr = __builtin_ia32_stmxcsr(),
                                  .components = HAS_FLOATS_AND_VECTORS};
    __asm__("fnstcw %0" : "=m"(extended->legacy.cwd));
    memcpy(extended->legacy._xmm, frame->vectors, sizeof frame->vectors);
}

void frame_call_handler(struct frame *frame, uintptr_t top, const struct handler_call *call)
{
    struct extended *extended =
        (struct extended *)((top - EXTENDED_BYTES) & ~(uintptr_t)(EXTENDED_ALIGNMENT - 1));
    store_extended(frame, extended);
    ucontext_t context = {.uc_stack = call->stack, .uc_mcontext.fpregs = &extended->legacy};
    memcpy(context.uc_mcontext.gregs, frame->registers, sizeof frame->registers);
    memcpy(&context.uc_sigmask, &call->mask, sizeof call->mask);
    /* A function begins with its stack pointer 8 short of a multiple of 16. */
    struct handler_frame *below =
        (struct handler_frame *)((((uintptr_t)extended - sizeof *below) & ~(uintptr_t)15) - 8);
    below->restorer = call->restorer;
    memcpy(below->context, &context, sizeof below->context);
    below->info = call->info;
    greg_t *registers = frame->registers;
    registers[REG_RIP] = (greg_t)call->handler;
    registers[REG_RSP] = (greg_t)below;
    registers[REG_RDI] = call->info.si_signo;
    registers[REG_RSI] = (greg_t)&below->info;
    registers[REG_RDX] = (greg_t)below->context;
    registers[REG_RAX] = 0;
    registers[REG_EFL] = PLAIN_FLAGS;
    frame->extended = (void *)&plain_extended;
}

uint64_t frame_return_from_handler(struct frame *frame, const ucontext_t *context)
{
    memcpy(frame->registers, context->uc_mcontext.gregs, sizeof frame->registers);
    frame->registers[REG_EFL] = (frame->registers[REG_EFL] & USER_FLAGS) | PLAIN_FLAGS;
    void *extended = context->uc_mcontext.fpregs;
    frame->extended = extended != NULL ? extended : (void *)&plain_extended;
    uint64_t mask = 0;
    memcpy(&mask, &context->uc_sigmask, sizeof mask);
    return mask;
}
