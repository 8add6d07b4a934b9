/* What /proc/PID says of a process's memory. */
#pragma once

#include <stddef.h>

struct made_subject;
struct process;
struct text;

/* In pages, and zero for a process that has ended. Which pages the real kernel holds differs from
 * run to run, so all that a process can use counts as resident, apart from stacks and shadows. */
struct memory_use {
    size_t mapped, resident, code, data, stack;
};
struct memory_use made_memory_use(const struct process *process);

void made_memory_tell_maps(const struct made_subject *subject, struct text *out);
void made_memory_tell_smaps(const struct made_subject *subject, struct text *out);
void made_memory_tell_words(const struct made_subject *subject, struct text *out);
void made_memory_tell_environment(const struct made_subject *subject, struct text *out);
void made_memory_tell_auxiliary_vector(const struct made_subject *subject, struct text *out);
