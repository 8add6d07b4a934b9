/* Spare threads: libc's pthread_create is called a few times before the snapshot, and each clone is
 * kept and not made. A run that wants a thread with no attributes then only has to make one of
 * those clones. From its first instruction to its exit, the thread is libc's as any other is. A
 * join only waits for that: libc's own, which frees the thread, is put off until the stack is
 * wanted again.
 *
 * libc counts a spare among its threads, and takes its stack for one that the program gave. So
 * there are none for a program that could tell (gate/hosts.c). */
#pragma once

#include <stdbool.h>

struct clone_args;
struct frame;

/* For a clone in the boot. False unless the shim has announced a spare. */
bool spares_keep(const struct clone_args *request, const struct frame *frame);

/* Whether the thread is the latest to have had a spare's stack. */
struct thread;
bool spares_have_user(const struct thread *thread);
