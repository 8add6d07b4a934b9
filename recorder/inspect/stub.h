/* gdb's remote protocol, served from an inspector. Every task is a thread, named as in the trace.
 * Whatever would change the run is refused.
 *
 * If the caller moves the inspector itself, gdb must then be given STUB_FLUSH_COMMANDS. */
#pragma once

#include "formats/support/error.h"

#include <stdint.h>

struct inspector;
struct stub;

#define STUB_FLUSH_COMMANDS "maintenance flush register-cache\nmaintenance flush dcache\n"

/* These listen for one gdb: at a socket that only this user can reach, or on a port of the loopback
 * address, where 0 asks for any. The inspector must outlast the stub. NULL on failure. */
struct stub *stub_open(struct inspector *inspector, struct error *error);
struct stub *stub_open_port(struct inspector *inspector, uint16_t port, struct error *error);
/* What follows `target remote`. It needs no quoting. */
const char *stub_address(const struct stub *stub);

/* Has gdb's reads of memory answered by a function that is like inspector_read. */
typedef size_t stub_reader(void *context, uint64_t space, uint64_t address, void *bytes,
                           size_t size);
void stub_read_through(struct stub *stub, stub_reader *reader, void *context);

/* To poll for input. It changes when gdb connects. */
int stub_descriptor(const struct stub *stub);
/* Waits for input, and answers all that has come. Returns false once gdb has gone. */
bool stub_serve(struct stub *stub);

/* Accepts NULL. */
void stub_close(struct stub *stub);
