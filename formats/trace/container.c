#include "formats/trace/container.h"

#include "engine/base/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Two of the sixteen numbers that mark a skippable frame (RFC 8878, section 3.1.2). */
    SIGNATURE_MAGIC = 0x184d2a5b,
    INDEX_MAGIC = 0x184d2a5c,
    SKIPPABLE_HEAD_SIZE = 8,
    INDEX_TAIL_SIZE = 12,
    INDEX_SIZE_MAX = 64 << 20,
    /* Where a zstd frame says that it has a checksum (section 3.1.1.1.1). */
    DESCRIPTOR_AT = 4,
    DESCRIPTOR_HAS_CHECKSUM = 4,
    /* Level 1 codes a pick among five in 0.35 bytes; slower levels gain little. */
    COMPRESSION_LEVEL = 1,
    WINDOW_LOG_MAX = 23,
};

static const uint64_t frame_size_max = (uint64_t)FRAME_MIB_MAX << 20;

static void put_signature(byte_array *out)
{
    bytes_put_fixed(out, SIGNATURE_MAGIC, 4);
    bytes_put_fixed(out, CONTAINER_FIRST_FRAME - SKIPPABLE_HEAD_SIZE, 4);
    bytes_put(out, "backtick", 8);
}

static bool write_out(struct container_writer *writer, struct error *error)
{
    const byte_array *bytes = &writer->compressed;
    for (size_t done = 0; done < bytes->count;) {
        const ssize_t size = write(writer->descriptor, bytes->items + done, bytes->count - done);
        if (size < 0 && errno != EINTR) {
            return error_set(error, "%s", strerror(errno));
        }
        done += size < 0 ? 0 : (size_t)size;
    }
    writer->size += bytes->count;
    writer->compressed.count = 0;
    return true;
}

