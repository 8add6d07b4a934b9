#include "engine/kernel/socket_note.h"

#include "engine/base/text.h"
#include "engine/kernel/call.h"
#include "engine/kernel/socket_address.h"
#include "engine/kernel/user.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <sys/uio.h>

enum {
    BYTES_SHOWN = 48
};

static bool is_readable(const void *start, size_t size)
{
    return user_measure((long)start, size, PROT_READ) == size;
}

static void append_address(const void *start, size_t size, struct text *out)
{
    if (start == NULL || size > sizeof(struct sockaddr_storage) || !is_readable(start, size)) {
        text_append(out, start == NULL ? "NULL" : "a bad address");
        return;
    }
    struct socket_address address;
    socket_address_get(&address, (long)start, (long)size);
    socket_address_append(&address, out);
}

/* Of the bytes that were moved, those in the first piece. */
static void append_header(const struct msghdr *header, size_t moved, struct text *out)
{
    const struct iovec *first = header->msg_iov;
    const size_t size = moved > 0 && header->msg_iovlen > 0 && is_readable(first, sizeof *first)
                            ? MIN(moved, first->iov_len)
                            : 0;
    const bool has_bytes = size > 0 && is_readable(first->iov_base, size);
    call_append_bytes(has_bytes ? first->iov_base : "", has_bytes ? moved : 0,
                      MIN(size, BYTES_SHOWN), out);
    if (header->msg_name != NULL && header->msg_namelen > 0) {
        text_append(out, ", ");
        append_address(header->msg_name, header->msg_namelen, out);
    }
    text_append(out, header->msg_controllen > 0 ? ", with ancillary data" : "");
}

void socket_note_argument(char kind, const long *argument, long result, struct text *out)
{
    const void *start = (const void *)argument[0];
    if ((kind == 'A' || kind == 'M') && result < 0) {
        text_append(out, "...");
    } else if (kind == 'a') {
        append_address(start, (unsigned)argument[1], out);
    } else if (kind == 'A') {
        const socklen_t *size = (const socklen_t *)argument[1];
        append_address(start, is_readable(size, sizeof *size) ? *size : SIZE_MAX, out);
    } else if (is_readable(start, sizeof(struct msghdr))) {
        append_header(start, (size_t)MAX(result, 0), out);
    } else {
        text_append(out, "a bad address");
    }
}
