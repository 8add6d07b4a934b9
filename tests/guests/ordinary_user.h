/* The simulated kernel's one user is not root, so a program that is compared with Linux must not be
 * root there either. */
#pragma once

#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static inline void become_ordinary_user(void)
{
    const gid_t id = 1000;
    const struct rlimit none = {0, 0};
    /* A change of user hides the process's own files in /proc from it, until it is dumpable. */
    if ((geteuid() == 0 && (chown(".", id, id) < 0 || setgroups(1, &id) < 0 || setgid(id) < 0 ||
                            setuid(id) < 0 || prctl(PR_SET_DUMPABLE, 1) < 0)) ||
        setrlimit(RLIMIT_NICE, &none) < 0 || setrlimit(RLIMIT_RTPRIO, &none) < 0) {
        perror("cannot become an ordinary user");
        exit(1);
    }
}
