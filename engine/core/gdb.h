/* What a run does for gdb (JOB_IN_GDB). The engine finds the places to stop at, and the commands in
 * recorder/replay/gdb.c stop there. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

/* Call it before each tick from the wanted one on. Returns false once the user's code has been
 * reached, and there is no need to call it again. */
bool gdb_await_user_code(void);
/* For the fault handler. Returns whether the fault was only the user's code being reached. */
bool gdb_admit(const void *address, const greg_t *registers);
/* For as long as another part of the engine keeps the user's code from running. */
void gdb_pause(bool pauses);

/* `frames` are those of a failure, innermost first. */
void gdb_end_run(bool is_wrong, const char *message, const uintptr_t *frames, size_t frame_count);

/* For code that is being rewritten, and so is writable. If gdb has a breakpoint of its own on the
 * byte, it writes it, since it would otherwise put the old one back. */
void gdb_write_code(uint8_t *place, uint8_t byte);
/* After the protection of any code has been changed. */
void gdb_note_protection(void);
