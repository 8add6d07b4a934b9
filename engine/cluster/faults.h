/* The faults that a test offers to the search. */
#pragma once

#include "engine/include/backtick.h"

/* What is left of the offer: all zero if there is none, or its time is up. Whoever injects a fault
 * counts it down. */
bt_fault_offer *faults_left(void);
/* Whether the offer lets the search crash this node now. */
bool faults_may_crash(const bt_node *node);
/* The running task may be among those that this ends: see task_leave_if_ended. */
void faults_crash(bt_node *node);
/* Whether a sampling search is holding its faults back for later in the run. */
bool faults_are_calm(void);
