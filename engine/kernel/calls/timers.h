/* Timers that send signals: alarm, setitimer and timer_create. */
#pragma once

struct process;

/* The process no longer ignores this signal, so a timer that repeats sends it again. */
void timers_resume(struct process *process, int number);
