/* The guest's end of the gate (protocol/gate.h): assembly for a stub of each name, in the order of
 * the gate's table. */
#pragma once

#include "engine/include/backtick.h"
#include "engine/protocol/gate.h"

#define STUBS_BEGIN ".text\n.set gate, " BT_TEXT(GATE_ADDRESS) "\n.set entry, gate + 24\n"
#define STUB_SKIPPED(name) ".set entry, entry + 8\n"

/* `way` is the offset of the gate's function that moves to the engine's stack. */
#define STUB(name, visibility, way)                                                                \
    ".globl " #name "\n" visibility ".type " #name ", @function\n.balign 32\n" #name ":\n"         \
    "  .cfi_startproc\n"                                                                           \
    "  mov entry, %r11\n"                                                                          \
    "  cmpq $0, gate\n"                                                                            \
    "  jne 1f\n"                                                                                   \
    "  jmp *%r11\n"                                                                                \
    "1:jmp *gate + " #way "\n"                                                                     \
    "  .cfi_endproc\n"                                                                             \
    ".size " #name ", . - " #name "\n" STUB_SKIPPED(name)
