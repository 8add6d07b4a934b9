/* The words for a trace's parts, the same in every command and in the debugger. Each function
 * appends to `out`. The result holds the program's own text, so escape it before showing it. */
#pragma once

#include "formats/trace/trace.h"

/* "counter.c:31": the base name and the line. Nothing for no site. */
void describe_site(struct site site, struct text *out);
/* The same after `before`, which is left out too if there is no site. */
void describe_site_after(const char *before, struct site site, struct text *out);
/* Where a decision was made. A `schedule` decision has no line of its own, so a departure gets the
 * line at which the passed-over actor last stopped, if that was in a recent tick. Like
 * trace_read_tick, it moves the current tick. */
struct site describe_locate_decision(struct trace *trace, uint64_t index);
/* Where an actor last stopped before tick `end`, on the same terms. */
struct site describe_locate_actor(struct trace *trace, const char *actor, uint64_t end);
/* The line of a cluster's file that a node comes from, or no site. */
struct site describe_locate_member(const struct trace_header *header, const char *node);
/* The pin that repeats a decision, with the decision's own strings. It names a thread's steps by
 * their acts. */
struct pin describe_as_pin(const struct trace_decision *decision);

/* Two messages that are due together land in the order of the schedule. If the decision is a
 * departure that lands one before an earlier one of its link, returns the label of that. */
const char *describe_overtaken(const struct trace_decision *decision);
/* "count#1: reveal 1", "second#1: before first#2", "main:a starts: before main joins main:a" */
void describe_decision(const struct trace_decision *decision, struct text *out);
/* For an option of the current tick's `schedule` decision that runs a thread: what that does next,
 * as in "main locks mutex in put". Returns false for any other option. */
bool describe_option_as_act(struct trace *trace, const struct trace_decision *decision,
                            uint64_t option, struct text *out);

/* "push gets [7]", "log \"checking reply\"" */
void describe_event(const struct trace_event *event, struct text *out);
/* "count", "ping#3" */
void describe_entry_name(const struct trace_entry *entry, struct text *out);
/* "count 1 -> 2", "count = 0" for a new entry, "ping#3 to b -> (gone)" */
void describe_change(const struct trace_entry *change, struct text *out);
/* "stale_read  retries=1  seed 42" */
void describe_scenario(const struct scenario *scenario, struct text *out);
/* "1 tick", "10 ticks" */
void describe_count(uint64_t count, const char *noun, struct text *out);
/* What a tick did, on one line: "release [7], reveal 1, count 1 -> 2". Faults that did not
 * happen are left out. */
void describe_tick(const struct trace_tick *tick, struct text *out);

/* "PASS after 10 ticks", "FAIL at tick 9: read 1 after ack 2" */
void describe_verdict(const struct trace_summary *summary, struct text *out);

/* "sort -n < in.txt" */
void describe_command(const struct trace_header *header, struct text *out);
