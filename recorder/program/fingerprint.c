#include "recorder/program/fingerprint.h"

#include "engine/base/hash.h"
#include "recorder/support/amount.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Fixed by the trace format. */
    BLOCK_BYTES = 1 << 16
};

/* Reads no more than the size, since a file of /proc has none and may never end. */
static bool hash_file(int file, uint64_t size, uint64_t *hash)
{
    static char block[BLOCK_BYTES];
    *hash = 0;
    for (uint64_t offset = 0; offset < size; offset += BLOCK_BYTES) {
        const size_t wanted = (size_t)smaller(size - offset, BLOCK_BYTES);
        const ssize_t got = TEMP_FAILURE_RETRY(pread(file, block, wanted, (off_t)offset));
        if (got < 0) {
            return false;
        }
        *hash = hash_bytes(block, (size_t)got, *hash);
    }
    return true;
}

bool fingerprint_take(const char *path, struct fingerprint *fingerprint)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        return false;
    }
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return false;
    }
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) {
        return false;
    }
    *fingerprint = (struct fingerprint){path, .size = (uint64_t)status.st_size};
    const bool is_hashed = hash_file(file, fingerprint->size, &fingerprint->hash);
    close(file);
    return is_hashed;
}

bool fingerprint_describe_change(const struct fingerprint *then, const char *path, struct text *out)
{
    struct fingerprint now;
    if (!fingerprint_take(path, &now)) {
        text_format(out, "can no longer be read (%s)", strerror(errno));
        return true;
    }
    if (fingerprint_is_same(then, &now)) {
        return false;
    }
    text_append(out, "has changed since the trace was recorded");
    if (now.size != then->size) {
        text_format(out, " (size %" PRIu64 ", was %" PRIu64 ")", now.size, then->size);
    }
    return true;
}
