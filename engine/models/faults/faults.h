/* The faults that a test offers to the search. */
#pragma once

#include "engine/include/backtick.h"

/* The fields of bt_fault_offer that each offer a kind of fault. */
enum offer {
    OFFER_CRASHES,
    OFFER_KILLS,
    OFFER_PARTITIONS,
    OFFER_DISK_ERRORS,
    OFFER_STALLS,
    OFFER_PAUSES,
    OFFER_ONE_WAY_PARTITIONS,
    OFFER_SKEWS,
    OFFER_SLOW_LINKS,
    OFFER_COUNT
};

/* Each says whether the offer lets the search inject that fault now. If so, the caller must make it
 * an option of a decision. `how` is OFFER_CRASHES or OFFER_KILLS. */
bool faults_may_end(const bt_node *node, enum offer how);
bool faults_may_fail_disk(void);

/* Each counts a fault against the offer. The running task may be among those that the first ends:
 * see task_leave_if_ended. */
void faults_end(bt_node *node, enum offer how);
void faults_fail_disk(void);
