#include "engine/kernel/calls/controls.h"

#include "engine/core/node.h"
#include "engine/kernel/calls/mappings.h"
#include "engine/kernel/disk_file.h"
#include "engine/kernel/identity.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/process.h"
#include "engine/kernel/user.h"
#include "engine/memory/area.h"
#include "engine/models/disk/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>

static bool owner_exists(struct f_owner_ex owner)
{
    if (owner.type != F_OWNER_PGRP) {
        return process_find(owner.pid) != NULL || process_find_thread(owner.pid) != NULL;
    }
    return identity_group_exists(owner.pid, 0);
}

static long set_owner(struct open_file *file, struct f_owner_ex owner)
{
    if ((unsigned)owner.type > F_OWNER_PGRP) {
        return -EINVAL;
    }
    if (owner.pid != 0 && !owner_exists(owner)) {
        return -ESRCH;
    }
    file->owner = owner.pid;
    file->owner_type = (unsigned char)owner.type;
    return 0;
}

static bool may_be_written(const struct area *area)
{
    return (area->flags & AREA_READ_ONLY) == 0;
}

static long add_seals(struct open_file *open, unsigned seals)
{
    enum {
        KNOWN = F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE | F_SEAL_FUTURE_WRITE
    };
    struct inode *inode = disk_file_of(open)->inode;
    if (!open_file_is_writable(open) || (inode->seals & F_SEAL_SEAL) != 0) {
        return -EPERM;
    }
    if ((seals & ~(unsigned)KNOWN) != 0) {
        return -EINVAL;
    }
    if ((seals & F_SEAL_WRITE) != 0 && mappings_count(inode->window, may_be_written) > 0) {
        return -EBUSY;
    }
    inode->seals |= seals;
    return 0;
}

long controls_answer(struct open_file *file, int command, long argument)
{
    const struct inode *inode = disk_file_of(file) == NULL ? NULL : disk_file_of(file)->inode;
    const bool has_seals = inode != NULL && inode->is_memory;
    switch (command) {
    case F_SETOWN:
        return (int)argument == INT_MIN
                   ? -EINVAL
                   : set_owner(file,
                               (struct f_owner_ex){(int)argument < 0 ? F_OWNER_PGRP : F_OWNER_PID,
                                                   abs((int)argument)});
    case F_SETOWN_EX:
        return set_owner(file, *USER_IN(struct f_owner_ex, argument));
    case F_GETOWN:
        return file->owner_type == F_OWNER_PGRP ? -file->owner : file->owner;
    case F_GETOWN_EX:
        *USER_OUT(struct f_owner_ex, argument) = (struct f_owner_ex){file->owner_type, file->owner};
        return 0;
    case F_SETSIG:
        if ((unsigned)argument >= NSIG) {
            return -EINVAL;
        }
        file->owner_signal = (unsigned char)argument;
        return 0;
    case F_GETSIG:
        return file->owner_signal;
    case F_GETLEASE:
        return F_UNLCK;
    case F_ADD_SEALS:
        return has_seals ? add_seals(file, (unsigned)argument) : -EINVAL;
    case F_GET_SEALS:
        return has_seals ? (long)inode->seals : -EINVAL;
    default:
        /* As from a kernel that is older, or was built without leases and notices. */
        return -EINVAL;
    }
}
