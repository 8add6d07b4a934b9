/* A made-up run of three nodes, for tests of what reads traces. Tick 0 is the body's; then round r
 * takes ticks 3r+1 to 3r+3 and a millisecond:
 *
 *   n1/main       sends "ping r" to the peer: n2 in even rounds, n3 in odd ones
 *   n1->PEER ping delivers it
 *   PEER/main     receives it, sets the watch `acked` to r+1 and logs "got ping r"
 *
 * In round `lost_round` the ping is dropped, which is the only departure, and the peer times out.
 * The body then crashes n3 in one more tick, and fails in the last if a ping was lost. */
#pragma once

#include "tests/support/story.h"

void cluster_story_write(const char *path, uint64_t rounds, uint64_t lost_round);
