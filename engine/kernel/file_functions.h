/* Interposers for libc's functions on files. They spare the trap, give the trace a line, and let
 * the node's other tasks run first, which a trapped call cannot. */
#pragma once

#include "engine/core/site.h"

/* A scheduling point, if the call is on a file that another of the node's tasks could reach. */
void file_functions_give_way(bt_site site, int descriptor);
