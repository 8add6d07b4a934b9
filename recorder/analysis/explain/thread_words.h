/* A thread's acts in the words of the source. An act's own name outlasts a rebuild, and so says "a
 * block from main" where the tick that performs it says "account->lock". */
#pragma once

#include "formats/trace/trace.h"

/* Appends "main locks account->lock in pay". `tick` performs the act, or is NULL. */
void thread_words_name_act(const char *act, const struct trace_tick *tick, struct text *out);

/* These are for a thread that stands before its act as tick `first` begins. They move the current
 * tick, so the actor's strings must not be that tick's. */

/* The same, with its line. */
void thread_words_tell_act(struct trace *trace, const struct trace_actor *thread, uint64_t first,
                           struct text *out);
/* "a is held up just before it ... Meanwhile ", and what the others do that concerns it most.
 * Returns false if they do nothing worth telling, and the caller then ends the sentence. */
bool thread_words_tell_hold_up(struct trace *trace, const struct trace_actor *thread,
                               uint64_t first, struct text *out);
