/* Pipes, named or not. */
#pragma once

struct inode;

/* Opens a named pipe, which may wait for its other end. Returns the descriptor or a negative errno.
 */
long pipe_open_named(struct inode *inode, int flags);
