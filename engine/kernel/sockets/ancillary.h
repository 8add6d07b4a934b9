/* The control messages of sendmsg and recvmsg. */
#pragma once

#include <stddef.h>

struct envelope;
struct packet;
struct socket;

/* Whether those that are to be sent are valid: 0 or a negative errno. */
long ancillary_check(const struct socket *socket, const struct envelope *envelope);
/* After that check: has the packet carry the files that they name. */
void ancillary_enclose_files(const struct envelope *envelope, struct packet *packet);

/* These add one to what is being received, as far as there is room. */
void ancillary_put(struct envelope *envelope, int level, int type, const void *data, size_t size);
/* Gives the receiver a descriptor for each file that the packet carries. It keeps its holds. */
void ancillary_put_files(struct envelope *envelope, const struct packet *packet);
