/* Which programs a trace may start: those that the user has run here, or has named or confirmed.
 *
 * The list is kept in the user's state folder, where no checkout or bug report reaches. It knows a
 * file by its path, inode and time of last change, which no archive or copy can reproduce. */
#pragma once

#include "recorder/program/program.h"

/* Call it only for a program that the user chose. If the list cannot be written, the grant holds
 * for this process and its forks. */
void trust_grant(const struct program *program);
/* The error says why not, and leaves the remedy to the caller. */
bool trust_check(const struct program *program, struct error *error);
