/* What a thread can set for itself and read back. Its children and its exec inherit them. None of
 * them changes the schedule, since Linux promises an ordinary user nothing for them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct process;
struct thread;

/* A zeroed one holds the defaults. */
struct settings {
    unsigned long timer_slack_ns; /* 0 for the usual */
    unsigned barred_processors, personality;
    int nice, policy, io_priority;
    bool resets_on_fork, gains_no_privileges, is_undumpable, keeps_capabilities, shuns_huge_pages;
};

/* A set of bits. */
unsigned settings_processors(const struct settings *settings);
/* The one that it seems to be running on. */
unsigned settings_processor(const struct settings *settings);

struct settings settings_for_child(struct settings settings);

/* It stands for its process. NULL if there is none. */
struct thread *settings_first_thread(const struct process *process);

/* The thread that a call names by its id or by 0. Fails the call with ESRCH if there is none. */
struct thread *settings_need_thread(long id);

/* Keeps what fits of the first `size` bytes. */
void settings_set_title(struct thread *thread, const char *title, size_t size);
