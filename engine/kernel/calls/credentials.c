/* The system calls about users, groups and capabilities. Every process belongs to one ordinary
 * user, who is in one group and can become nobody else. */
#include "engine/core/node.h"
#include "engine/kernel/call.h"
#include "engine/kernel/settings.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"

#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/types.h>

SYSCALL_GIVES(getuid, "", CALL_QUERY, NODE_USER_ID);
SYSCALL_GIVES(geteuid, "", CALL_QUERY, NODE_USER_ID);
SYSCALL_GIVES(getgid, "", CALL_QUERY, NODE_USER_ID);
SYSCALL_GIVES(getegid, "", CALL_QUERY, NODE_USER_ID);
/* These two never fail, and give the id from before. */
SYSCALL_GIVES(setfsuid, "", CALL_QUERY, NODE_USER_ID);
SYSCALL_GIVES(setfsgid, "", CALL_QUERY, NODE_USER_ID);
SYSCALL_GIVES(setgroups, "d", CALL_BOOTS, -EPERM);

static long tell_ids(const long *arguments)
{
    for (int at = 0; at < 3; at++) {
        *USER_OUT(uid_t, arguments[at]) = NODE_USER_ID;
    }
    return 0;
}

SYSCALL_ROW(SYS_getresuid, getresuid, "", CALL_QUERY, tell_ids);
SYSCALL_ROW(SYS_getresgid, getresgid, "", CALL_QUERY, tell_ids);

SYSCALL(getgroups, "", CALL_QUERY)
{
    if ((int)arguments[0] > 0) {
        *USER_OUT(gid_t, arguments[1]) = NODE_USER_ID;
    }
    return (int)arguments[0] < 0 ? -EINVAL : 1;
}

/* -1 leaves one as it is. */
static long set_ids(const long *arguments)
{
    for (int at = 0; at < 3; at++) {
        if ((int)arguments[at] != -1 && (int)arguments[at] != NODE_USER_ID) {
            return -EPERM;
        }
    }
    return 0;
}

static long set_id(const long *arguments)
{
    return (int)arguments[0] == -1 ? -EINVAL : set_ids((const long[]){arguments[0], -1, -1});
}

SYSCALL_ROW(SYS_setuid, setuid, "d", CALL_BOOTS, set_id);
SYSCALL_ROW(SYS_setgid, setgid, "d", CALL_BOOTS, set_id);
SYSCALL_AS(setreuid, "dd", CALL_BOOTS, set_ids, arguments[0], arguments[1], -1);
SYSCALL_AS(setregid, "dd", CALL_BOOTS, set_ids, arguments[0], arguments[1], -1);
SYSCALL_ROW(SYS_setresuid, setresuid, "ddd", CALL_BOOTS, set_ids);
SYSCALL_ROW(SYS_setresgid, setresgid, "ddd", CALL_BOOTS, set_ids);

/* The size of the sets in the header's version. For one that is unknown it is 0, and the header
 * then names the latest. */
static size_t size_of_sets(long header)
{
    const uint32_t version = *USER_IN(uint32_t, header);
    if (version == _LINUX_CAPABILITY_VERSION_1) {
        return sizeof(struct __user_cap_data_struct);
    }
    if (version == _LINUX_CAPABILITY_VERSION_2 || version == _LINUX_CAPABILITY_VERSION_3) {
        return 2 * sizeof(struct __user_cap_data_struct);
    }
    *USER_OUT(uint32_t, header) = _LINUX_CAPABILITY_VERSION_3;
    return 0;
}

SYSCALL(capget, "", CALL_QUERY)
{
    const size_t size = size_of_sets(arguments[0]);
    if (arguments[1] == 0) {
        return 0;
    }
    const pid_t id = USER_IN(struct __user_cap_header_struct, arguments[0])->pid;
    if (size == 0 || id < 0) {
        return -EINVAL;
    }
    settings_need_thread(id);
    memset(user_writable(arguments[1], size), 0, size);
    return 0;
}

SYSCALL(capset, "", CALL_BOOTS)
{
    static const struct __user_cap_data_struct none[2];
    const size_t size = size_of_sets(arguments[0]);
    const pid_t id = USER_IN(struct __user_cap_header_struct, arguments[0])->pid;
    if (size == 0) {
        return -EINVAL;
    }
    return (id == 0 || id == thread_current()->id) &&
                   memcmp(user_readable(arguments[1], size), none, size) == 0
               ? 0
               : -EPERM;
}
