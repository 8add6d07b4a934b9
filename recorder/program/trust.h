/* Which commands a trace may start: those that the user has run here, or has confirmed.
 *
 * The lists are kept in the user's state folder, where no checkout or bug report reaches. One knows
 * a file by its path, inode and time of last change, which no archive or copy can reproduce. The
 * other knows a command by all its words, its environment, its folder and its input's path. */
#pragma once

#include "recorder/program/program.h"

/* Call it only for a command that the user chose. If the lists cannot be written, the grant holds
 * for this process and its forks. */
void trust_grant(const struct program *program);
/* The error says why not, and leaves the remedy to the caller. */
bool trust_check(const struct program *program, struct error *error);

/* The same for the file alone. */
void trust_grant_file(const struct program *program);
bool trust_check_file(const struct program *program, struct error *error);
/* The same for the rest, as it would be with the program at `path`. */
bool trust_check_invocation(const char *path, const struct invocation *invocation,
                            struct error *error);

/* Appends the path of the file that the list keeps for a key, or nothing if the user has no state
 * folder. */
void trust_name_file(const char *list, const char *key, struct text *path);
