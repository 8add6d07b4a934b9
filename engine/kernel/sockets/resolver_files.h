/* The files under /etc by which libc turns names into addresses. They are the same on every
 * machine, name each node, and send no question to a name server. */
#pragma once

/* A path is about to be resolved on the running node. If it may be one of them, puts them there. */
void resolver_files_prepare(const char *path);
