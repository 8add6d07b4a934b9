/* The lives of heap blocks, in a process that has instrumented code.
 *
 * A freed block is held back from its allocator for a while, so that a use of it is seen as that.
 * Bugs of the ABA kind need the opposite, so under half of all seeds a request gets the latest
 * freed block of its size. Where ASan does the checking, blocks only name addresses and end races.
 */
#pragma once

#include "engine/accesses/block_table.h"

struct space;
struct text;

/* A module of the running guest has said that it is instrumented. From now on core/address.h names
 * what is in a block as "byte 32 of a 40-byte block from make_job". */
void blocks_start(void);

/* The running guest's block, freed or not, whose header, bytes or margin hold the address; or NULL.
 * It lasts until the guest next runs. */
const struct block *blocks_at(const void *address);

/* These append "a 40-byte block", and that after "byte 32 of" or "byte -8 of". */
void blocks_describe_size(const struct block *block, struct text *out);
void blocks_describe_place(const struct block *block, uintptr_t address, struct text *out);

/* Lines of detail: "main made the block" with its stack; and those of all the block's events. */
void blocks_emit_event(const struct space *space, const struct block_event *event,
                       const char *verb);
void blocks_emit_history(const struct block *block);
