/* poll and select. Each looks at its descriptors at one instant, so the schedule alone decides
 * which of them are ready. */
#include "engine/base/array.h"
#include "engine/base/memory.h"
#include "engine/base/text.h"
#include "engine/core/clock.h"
#include "engine/core/run.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/call.h"
#include "engine/kernel/calls/readiness.h"
#include "engine/kernel/calls/sleeps.h"
#include "engine/kernel/clocks.h"
#include "engine/kernel/delivery.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/preempt.h"
#include "engine/kernel/process.h"
#include "engine/kernel/signal.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/models/disk/caller.h"
#include "engine/platform/region.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

enum {
    READ_SET,
    WRITE_SET,
    EXCEPTION_SET,
    SET_COUNT,
    WORD_BITS = 64
};

/* A copy, since another thread may unmap the guest's own while the call waits. */
typedef ARRAY(struct pollfd) request_array;

/* `always` holds the events that count whether or not they were asked for. */
static long look(request_array *requests, unsigned always)
{
    long ready = 0;
    ARRAY_EACH (request, requests) {
        struct open_file *file = request->fd < 0 ? NULL : descriptors_find(request->fd);
        const unsigned events = file != NULL && (file->flags & O_PATH) == 0 ? open_file_poll(file)
                                : request->fd >= 0                          ? POLLNVAL
                                                                            : 0;
        request->revents = (short)(events & ((unsigned short)request->events | always | POLLNVAL));
        ready += request->revents != 0;
    }
    return ready;
}

/* All that are not negative must be open. */
static void wait_for_any(const request_array *requests, bt_time deadline)
{
    struct awaited_files files = {0};
    ARRAY_EACH (request, requests) {
        if (request->fd >= 0) {
            struct open_file *file = descriptors_find(request->fd);
            open_file_watch(file, (unsigned short)request->events);
            readiness_add(&files, file);
        }
    }
    readiness_wait(&files, NULL, deadline);
    open_file_stop_watching(call_current());
}

static long finish(const char *name, const request_array *requests, unsigned always, long result,
                   bool has_waited)
{
    SCOPED(text_free) struct text asked = {0};
    SCOPED(text_free) struct text ready = {0};
    if (emit_is_on()) {
        /* select asks for these in so many words, but its caller did not. */
        const unsigned implied = always == 0 ? POLLERR | POLLHUP : 0;
        size_t asked_count = 0;
        size_t ready_count = 0;
        text_format(&asked, "%s(", name);
        ARRAY_EACH (request, requests) {
            const struct open_file *file = descriptors_find(request->fd);
            if (request->fd >= 0) {
                readiness_describe(asked_count++, request->fd, file,
                                   (unsigned short)request->events & ~implied, &asked);
            }
            if (request->revents != 0) {
                readiness_describe(ready_count++, request->fd, file,
                                   (unsigned short)request->revents, &ready);
            }
        }
        text_append(&asked, ")");
    }
    return readiness_finish(result, has_waited, text_string(&asked), text_string(&ready));
}

static bool names_any(const request_array *requests)
{
    ARRAY_EACH (request, requests) {
        if (request->fd >= 0) {
            return true;
        }
    }
    return false;
}

/* The call's signal mask is set only after the scheduling point, so that a signal that comes there
 * finds the caller as it was before the call. */
struct manner {
    const char *name;
    unsigned always;
    bt_time deadline;
    long mask, mask_size;
};

/* Fills in what is ready, and returns how many are. */
static long poll_for(request_array *requests, const struct manner *manner)
{
    struct thread *thread = thread_current();
    if (!names_any(requests)) {
        call_hush();
        signal_mask_for_call(manner->mask, manner->mask_size);
        return signal_is_due(thread) ? -CALL_INTERRUPTED
                                     : sleeps_until((struct deadline){.time = manner->deadline});
    }
    if (run.phase < PHASE_ATOMIC) {
        run_refuse("functions that use files");
    }
    if (!call_offer_turn()) {
        return -CALL_REPEAT;
    }
    signal_mask_for_call(manner->mask, manner->mask_size);
    bool has_waited = false;
    long result = 0;
    while ((result = look(requests, manner->always)) == 0 && !signal_is_due(thread) &&
           manner->deadline > run.now) {
        wait_for_any(requests, manner->deadline);
        has_waited = true;
    }
    return finish(manner->name, requests, manner->always,
                  result == 0 && signal_is_due(thread) ? -CALL_INTERRUPTED : result, has_waited);
}

static long poll_array(const long *arguments, struct manner manner)
{
    const unsigned count = (unsigned)arguments[1];
    if (count > process_current()->limits[RLIMIT_NOFILE].rlim_cur) {
        return -EINVAL;
    }
    const size_t size = count * sizeof(struct pollfd);
    const struct pollfd *given = user_readable(arguments[0], size);
    request_array requests = {0};
    for (size_t at = 0; at < count; at++) {
        array_push(&requests, (struct pollfd){given[at].fd, given[at].events, 0});
    }
    manner.always = POLLERR | POLLHUP;
    const long result = poll_for(&requests, &manner);
    struct pollfd *answers = user_writable(arguments[0], size);
    for (size_t at = 0; result != -CALL_REPEAT && at < count; at++) {
        answers[at].revents = requests.items[at].revents;
    }
    array_free(&requests);
    return result;
}