bool container_begin(struct container_writer *writer, int descriptor, struct error *error)
{
    *writer = (struct container_writer){.descriptor = descriptor, .context = ZSTD_createCCtx()};
    if (writer->context == NULL) {
        return error_set(error, "%s", strerror(ENOMEM));
    }
    ZSTD_CCtx_setParameter(writer->context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(writer->context, ZSTD_c_checksumFlag, 1);
    put_signature(&writer->compressed);
    bytes_put_fixed(&writer->compressed, CONTAINER_VERSION, 4);
    return write_out(writer, error);
}

static bool compress(struct container_writer *writer, ZSTD_inBuffer in, ZSTD_EndDirective directive,
                     struct error *error)
{
    byte_array *bytes = &writer->compressed;
    size_t unflushed = 0;
    do {
        array_reserve(bytes, bytes->count + ZSTD_CStreamOutSize());
        ZSTD_outBuffer out = {bytes->items, bytes->capacity, bytes->count};
        unflushed = ZSTD_compressStream2(writer->context, &out, &in, directive);
        if (ZSTD_isError(unflushed)) {
            return error_set(error, "cannot compress: %s", ZSTD_getErrorName(unflushed));
        }
        bytes->count = out.pos;
    } while (in.pos < in.size || (directive != ZSTD_e_continue && unflushed > 0));
    return true;
}

bool container_write_frame(struct container_writer *writer, struct index_entry entry,
                           const byte_array *parts, size_t part_count, struct error *error)
{
    INVARIANT(part_count > 0); /* the last part ends the zstd frame */
    const uint8_t kind = (uint8_t)entry.kind;
    uint64_t size = sizeof kind;
    for (size_t at = 0; at < part_count; at++) {
        size += parts[at].count;
    }
    if (size > frame_size_max) {
        return error_set(error, "a frame would pass the limit of %d MiB", FRAME_MIB_MAX);
    }
    ZSTD_CCtx_setPledgedSrcSize(writer->context, size);
    bool compressed = compress(writer, (ZSTD_inBuffer){&kind, 1, 0}, ZSTD_e_continue, error);
    for (size_t at = 0; compressed && at < part_count; at++) {
        /* A flush ends the block, and each block has a Huffman table of its own. */
        compressed = compress(writer, (ZSTD_inBuffer){parts[at].items, parts[at].count, 0},
                              at + 1 < part_count ? ZSTD_e_flush : ZSTD_e_end, error);
    }
    entry.offset = writer->size;
    array_push(&writer->index, entry);
    return compressed && write_out(writer, error);
}

bool container_write_index(struct container_writer *writer, struct error *error)
{
    SCOPED(array_release) byte_array entries = {0};
    ARRAY_EACH (entry, &writer->index) {
        bytes_put_number(&entries, entry->kind);
        bytes_put_number(&entries, entry->offset);
        bytes_put_number(&entries, entry->key);
        bytes_put_number(&entries, entry->first_decision);
    }
    byte_array *out = &writer->compressed;
    INVARIANT(out->count == 0); /* the checksum is of the whole buffer */
    bytes_put_fixed(out, INDEX_MAGIC, 4);
    bytes_put_fixed(out, entries.count + INDEX_TAIL_SIZE, 4);
    bytes_put(out, entries.items, entries.count);
    /* The offset seeds the checksum, so if another trace is appended, its index is refused. */
    bytes_put_fixed(out, hash_bytes(out->items, out->count, writer->size), 8);
    bytes_put_fixed(out, entries.count, 4);
    return write_out(writer, error);
}

void container_writer_free(struct container_writer *writer)
{
    ZSTD_freeCCtx(writer->context);
    array_free(&writer->compressed);
    array_free(&writer->index);
}

static bool read_exactly(const struct container *container, uint64_t offset, void *out, size_t size)
{
    return pread(container->descriptor, out, size, (off_t)offset) == (ssize_t)size;
}

static bool check_signature(struct container *container, struct error *error)
{
    uint8_t found[CONTAINER_FIRST_FRAME];
    SCOPED(array_release) byte_array wanted = {0};
    put_signature(&wanted);
    const bool matches = read_exactly(container, 0, found, sizeof found) &&
                         memcmp(found, wanted.items, wanted.count) == 0;
    struct input rest = {found + wanted.count, found + sizeof found, false};
    const uint64_t version = matches ? input_fixed(&rest, 4) : 0;
    if (version == 0) {
        return error_set(error, "not a backtick trace%s",
                         container->size == 0 ? " (the file is empty)" : "");
    }
    container->version = version;
    return version <= CONTAINER_VERSION ||
           error_set(error,
                     "trace format %" PRIu64 " is newer than format %d, which backtick %s reads",
                     version, CONTAINER_VERSION, BACKTICK_VERSION);
}

bool container_open(struct container *container, const char *path, struct error *error)
{
    /* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
    *container = (struct container){.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct stat status;
    if (container->descriptor < 0 || fstat(container->descriptor, &status) != 0) {
        return error_set(error, "%s", strerror(errno));
    }
    if (!S_ISREG(status.st_mode)) {
        return error_set(error, "not a backtick trace (%s)",
                         S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file");
    }
    container->size = (uint64_t)status.st_size;
    container->context = ZSTD_createDCtx();
    if (container->context == NULL) {
        return error_set(error, "%s", strerror(ENOMEM));
    }
    ZSTD_DCtx_setParameter(container->context, ZSTD_d_windowLogMax, WINDOW_LOG_MAX);
    return check_signature(container, error);
}

/* Sizes the frame's bytes from the start of its compressed form, before anything is expanded. */
static bool make_room(struct frame *frame, const uint8_t *start, size_t size, struct error *error)
{
    const uint64_t expanded = ZSTD_getFrameContentSize(start, size);
    if (expanded == 0 || expanded >= ZSTD_CONTENTSIZE_ERROR ||
        (start[DESCRIPTOR_AT] & DESCRIPTOR_HAS_CHECKSUM) == 0) {
        return error_set(error, "no checksummed frame starts there");
    }
    if (expanded > frame_size_max) {
        return error_set(error, "the frame expands past the limit of %d MiB", FRAME_MIB_MAX);
    }
    array_reserve(&frame->bytes, expanded);
    frame->bytes.count = expanded;
    return true;
}

static bool expand(struct container *container, uint64_t offset, struct frame *frame,
                   struct error *error)
{
    ZSTD_DCtx_reset(container->context, ZSTD_reset_session_only);
    ZSTD_outBuffer out = {0};
    for (size_t wanted = 1; wanted > 0;) {
        uint8_t block[1 << 15];
        const ssize_t size = pread(container->descriptor, block, sizeof block, (off_t)offset);
        if (size <= 0) {
            return error_set(error, "%s", size < 0 ? strerror(errno) : "the file is cut short");
        }
        if (out.dst == NULL) {
            if (!make_room(frame, block, (size_t)size, error)) {
                return false;
            }
            out = (ZSTD_outBuffer){frame->bytes.items, frame->bytes.count, 0};
        }
        ZSTD_inBuffer in = {block, (size_t)size, 0};
        wanted = ZSTD_decompressStream(container->context, &out, &in);
        if (ZSTD_isError(wanted)) {
            return error_set(error, "%s", ZSTD_getErrorName(wanted));
        }
        offset += in.pos;
    }
    frame->next_offset = offset;
    return out.pos == out.size || error_set(error, "the frame is shorter than it says");
}

bool container_read_frame(struct container *container, uint64_t offset, struct frame *frame,
                          struct error *error)
{
    if (!expand(container, offset, frame, error)) {
        return error_prefix(error, "damaged at byte %" PRIu64, offset);
    }
    const uint8_t *bytes = frame->bytes.items;
    INVARIANT(bytes != NULL);
    frame->kind = (enum frame_kind)bytes[0];
    frame->content = (struct input){bytes + 1, bytes + frame->bytes.count, false};
    return true;
}

static bool parse_index(struct input in, uint64_t index_offset, index_array *index)
{
    for (uint64_t previous = 0; input_left(&in) > 0; previous = array_last(index).offset) {
        struct index_entry entry = {.kind = (enum frame_kind)input_below(&in, UINT8_MAX)};
        entry.offset = input_below(&in, index_offset);
        entry.key = input_number(&in);
        entry.first_decision = input_number(&in);
        if (in.failed || entry.offset <= previous) {
            index->count = 0;
            return false;
        }
        array_push(index, entry);
    }
    return true;
}

bool container_read_index(struct container *container, index_array *index)
{
    uint8_t tail[INDEX_TAIL_SIZE];
    if (!read_exactly(container, container->size - sizeof tail, tail, sizeof tail)) {
        return false;
    }
    struct input in = {tail, tail + sizeof tail, false};
    const uint64_t checksum = input_fixed(&in, 8);
    const uint64_t size = SKIPPABLE_HEAD_SIZE + input_fixed(&in, 4);
    if (size > INDEX_SIZE_MAX || size + sizeof tail > container->size) {
        return false;
    }
    const uint64_t offset = container->size - sizeof tail - size;
    uint8_t *bytes = memory_resize(NULL, 0, size);
    const bool intact =
        read_exactly(container, offset, bytes, size) &&
        hash_bytes(bytes, size, offset) == checksum &&
        parse_index((struct input){bytes + SKIPPABLE_HEAD_SIZE, bytes + size, false}, offset,
                    index);
    memory_resize(bytes, size, 0);
    return intact;
}

void container_close(struct container *container)
{
    if (container->descriptor >= 0) {
        close(container->descriptor);
    }
    ZSTD_freeDCtx(container->context);
}
