/* libc's functions that fill in an object of their caller's. */
#include "engine/guest/shim/stand_in.h"

#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>

/* Each has a parameter named `out`, and returns 0 if it has filled that in. */
#define FILLS(name, parameters, arguments)                                                         \
    STAND_IN(int, name, parameters, arguments, ,                                                   \
             writes(caller, out, result == 0 && out != NULL ? sizeof *out : 0))

#define STATUS(wide)                                                                               \
    FILLS(stat##wide, (const char *path, struct stat *out), (path, out))                           \
    FILLS(lstat##wide, (const char *path, struct stat *out), (path, out))                          \
    FILLS(fstat##wide, (int file, struct stat *out), (file, out))

#define BREAKS_DOWN(name)                                                                          \
    STAND_IN(struct tm *, name, (const time_t *time, struct tm *out), (time, out),                 \
             reads(caller, time, sizeof *time);                                                    \
             writes(caller, out, sizeof *out), )

#define SPELLS(name)                                                                               \
    STAND_IN(char *, name, (const void *time, char *out), (time, out), ,                           \
             writes_string(caller, result))

/* clang-format off */
FILLS(clock_gettime, (clockid_t clock, struct timespec *out), (clock, out))
FILLS(gettimeofday, (struct timeval *out, void *zone), (out, zone))
FILLS(pipe, (int (*out)[2]), (out))
FILLS(pipe2, (int (*out)[2], int flags), (out, flags))
FILLS(socketpair, (int domain, int type, int protocol, int (*out)[2]),
      (domain, type, protocol, out))
STATUS()
STATUS(64)
BREAKS_DOWN(gmtime_r)
BREAKS_DOWN(localtime_r)
SPELLS(asctime_r)
SPELLS(ctime_r)
STAND_IN(time_t, time, (time_t *out), (out), , writes(caller, out, out == NULL ? 0 : sizeof *out))
STAND_IN(time_t, mktime, (struct tm *time), (time), writes(caller, time, sizeof *time), )
STAND_IN(int, rand_r, (unsigned *seed), (seed), writes(caller, seed, sizeof *seed), )
STAND_IN(char *, getcwd, (char *out, size_t size), (out, size), , writes_string(caller, result))
STAND_IN(ssize_t, readlink, (const char *path, char *out, size_t size), (path, out, size), ,
         writes(caller, out, (size_t)MAX(result, 0)))
STAND_IN(ssize_t, getrandom, (void *out, size_t size, unsigned flags), (out, size, flags), ,
         writes(caller, out, (size_t)MAX(result, 0)))
/* clang-format on */
