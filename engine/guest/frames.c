/* The calls that -fsanitize=thread puts at the start and the end of a function. They are assembly
 * since they need the caller's own registers. Neither uses the stack, or leaves anything in a
 * register that a recording could change. */
#include "engine/protocol/gate.h"

#define FRAMES_OFFSET 2072
#define LOG_MASK 0x3fe0

_Static_assert(offsetof(struct gate, frames) == FRAMES_OFFSET &&
                   offsetof(struct gate_frames, logged_bytes) == 8 &&
                   offsetof(struct gate_frames, log) == 16 && sizeof(struct logged_call) == 32 &&
                   (CALL_LOG_ENTRIES - 1) * sizeof(struct logged_call) == LOG_MASK,
               "the assembly below knows these");

#define HOOK(name, code)                                                                           \
    ".weak " #name "\n.type " #name ", @function\n.balign 64\n" #name ":\n.cfi_startproc\n" code   \
    ".cfi_endproc\n.size " #name ", . - " #name "\n"

/* clang-format off */
__asm__(".text\n"
        ".set return_limit, " BT_TEXT(GATE_ADDRESS) " + " BT_TEXT(FRAMES_OFFSET) "\n"
        ".set logged_bytes, return_limit + 8\n"
        ".set log, return_limit + 16\n"
        HOOK(__tsan_func_entry,
             "mov logged_bytes, %rax\n"
             "lea 32(%rax), %rcx\n"
             "mov %rcx, logged_bytes\n"
             "and $" BT_TEXT(LOG_MASK) ", %eax\n"
             "mov (%rsp), %rcx\n"
             "mov %rcx, log(%rax)\n"
             "mov %rsp, log + 8(%rax)\n"
             "mov %rbp, log + 16(%rax)\n"
             "xor %eax, %eax\n"
             "ret\n")
        HOOK(__tsan_func_exit,
             "cmp return_limit, %rsp\n"
             "jae 1f\n"
             "ret\n"
             "1:mov %rsp, %rdi\n"
             "mov %rbp, %rsi\n"
             "jmp gate_frame_ends\n"));
/* clang-format on */
