/* The outer layer of a trace: a signature, zstd frames, and an index of them. */
#pragma once

#include "formats/support/error.h"
#include "formats/trace/bytes.h"

#include <zstd.h>

enum {
    CONTAINER_VERSION = 2,
    CONTAINER_FIRST_FRAME = 20, /* the offset after the signature */
    FRAME_MIB_MAX = 256,        /* once expanded */
};

/* The first byte of a frame's content. */
enum frame_kind {
    FRAME_HEADER = 'H',
    FRAME_TICKS = 'T',
    FRAME_SOURCE = 'S',
    FRAME_FINGERPRINTS = 'F',
    FRAME_END = 'E'
};

struct index_entry {
    enum frame_kind kind;
    uint64_t offset;
    uint64_t key;            /* the first tick, or the hash of a source's path */
    uint64_t first_decision; /* in a frame of ticks */
};
typedef ARRAY(struct index_entry) index_array;

struct container_writer {
    int descriptor;
    uint64_t size;
    ZSTD_CCtx *context;
    byte_array compressed;
    index_array index;
};

/* Writes the signature. Call container_writer_free whatever the result. */
bool container_begin(struct container_writer *writer, int descriptor, struct error *error);
/* Writes one frame: the entry's kind, then the parts. Each part is entropy-coded apart from the
 * others. The entry's offset is ignored. */
bool container_write_frame(struct container_writer *writer, struct index_entry entry,
                           const byte_array *parts, size_t part_count, struct error *error);
bool container_write_index(struct container_writer *writer, struct error *error);
void container_writer_free(struct container_writer *writer);

struct container {
    int descriptor;
    uint64_t size, version;
    ZSTD_DCtx *context;
};

struct frame {
    enum frame_kind kind;
    byte_array bytes;
    struct input content; /* within `bytes`, after the kind */
    uint64_t next_offset;
};

/* Checks the signature. Call container_close whatever the result. */
bool container_open(struct container *container, const char *path, struct error *error);
/* Expands and verifies the frame at `offset`, reusing `frame->bytes`. */
bool container_read_frame(struct container *container, uint64_t offset, struct frame *frame,
                          struct error *error);
/* Returns false, and adds nothing, if the file does not end in an intact index. */
bool container_read_index(struct container *container, index_array *index);
void container_close(struct container *container);
