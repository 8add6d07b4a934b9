/* libc's functions that move bytes between a buffer and a file. */
#include "engine/guest/shim/stand_in.h"

#include <limits.h>
#include <stdio.h>
#include <sys/uio.h>

/* A datagram's size may be given although it did not fit. */
static void receives(struct caller *caller, void *bytes, size_t size, ssize_t result)
{
    writes(caller, bytes, result < 0 ? 0 : MIN((size_t)result, size));
}

static void moves_pieces(struct caller *caller, const struct iovec *pieces, int count,
                         ssize_t result, void (*does)(struct caller *, const void *, size_t))
{
    for (size_t at = 0, left = (size_t)MAX(result, 0); left > 0 && at < (size_t)count; at++) {
        const size_t size = MIN(left, pieces[at].iov_len);
        does(caller, pieces[at].iov_base, size);
        left -= size;
    }
}

/* The kernel answers a bad pointer with EFAULT, so it must not be the engine that trips over it. */
static void sends(struct caller *caller, const void *bytes, size_t size)
{
    reads(caller, bytes, gate_measure_readable(bytes, size));
}

static void sends_pieces(struct caller *caller, const struct iovec *pieces, int count)
{
    const size_t size = (size_t)count * sizeof *pieces;
    if (count > 0 && count <= IOV_MAX && gate_measure_readable(pieces, size) == size) {
        moves_pieces(caller, pieces, count, SSIZE_MAX, sends);
    }
}

/* clang-format off */
#define READ_AT(name)                                                                              \
    STAND_IN_FORTIFIED(ssize_t, name, (int file, void *bytes, size_t size, off_t offset),          \
                       (file, bytes, size, offset), , receives(caller, bytes, size, result))
#define WRITE_AT(name)                                                                             \
    STAND_IN(ssize_t, name, (int file, const void *bytes, size_t size, off_t offset),              \
             (file, bytes, size, offset), sends(caller, bytes, size), )

STAND_IN_FORTIFIED(ssize_t, read, (int file, void *bytes, size_t size), (file, bytes, size), ,
                   receives(caller, bytes, size, result))
STAND_IN(ssize_t, write, (int file, const void *bytes, size_t size), (file, bytes, size),
         sends(caller, bytes, size), )
READ_AT(pread)
READ_AT(pread64)
WRITE_AT(pwrite)
WRITE_AT(pwrite64)
STAND_IN(ssize_t, readv, (int file, const struct iovec *pieces, int count), (file, pieces, count), ,
         moves_pieces(caller, pieces, count, result, writes))
STAND_IN(ssize_t, writev, (int file, const struct iovec *pieces, int count), (file, pieces, count),
         sends_pieces(caller, pieces, count), )

STAND_IN(ssize_t, recv, (int file, void *bytes, size_t size, int flags), (file, bytes, size, flags),
         , receives(caller, bytes, size, result))
STAND_IN(ssize_t, __recv_chk, (int file, void *bytes, size_t size, size_t room, int flags),
         (file, bytes, size, room, flags), , receives(caller, bytes, size, result))
STAND_IN(ssize_t, recvfrom,
         (int file, void *bytes, size_t size, int flags, void *peer, unsigned *peer_size),
         (file, bytes, size, flags, peer, peer_size), , receives(caller, bytes, size, result))
STAND_IN(ssize_t, send, (int file, const void *bytes, size_t size, int flags),
         (file, bytes, size, flags), sends(caller, bytes, size), )
STAND_IN(ssize_t, sendto,
         (int file, const void *bytes, size_t size, int flags, const void *peer,
          unsigned peer_size),
         (file, bytes, size, flags, peer, peer_size), sends(caller, bytes, size), )

STAND_IN(size_t, fread, (void *items, size_t size, size_t count, FILE *stream),
         (items, size, count, stream), uses_stream(caller, stream),
         writes(caller, items, result * size))
STAND_IN(size_t, __fread_chk, (void *items, size_t room, size_t size, size_t count, FILE *stream),
         (items, room, size, count, stream), uses_stream(caller, stream),
         writes(caller, items, result * size))
STAND_IN(size_t, fwrite, (const void *items, size_t size, size_t count, FILE *stream),
         (items, size, count, stream),
         uses_stream(caller, stream); sends(caller, items, count * size), )



STAND_IN(char *, fgets, (char *line, int size, FILE *stream), (line, size, stream),
         uses_stream(caller, stream), writes_string(caller, result))
STAND_IN(char *, __fgets_chk, (char *line, size_t room, int size, FILE *stream),
         (line, room, size, stream), uses_stream(caller, stream), writes_string(caller, result))
STAND_IN(ssize_t, getline, (char **line, size_t *room, FILE *stream), (line, room, stream),
         uses_stream(caller, stream), writes_string(caller, result < 0 ? NULL : *line))
STAND_IN(int, fputs, (const char *text, FILE *stream), (text, stream),
         uses_stream(caller, stream); reads_string(caller, text), )
STAND_IN(int, puts, (const char *text), (text), reads_string(caller, text), )
#define ON_STREAM(type, name, parameters, arguments)                                               \
    STAND_IN(type, name, parameters, arguments, uses_stream(caller, stream), )

ON_STREAM(int, fputc, (int byte, FILE *stream), (byte, stream))
ON_STREAM(int, putc, (int byte, FILE *stream), (byte, stream))
ON_STREAM(int, fgetc, (FILE *stream), (stream))
ON_STREAM(int, getc, (FILE *stream), (stream))
ON_STREAM(int, fflush, (FILE *stream), (stream))
ON_STREAM(int, fclose, (FILE *stream), (stream))
ON_STREAM(int, fseek, (FILE *stream, long offset, int origin), (stream, offset, origin))
ON_STREAM(long, ftell, (FILE *stream), (stream))
/* clang-format on */