SYSCALL(poll, "", 0)
{
    return poll_array(arguments,
                      (struct manner){"poll", .deadline = readiness_deadline(arguments[2])});
}

/* Linux lets a timeout that it cannot write to stay as it is. */
static bool may_tell_time_left(long timeout)
{
    return timeout != 0 &&
           user_measure(timeout, sizeof(struct timespec), PROT_WRITE) == sizeof(struct timespec);
}

SYSCALL(ppoll, "", 0)
{
    const bt_time deadline = clocks_deadline_after(arguments[2]);
    const long result =
        poll_array(arguments, (struct manner){"ppoll", 0, deadline, arguments[3], arguments[4]});
    if (may_tell_time_left(arguments[2])) {
        sleeps_tell_time_left(deadline, arguments[2]);
    }
    return result;
}

/* What makes a descriptor ready for each set.  */
static const unsigned set_events[SET_COUNT] = {
    [READ_SET] = POLLIN | POLLRDNORM | POLLRDBAND | POLLHUP | POLLERR,
    [WRITE_SET] = POLLOUT | POLLWRNORM | POLLWRBAND | POLLERR,
    [EXCEPTION_SET] = POLLPRI};

static size_t set_bytes(int count)
{
    return round_up((size_t)count, WORD_BITS) / CHAR_BIT;
}

static request_array read_sets(int count, const long *addresses)
{
    const uint8_t *sets[SET_COUNT] = {0};
    for (int set = 0; set < SET_COUNT; set++) {
        sets[set] = addresses[set] == 0 ? NULL : user_readable(addresses[set], set_bytes(count));
    }
    request_array requests = {0};
    for (int number = 0; number < count; number++) {
        unsigned events = 0;
        for (int set = 0; set < SET_COUNT; set++) {
            events |= sets[set] != NULL && isset(sets[set], number) ? set_events[set] : 0;
        }
        if (events != 0 && descriptors_find(number) == NULL) {
            array_free(&requests);
            call_fail(-EBADF);
        }
        if (events != 0) {
            array_push(&requests, (struct pollfd){number, (short)events, 0});
        }
    }
    return requests;
}

/* Returns how many bits it has set. */
static long write_sets(int count, const long *addresses, const request_array *requests)
{
    long bits = 0;
    for (int set = 0; set < SET_COUNT; set++) {
        if (addresses[set] == 0 || count == 0) {
            continue;
        }
        uint8_t *bytes =
            memset(user_writable(addresses[set], set_bytes(count)), 0, set_bytes(count));
        ARRAY_EACH (request, requests) {
            if (((unsigned)request->events & set_events[set]) == set_events[set] &&
                ((unsigned)request->revents & (set_events[set] | POLLNVAL)) != 0) {
                setbit(bytes, request->fd);
                bits++;
            }
        }
    }
    return bits;
}

/* Linux looks no further than its table of descriptors reaches, and some programs give the limit on
 * descriptors as the count, with sets that are far shorter. */
static int limit_to_table(int count)
{
    if (count <= FD_SETSIZE) {
        return count;
    }
    number_array numbers = descriptors_list(process_current());
    const int reach = numbers.count == 0 ? 0 : (int)array_last(&numbers) + 1;
    array_free(&numbers);
    return MIN(count, MAX(reach, FD_SETSIZE));
}

static long poll_sets(const long *arguments, const struct manner *manner)
{
    if ((int)arguments[0] < 0) {
        return -EINVAL;
    }
    const int count = limit_to_table((int)arguments[0]);
    request_array requests = read_sets(count, arguments + 1);
    long result = poll_for(&requests, manner);
    result = result < 0 ? result : write_sets(count, arguments + 1, &requests);
    array_free(&requests);
    return result;
}

SYSCALL(pselect6, "", 0)
{
    const long *mask =
        arguments[5] == 0 ? (const long[]){0, 0} : user_readable(arguments[5], 2 * sizeof(long));
    const struct manner manner = {"select", 0, clocks_deadline_after(arguments[4]), mask[0],
                                  mask[1]};
    const long result = poll_sets(arguments, &manner);
    if (may_tell_time_left(arguments[4])) {
        sleeps_tell_time_left(manner.deadline, arguments[4]);
    }
    return result;
}

SYSCALL(select, "", 0)
{
    const struct timeval *timeout = USER_IN_OR_NULL(struct timeval, arguments[4]);
    bt_time duration = BT_FOREVER;
    if (timeout != NULL) {
        const long per_second = BT_SECONDS(1) / BT_US(1);
        duration = clocks_duration_of(&(struct timespec){
            MIN(timeout->tv_sec, LONG_MAX / 2) + MAX(timeout->tv_usec, 0) / per_second,
            timeout->tv_usec < 0 ? -1 : timeout->tv_usec % per_second * BT_US(1)});
    }
    if (duration < 0) {
        return -EINVAL;
    }
    const struct manner manner = {"select", .deadline = clock_after(preempt_stretch(duration))};
    const long result = poll_sets(arguments, &manner);
    if (may_tell_time_left(arguments[4])) {
        *USER_OUT(struct timeval, arguments[4]) =
            clocks_timeval_of(MAX(0, manner.deadline - run.now));
    }
    return result;
}
