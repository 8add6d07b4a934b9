/* signalfd: a file from which whoever reads it takes its own pending signals. */
#include "engine/base/list.h"
#include "engine/kernel/call.h"
#include "engine/kernel/calls/readiness.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/signal.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/platform/arena.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

struct signal_file {
    struct open_file open;
    struct list_link link;
    uint64_t set;
};

static struct list files;

static struct signal_file *signal_file_of(struct open_file *file)
{
    return CONTAINER_OF(file, struct signal_file, open);
}

/* Any process may hold any of them, so all hear. Those who wait look again at their own signals. */
static void hear(int number)
{
    LIST_EACH (link, &files) {
        struct signal_file *file = CONTAINER_OF(link, struct signal_file, link);
        if ((file->set & signal_bit(number)) != 0) {
            open_file_notify(&file->open, POLLIN);
        }
    }
}

static struct signalfd_siginfo convert(const siginfo_t *info)
{
    struct signalfd_siginfo record = {.ssi_signo = (uint32_t)info->si_signo,
                                      .ssi_errno = info->si_errno,
                                      .ssi_code = info->si_code};
    if (info->si_code == SI_TIMER) {
        record.ssi_tid = (uint32_t)info->si_timerid;
        record.ssi_overrun = (uint32_t)info->si_overrun;
    } else {
        record.ssi_pid = (uint32_t)info->si_pid;
        record.ssi_uid = info->si_uid;
    }
    if (info->si_code < 0) {
        record.ssi_int = info->si_int;
        record.ssi_ptr = (uintptr_t)info->si_ptr;
    } else if (info->si_signo == SIGCHLD) {
        record.ssi_status = info->si_status;
    }
    return record;
}

static long read_signals(struct open_file *file, struct transfer *transfer)
{
    long result = transfer->size < sizeof(struct signalfd_siginfo) ? -EINVAL : 0;
    while (result == 0 && transfer->size - transfer->done >= sizeof(struct signalfd_siginfo)) {
        siginfo_t info;
        if (signal_take(thread_current(), signal_file_of(file)->set, &info)) {
            const struct signalfd_siginfo record = convert(&info);
            transfer_put(transfer, &record, sizeof record);
        } else if (transfer->done > 0) {
            break;
        } else {
            result = open_file_await(file, POLLIN, BT_FOREVER);
        }
    }
    return result < 0 ? result : (long)transfer->done;
}

static unsigned poll_signals(struct open_file *file)
{
    return (signal_pending_set(thread_current()) & signal_file_of(file)->set) != 0 ? POLLIN : 0;
}

static void close_signals(struct open_file *file)
{
    list_remove(&files, &signal_file_of(file)->link);
    arena_release(signal_file_of(file), sizeof(struct signal_file));
}

static const struct open_file_ops ops = {
    .points = POINTS_ALWAYS, .read = read_signals, .poll = poll_signals, .close = close_signals};

SYSCALL(signalfd4, "d--x", CALL_ON_PATH)
{
    const uint64_t set = signal_read_set(arguments[1], arguments[2]);
    const int flags = (int)arguments[3];
    if ((int)arguments[0] != -1) {
        struct open_file *file = descriptors_need(arguments[0]);
        if (file->ops != &ops || (flags & ~(SFD_CLOEXEC | SFD_NONBLOCK)) != 0) {
            return -EINVAL;
        }
        signal_file_of(file)->set = set;
        open_file_notify(file, POLLIN);
        return (int)arguments[0];
    }
    readiness_check_new(flags, 0);
    struct signal_file *file = ARENA_NEW(struct signal_file);
    file->set = set;
    list_append(&files, &file->link);
    signal_on_send(hear);
    return readiness_open(&file->open, &ops, "signalfd", flags);
}

SYSCALL_AS(signalfd, "d", CALL_ON_PATH, sys_signalfd4, arguments[0], arguments[1], arguments[2]);
