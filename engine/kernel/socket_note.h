/* How a trace shows the arguments that only calls on sockets have. */
#pragma once

struct text;

/* In a row's `shown`: a, an address whose size is the next argument; A, one that the call has
 * written, with the address of its size next; m, a msghdr that is sent; M, one that is received. */
#define SOCKET_NOTE_KINDS "aAmM"

void socket_note_argument(char kind, const long *argument, long result, struct text *out);
