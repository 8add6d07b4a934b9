/* The system calls that send and receive. */
#include "engine/core/run.h"
#include "engine/kernel/call.h"
#include "engine/kernel/clocks.h"
#include "engine/kernel/socket_address.h"
#include "engine/kernel/sockets/ancillary.h"
#include "engine/kernel/sockets/socket.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"

#include <errno.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>

static long note_progress(long result)
{
    if (result > 0) {
        thread_note_progress();
    }
    return result;
}

static long send_pieces(struct socket *socket, const struct msghdr *header, long flags)
{
    struct socket_address address;
    const bool has_address = header->msg_name != NULL && header->msg_namelen != 0;
    if (has_address) {
        socket_address_get(&address, (long)header->msg_name, header->msg_namelen);
    }
    struct transfer transfer = user_transfer(header->msg_iov, (long)header->msg_iovlen, false);
    struct envelope envelope = {&transfer, (int)flags, .address = has_address ? &address : NULL,
                                .control = (long)header->msg_control,
                                .control_size = header->msg_controllen};
    const long result = ancillary_check(socket, &envelope);
    return result < 0 ? result : note_progress(socket_send(socket, &envelope));
}

SYSCALL(sendto, "fblxa", CALL_ON_DESCRIPTOR)
{
    struct iovec whole = {(void *)arguments[1], (size_t)arguments[2]};
    const struct msghdr header = {(void *)arguments[4], (socklen_t)arguments[5], .msg_iov = &whole,
                                  .msg_iovlen = 1};
    return send_pieces(socket_need(arguments[0]), &header, arguments[3]);
}

SYSCALL(recvfrom, "frlxA", CALL_ON_DESCRIPTOR)
{
    struct socket *socket = socket_need(arguments[0]);
    const struct iovec whole = {(void *)arguments[1], (size_t)arguments[2]};
    struct transfer transfer = user_transfer(&whole, 1, true);
    struct socket_address address;
    address.size = 0;
    struct envelope envelope = {&transfer, (int)arguments[3],
                                .address = arguments[4] == 0 ? NULL : &address};
    const long result = socket_receive(socket, &envelope);
    if (result >= 0 && arguments[4] != 0) {
        socket_address_put(&address, arguments[4], arguments[5]);
    }
    return note_progress(result);
}

/* A copy of the guest's, whose array of pieces can be read. */
static struct msghdr need_header(long start)
{
    struct msghdr header = *USER_IN(struct msghdr, start);
    if (header.msg_name != NULL && (int)header.msg_namelen < 0) {
        call_fail(-EINVAL);
    }
    if (header.msg_iovlen > IOV_MAX) {
        call_fail(-EMSGSIZE);
    }
    user_readable((long)header.msg_iov, header.msg_iovlen * sizeof *header.msg_iov);
    header.msg_namelen = MIN(header.msg_namelen, (socklen_t)sizeof(struct sockaddr_storage));
    return header;
}

static long send_message(struct socket *socket, long start, long flags)
{
    const struct msghdr header = need_header(start);
    return send_pieces(socket, &header, flags);
}

static long receive_message(struct socket *socket, long start, long flags)
{
    const struct msghdr header = need_header(start);
    struct transfer transfer = user_transfer(header.msg_iov, (long)header.msg_iovlen, true);
    struct socket_address address;
    address.size = 0;
    struct envelope envelope = {&transfer,
                                (int)flags,
                                (int)flags & MSG_CMSG_CLOEXEC,
                                .address = header.msg_name == NULL ? NULL : &address,
                                .control = (long)header.msg_control,
                                .control_size = header.msg_controllen};
    const long result = socket_receive(socket, &envelope);
    if (result < 0) {
        return result;
    }
    struct msghdr *answer = USER_OUT(struct msghdr, start);
    if (header.msg_name != NULL) {
        socket_address_put(&address, (long)header.msg_name, (long)&answer->msg_namelen);
    }
    answer->msg_controllen = envelope.control_used;
    answer->msg_flags = envelope.result_flags;
    return note_progress(result);
}

SYSCALL_GIVES(sendmsg, "fmx", CALL_ON_DESCRIPTOR,
              send_message(socket_need(arguments[0]), arguments[1], arguments[2]));
SYSCALL_GIVES(recvmsg, "fMx", CALL_ON_DESCRIPTOR,
              receive_message(socket_need(arguments[0]), arguments[1], arguments[2]));

static long move_one_of_many(long (*move)(struct socket *, long, long), struct socket *socket,
                             long messages, unsigned at, long flags)
{
    const long start = (long)((unsigned long)messages + at * sizeof(struct mmsghdr));
    if (user_measure(start, sizeof(struct mmsghdr), PROT_WRITE) < sizeof(struct mmsghdr)) {
        return -EFAULT;
    }
    const long result = move(socket, start, flags);
    if (result >= 0) {
        USER_OUT(struct mmsghdr, start)->msg_len = (unsigned)result;
    }
    return result;
}

/* Whether a stream has taken only part of the message, so that the next would leave a hole. */
static bool is_cut_short(const struct mmsghdr *message)
{
    const struct msghdr header = need_header((long)&message->msg_hdr);
    return message->msg_len < user_transfer(header.msg_iov, (long)header.msg_iovlen, false).size;
}

SYSCALL(sendmmsg, "f-dx", CALL_ON_DESCRIPTOR)
{
    struct socket *socket = socket_need(arguments[0]);
    const unsigned count = MIN((unsigned)arguments[2], IOV_MAX);
    for (unsigned at = 0; at < count; at++) {
        const long result = move_one_of_many(send_message, socket, arguments[1], at, arguments[3]);
        if (result < 0) {
            return at > 0 ? at : result;
        }
        if (is_cut_short((const struct mmsghdr *)arguments[1] + at)) {
            return at + 1;
        }
    }
    return count;
}

/* As on Linux, the timeout is looked at only after each message. */
SYSCALL(recvmmsg, "f-dx", CALL_ON_DESCRIPTOR)
{
    const bt_time deadline = clocks_deadline_after(arguments[4]);
    struct socket *socket = socket_need(arguments[0]);
    long flags = arguments[3];
    unsigned count = 0;
    while (count < MIN((unsigned)arguments[2], IOV_MAX) && (count == 0 || run.now < deadline)) {
        const long result = move_one_of_many(receive_message, socket, arguments[1], count, flags);
        if (result < 0 && count == 0) {
            return result;
        }
        if (result < 0) {
            socket->error = result == -EAGAIN || result <= -CALL_RESTART ? 0 : (int)-result;
            break;
        }
        count++;
        flags |= (flags & MSG_WAITFORONE) != 0 ? MSG_DONTWAIT : 0;
    }
    if (arguments[4] != 0 && deadline != BT_FOREVER) {
        *USER_OUT(struct timespec, arguments[4]) = clocks_timespec_of(MAX(deadline - run.now, 0));
    }
    return count;
}
