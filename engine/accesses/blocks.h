/* The lives of heap blocks, in a process that has instrumented code.
 *
 * A freed block is held back from its allocator for a while, so that a use of it is seen as that.
 * Bugs of the ABA kind need the opposite, so under half of all seeds a request gets the latest
 * freed block of its size. */
#pragma once

#include "engine/accesses/block_table.h"

struct text;

/* The running guest's block, freed or not, whose header, bytes or margin hold the address; or NULL.
 * It lasts until the guest next runs. */
const struct block *blocks_at(const void *address);

/* These append "a 40-byte block", and that after "byte 32 of" or "byte -8 of". */
void blocks_describe_size(const struct block *block, struct text *out);
void blocks_describe_place(const struct block *block, uintptr_t address, struct text *out);

/* The same with " from make_job", which is the same whether or not the run is recorded. Returns
 * false, and appends nothing, if the address is in no block. */
bool blocks_describe(const void *address, struct text *out);

/* Lines of detail: who freed the block and who made it, each with a stack. */
void blocks_emit_history(const struct block *block);
