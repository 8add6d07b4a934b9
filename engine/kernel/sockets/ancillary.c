#include "engine/kernel/sockets/ancillary.h"

#include "engine/base/array.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/call.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/process.h"
#include "engine/kernel/sockets/packet.h"
#include "engine/kernel/sockets/socket.h"
#include "engine/kernel/user.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

/* Linux's limits. */
enum {
    FILES_MAX = 253,
    CONTROL_MAX = 128 << 10
};

/* The one at `*offset`, which it moves past it; or NULL after the last. */
static const struct cmsghdr *next_header(const struct envelope *envelope, size_t *offset)
{
    if (*offset + sizeof(struct cmsghdr) > envelope->control_size) {
        return NULL;
    }
    const size_t left = envelope->control_size - *offset;
    const struct cmsghdr *header = user_readable(envelope->control + (long)*offset, left);
    if (header->cmsg_len < sizeof *header || header->cmsg_len > left) {
        call_fail(-EINVAL);
    }
    *offset += CMSG_ALIGN(header->cmsg_len);
    return header;
}

static size_t count_files(const struct cmsghdr *header)
{
    const bool has_files = header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS;
    return has_files ? (header->cmsg_len - sizeof *header) / sizeof(int) : 0;
}

/* NULL if that descriptor is not open. */
static struct open_file *file_at(const struct cmsghdr *header, size_t at)
{
    int number = 0;
    memcpy(&number, CMSG_DATA(header) + at * sizeof number, sizeof number);
    return descriptors_find(number);
}

static long check_for_unix(const struct cmsghdr *header, size_t *file_count)
{
    if (header->cmsg_type == SCM_CREDENTIALS &&
        header->cmsg_len == CMSG_LEN(sizeof(struct ucred))) {
        const struct ucred own = socket_credentials(process_current()->id);
        return memcmp(CMSG_DATA(header), &own, sizeof own) == 0 ? 0 : -EPERM;
    }
    *file_count += count_files(header);
    if (header->cmsg_type != SCM_RIGHTS || *file_count > FILES_MAX) {
        return -EINVAL;
    }
    for (size_t at = 0; at < count_files(header); at++) {
        if (file_at(header, at) == NULL) {
            return -EBADF;
        }
    }
    return 0;
}

long ancillary_check(const struct socket *socket, const struct envelope *envelope)
{
    long result = envelope->control_size > CONTROL_MAX ? -ENOBUFS : 0;
    size_t offset = 0;
    size_t file_count = 0;
    const struct cmsghdr *header = NULL;
    while (result == 0 && (header = next_header(envelope, &offset)) != NULL) {
        if (socket->family == AF_UNIX && header->cmsg_level == SOL_SOCKET) {
            result = check_for_unix(header, &file_count);
        }
    }
    return result;
}

void ancillary_enclose_files(const struct envelope *envelope, struct packet *packet)
{
    size_t offset = 0;
    for (const struct cmsghdr *header = NULL; (header = next_header(envelope, &offset)) != NULL;) {
        for (size_t at = 0; at < count_files(header) && packet->files.count < FILES_MAX; at++) {
            struct open_file *file = file_at(header, at);
            if (file != NULL) {
                array_push(&packet->files, open_file_hold(file));
            }
        }
    }
}

static size_t room_left(const struct envelope *envelope)
{
    return user_measure(envelope->control + (long)envelope->control_used,
                        MIN(envelope->control_size - envelope->control_used, CONTROL_MAX),
                        PROT_WRITE);
}

void ancillary_put(struct envelope *envelope, int level, int type, const void *data, size_t size)
{
    const size_t room = room_left(envelope);
    const struct cmsghdr header = {MIN(CMSG_LEN(size), room), level, type};
    envelope->result_flags |= room < CMSG_LEN(size) ? MSG_CTRUNC : 0;
    if (room >= sizeof header) {
        char *start = (char *)envelope->control + envelope->control_used;
        memcpy(mempcpy(start, &header, sizeof header), data, header.cmsg_len - sizeof header);
        envelope->control_used += MIN(CMSG_SPACE(size), room);
    }
}

void ancillary_put_files(struct envelope *envelope, const struct packet *packet)
{
    int numbers[FILES_MAX];
    size_t count = 0;
    while (count < packet->files.count &&
           CMSG_LEN((count + 1) * sizeof *numbers) <= room_left(envelope) &&
           descriptors_have_room(1)) {
        numbers[count] = (int)descriptors_add(packet->files.items[count], 0,
                                              (envelope->flags & MSG_CMSG_CLOEXEC) != 0);
        EMIT_NOTE("receive descriptor %d <%s>", numbers[count],
                  open_file_label(packet->files.items[count]));
        count++;
    }
    envelope->result_flags |= count < packet->files.count ? MSG_CTRUNC : 0;
    if (count > 0) {
        ancillary_put(envelope, SOL_SOCKET, SCM_RIGHTS, numbers, count * sizeof *numbers);
    }
}
