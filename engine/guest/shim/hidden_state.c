/* libc's functions that keep something between calls and take no lock for it, or that return what
 * the next call will overwrite. A variable here stands for that, and gives reports its name. */
#include "engine/guest/shim/stand_in.h"

#include <grp.h>
#include <netdb.h>
#include <pwd.h>
#include <search.h>
#include <time.h>
#include <unistd.h>

/* The caller gets a copy, so that its use of the result is an access to the same variable. */
#define WITH_RESULT(type, name, variable, parameters, arguments, before)                           \
    STAND_IN(type *, name, parameters, arguments, before;                                          \
             writes(caller, &(variable), sizeof(variable)),                                        \
             result = result == NULL ? NULL : memcpy(&(variable), result, sizeof(variable)))

#define WITH_TEXT(name, variable, parameters, arguments, before)                                   \
    STAND_IN(char *, name, parameters, arguments, before;                                          \
             writes(caller, variable, sizeof(variable)),                                           \
             result = result == NULL || strlen(result) >= sizeof(variable)                         \
                          ? result                                                                 \
                          : memcpy(variable, result, strlen(result) + 1))

#define WITH_STATE(type, name, variable, parameters, arguments)                                    \
    STAND_IN(type, name, parameters, arguments, writes(caller, &(variable), sizeof(variable)), )

/* For a function with no parameters. */
#define WITH_STATE_ALONE(type, name, variable)                                                     \
    WITH_STATE(type, name, variable, (long unused), (unused))

static struct tm result_of_gmtime_and_localtime;
static char result_of_asctime_and_ctime[32], result_of_ttyname[64], result_of_ptsname[64];
static struct passwd result_of_getpwnam, result_of_getpwuid;
static struct group result_of_getgrnam, result_of_getgrgid;
static struct hostent result_of_gethostbyname;
static struct servent result_of_getservbyname;
static char hidden_state_of_drand48, hidden_state_of_getopt, hidden_state_of_hsearch,
    hidden_state_of_setlocale;

/* clang-format off */
WITH_RESULT(struct tm, gmtime, result_of_gmtime_and_localtime, (const time_t *time), (time),
            reads(caller, time, sizeof *time))
WITH_RESULT(struct tm, localtime, result_of_gmtime_and_localtime, (const time_t *time), (time),
            reads(caller, time, sizeof *time))
WITH_TEXT(asctime, result_of_asctime_and_ctime, (const struct tm *time), (time),
          reads(caller, time, offsetof(struct tm, tm_yday)))
/* It is asctime(localtime(time)). */
WITH_TEXT(ctime, result_of_asctime_and_ctime, (const time_t *time), (time),
          writes(caller, &result_of_gmtime_and_localtime, sizeof(struct tm));
          localtime_r(time, &result_of_gmtime_and_localtime))
WITH_TEXT(ttyname, result_of_ttyname, (int file), (file), )
WITH_TEXT(ptsname, result_of_ptsname, (int file), (file), )
WITH_RESULT(struct passwd, getpwnam, result_of_getpwnam, (const char *name), (name), )
WITH_RESULT(struct passwd, getpwuid, result_of_getpwuid, (uid_t id), (id), )
WITH_RESULT(struct group, getgrnam, result_of_getgrnam, (const char *name), (name), )
WITH_RESULT(struct group, getgrgid, result_of_getgrgid, (gid_t id), (id), )
WITH_RESULT(struct hostent, gethostbyname, result_of_gethostbyname, (const char *name), (name), )
WITH_RESULT(struct servent, getservbyname, result_of_getservbyname,
            (const char *name, const char *protocol), (name, protocol), )

WITH_STATE_ALONE(double, drand48, hidden_state_of_drand48)
WITH_STATE_ALONE(long, lrand48, hidden_state_of_drand48)
WITH_STATE_ALONE(long, mrand48, hidden_state_of_drand48)
WITH_STATE(unused_result, srand48, hidden_state_of_drand48, (long seed), (seed))
WITH_STATE(int, getopt, hidden_state_of_getopt, (int count, char **words, const char *options),
           (count, words, options))
WITH_STATE(int, getopt_long, hidden_state_of_getopt,
           (int count, char **words, const char *options, const void *names, int *found),
           (count, words, options, names, found))
WITH_STATE(int, hcreate, hidden_state_of_hsearch, (size_t count), (count))
WITH_STATE_ALONE(unused_result, hdestroy, hidden_state_of_hsearch)
STAND_IN(ENTRY *, hsearch, (ENTRY item, ACTION action), (item, action),
         (action == FIND ? reads : writes)(caller, &hidden_state_of_hsearch, 1), )
STAND_IN(char *, setlocale, (int category, const char *locale), (category, locale),
         (locale == NULL ? reads : writes)(caller, &hidden_state_of_setlocale, 1), )

#define ON_ENVIRONMENT(type, name, does, parameters, arguments)                                    \
    STAND_IN(type, name, parameters, arguments, does(caller, (void *)&environ, sizeof environ), )

ON_ENVIRONMENT(char *, getenv, reads, (const char *name), (name))
ON_ENVIRONMENT(char *, secure_getenv, reads, (const char *name), (name))
ON_ENVIRONMENT(int, setenv, writes, (const char *name, const char *value, int replaces),
               (name, value, replaces))
ON_ENVIRONMENT(int, putenv, writes, (char *assignment), (assignment))
ON_ENVIRONMENT(int, unsetenv, writes, (const char *name), (name))
ON_ENVIRONMENT(int, clearenv, writes, (long unused), (unused))
/* clang-format on */
