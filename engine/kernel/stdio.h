/* Keeps stdio, which all nodes share, from carrying one node's bytes to the disk for another. */
#pragma once

/* For a task that may be inside stdio, and will never return from it. */
void streams_abandon_call(void);
