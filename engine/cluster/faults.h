/* The faults that a test offers to the search. */
#pragma once

#include "engine/include/backtick.h"

/* What is left of the offer: all zero if there is none, or its time is up. Whoever injects a fault
 * counts it down. */
bt_fault_offer *faults_left(void);
