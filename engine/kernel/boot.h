/* The boot: the start of the program under test, which is run once, before the snapshot. It has no
 * scheduler and no seed. It ends when the constructors have run, or at the first call that needs
 * either, and every run goes on from there. */
#pragma once

struct frame;

/* `words` are the program's path and then its arguments. Both lists end at a NULL. */
void boot_run(char *const *words, char *const *environment);

_Noreturn void boot_end(const struct frame *frame);
