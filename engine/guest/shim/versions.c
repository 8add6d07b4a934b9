/* ThreadSanitizer's runtime defines these, so a program that was linked with it asks for them with
 * no version, and libc would give it the oldest, which behaves differently. */
#include "engine/guest/interpose.h"

#include <dlfcn.h>
#include <glob.h>
#include <pthread.h>
#include <regex.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/types.h>
#include <unistd.h>

#define FORWARD(type, name, version, parameters, ...)                                              \
    EXPORTED type name parameters                                                                  \
    {                                                                                              \
        return REAL_OF_VERSION(name, version)(__VA_ARGS__);                                        \
    }

#define SPAWN(name)                                                                                \
    FORWARD(int, name, "GLIBC_2.15",                                                               \
            (pid_t *restrict id, const char *restrict path,                                        \
             const posix_spawn_file_actions_t *restrict actions,                                   \
             const posix_spawnattr_t *restrict attributes, char *const words[restrict],            \
             char *const environment[restrict]),                                                   \
            id, path, actions, attributes, words, environment)

#define GLOB(wide)                                                                                 \
    FORWARD(int, glob##wide, "GLIBC_2.27",                                                         \
            (const char *restrict pattern, int flags, int (*on_error)(const char *, int),          \
             glob##wide##_t *restrict found),                                                      \
            pattern, flags, on_error, found)

SPAWN(posix_spawn)
SPAWN(posix_spawnp)
GLOB()
GLOB(64)
FORWARD(char *, realpath, "GLIBC_2.3", (const char *restrict path, char *restrict result), path,
        result)
FORWARD(FILE *, fmemopen, "GLIBC_2.22", (void *bytes, size_t size, const char *mode), bytes, size,
        mode)
FORWARD(int, regexec, "GLIBC_2.3.4",
        (const regex_t *restrict pattern, const char *restrict text, size_t count,
         regmatch_t matches[restrict count], int flags),
        pattern, text, count, matches, flags)
FORWARD(int, sched_getaffinity, "GLIBC_2.3.4", (pid_t id, size_t size, cpu_set_t *set), id, size,
        set)
FORWARD(int, pthread_attr_getaffinity_np, "GLIBC_2.32",
        (const pthread_attr_t *attributes, size_t size, cpu_set_t *set), attributes, size, set)

/* libc has these only for static linking, or as macros, so such a program finds them nowhere else.
 */
int register_exit(void (*function)(void *), void *argument, void *module) __asm__("__cxa_atexit");

EXPORTED int atexit(void (*function)(void))
{
    return register_exit((void (*)(void *))function, NULL, NULL);
}

__asm__(
    ".globl sigsetjmp\n.type sigsetjmp, @function\nsigsetjmp:\njmp *__sigsetjmp@GOTPCREL(%rip)\n");

/* The linker takes them from that runtime, and so leaves libcrypt out. */
static void *from_libcrypt(const char *name)
{
    void *next = dlsym(RTLD_NEXT, name);
    return next != NULL ? next : dlsym(dlopen("libcrypt.so.1", RTLD_NOW), name);
}

char *crypt_r(const char *phrase, const char *setting, void *data);

EXPORTED char *crypt(const char *phrase, const char *setting)
{
    return ((__typeof__(&crypt))from_libcrypt("crypt"))(phrase, setting);
}

EXPORTED char *crypt_r(const char *phrase, const char *setting, void *data)
{
    return ((__typeof__(&crypt_r))from_libcrypt("crypt_r"))(phrase, setting, data);
}

/* What a program may ask of any sanitizer's runtime. One that has ASan gets that one's. */
#define IDLE(name)                                                                                 \
    long __sanitizer_##name(void *first, void *second);                                            \
    EXPORTED long __sanitizer_##name(void *first, void *second)                                    \
    {                                                                                              \
        long (*const next)(void *, void *) = (long (*)(void *, void *))dlsym(RTLD_NEXT, __func__); \
        return next == NULL ? 0 : next(first, second);                                             \
    }

IDLE(print_stack_trace)
IDLE(set_death_callback)
IDLE(set_report_path)
IDLE(set_report_fd)
IDLE(get_current_allocated_bytes)
IDLE(get_heap_size)
IDLE(get_free_bytes)
IDLE(get_unmapped_bytes)
IDLE(install_malloc_and_free_hooks)
