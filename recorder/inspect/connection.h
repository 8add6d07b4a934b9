/* The packets of gdb's remote protocol, over one connection. */
#pragma once

#include "engine/base/text.h"
#include "formats/support/error.h"

#include <stdint.h>

enum {
    CONNECTION_PACKET_BYTES_MAX = 0x4000
};

struct connection {
    int socket; /* that listens, until gdb has connected; -1 once it has gone */
    int name;   /* a descriptor of a private socket's file, or -1 */
    bool is_connected, skips_acknowledgements, was_interrupted;
    char address[64];
    struct text input, last_sent;
};

/* Call connection_close whatever the result. */
bool connection_listen_privately(struct connection *connection, struct error *error);
bool connection_listen_on_port(struct connection *connection, uint16_t port, struct error *error);
void connection_close(struct connection *connection);

/* Waits for gdb to connect, or to send more. Returns false once it has gone. */
bool connection_receive(struct connection *connection);
/* Takes the next whole packet that has been received, if any. One that is damaged or too long is
 * refused here. */
bool connection_take(struct connection *connection, struct text *packet);
/* Whether gdb has sent Ctrl-C since `was_interrupted` was cleared, or has gone. Does not wait. */
bool connection_is_interrupted(struct connection *connection);

/* The bytes may be any. */
void connection_send(struct connection *connection, const struct text *packet);
/* Has gdb print it. Only a command that moves the run, or a monitor command, may be answered so. */
void connection_print(struct connection *connection, const char *text);

void hex_append(struct text *out, const void *bytes, size_t size);
/* Reads a number of up to 64 bits, and then `after` unless that is NUL. */
bool hex_take(const char **cursor, uint64_t *number, char after);
/* Appends the bytes of a string of pairs. */
bool hex_decode(const char *pairs, struct text *out);
