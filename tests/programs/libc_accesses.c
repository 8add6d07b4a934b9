/* What libc's functions touch. Each row gives the number of bytes that a call must touch in `at`,
 * which holds "12 cd,ef". They are a whole block in the test `exact`, and in the row's own test
 * the block is a byte too short. The tests named `shared_` race through libc's hidden state. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <backtick.h>
#include <fcntl.h>
#include <pthread.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

void *fortified_memcpy(void *, const void *, size_t, size_t) __asm__("__memcpy_chk");
char *fortified_strcat(char *, const char *, size_t) __asm__("__strcat_chk");
int fortified_snprintf(char *, size_t, int, size_t, const char *, ...) __asm__("__snprintf_chk");
ssize_t fortified_read(int, void *, size_t, size_t) __asm__("__read_chk");

static char other[64], *rest;
static int ends[2];
static FILE *stream;

/* It writes into the block's margin, unseen. */
__attribute__((no_sanitize("thread"))) static char *fill(volatile char *block)
{
    for (size_t at = 0; at < sizeof "12 cd,ef"; at++) {
        block[at] = "12 cd,ef"[at];
    }
    return (char *)block;
}

static char *prepare(size_t size)
{
    strcpy(other, "12 CD");
    stream = fmemopen("one\ntwo\n", 8, "r");
    BT_CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && write(ends[1], "abcdef", 6) == 6);
    return fill(malloc(size));
}

static void *idle(void *unused)
{
    return unused;
}

static pthread_t start_idler(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, idle, NULL);
    return thread;
}

static int leave_in_order(const void *left, const void *right)
{
    return left < right ? -1 : 1;
}

/* clang-format off */
#define ROWS(X) \
    X(memcpy_to, 5, memcpy(at, other, 5)) \
    X(memcpy_from, 5, memcpy(other, at, 5)) \
    X(memcpy_fortified, 5, fortified_memcpy(at, other, 5, 99)) \
    X(memmove, 6, memmove(at + 1, at, 5)) \
    X(memset, 7, memset(at, 0, 7)) \
    X(wmemset, 8, wmemset((wchar_t *)(void *)at, 0, 2)) \
    X(explicit_bzero, 7, (explicit_bzero(at, 7), 0)) \
    X(memccpy, 3, memccpy(other, at, ' ', 50)) \
    X(memchr, 6, memchr(at, ',', 50)) \
    X(memrchr, 7, memrchr(at, ',', 7)) \
    X(memmem, 5, memmem(at, 9, "cd", 2)) \
    X(memcmp, 4, memcmp(at, other, 9)) \
    X(qsort, 8, (qsort(at, 2, 4, leave_in_order), 0)) \
    X(strlen, 9, strlen(at)) \
    X(strnlen, 4, strnlen(at, 4)) \
    X(strcpy_to, 6, strcpy(at, other)) \
    X(stpcpy_from, 9, stpcpy(other, at)) \
    X(strncpy_to, 12, strncpy(at, other, 12)) \
    X(strncpy_from, 9, strncpy(other, at, 40)) \
    X(strcat, 14, strcat(at, other)) \
    X(strcat_fortified, 14, fortified_strcat(at, other, 99)) \
    X(strncat, 11, strncat(at, other, 2)) \
    X(strdup, 9, strdup(at)) \
    X(strndup, 3, strndup(at, 3)) \
    X(strcmp, 4, strcmp(at, other)) \
    X(strncmp, 2, strncmp(other, at, 2)) \
    X(strcasecmp, 6, strcasecmp(at, other)) \
    X(strchr, 4, strchr(at, 'c')) \
    X(strrchr, 9, strrchr(at, 'c')) \
    X(strstr, 7, strstr(at, "d,e")) \
    X(strspn, 3, strspn(at, "21")) \
    X(strpbrk, 6, strpbrk(at, ";,")) \
    X(strsep, 6, strsep((rest = at, &rest), ",")) \
    X(strtok, 6, strtok(at, "12 ,")) \
    X(strtol, 3, strtol(at, &rest, 10)) \
    X(atof, 3, atof(at)) \
    X(sprintf, 8, sprintf(at, "%s %d", other, 1)) \
    X(snprintf, 4, snprintf(at, (size_t)ends[0] * 0 + 4, "%s", other)) \
    X(snprintf_fortified, 6, fortified_snprintf(at, 50, 1, 50, "%s", other)) \
    X(printed, 9, sprintf(other, "%-*d%%%.1Lf%lld%s", 2, 1, 1.0L, 1LL, at)) \
    X(printed_in_part, 5, sprintf(other, "%.1f%.*s", 1.0, 5, at)) \
    X(sscanf_from, 9, sscanf(at, "%s", other)) \
    X(sscanf_string, 3, sscanf(other, "%*d %[]A-Z]", at)) \
    X(sscanf_number, 2, sscanf(other, "%hd %lf", (short *)(void *)at, (double *)(void *)at)) \
    X(strftime, 5, strftime(at, 50, "%Y", &(struct tm){0})) \
    X(gmtime_r, sizeof(struct tm), gmtime_r(&(time_t){0}, (struct tm *)(void *)at)) \
    X(clock_gettime, 16, clock_gettime(CLOCK_MONOTONIC, (struct timespec *)(void *)at)) \
    X(pipe, 8, pipe((int *)(void *)at)) \
    X(rand_r, 4, rand_r((unsigned *)(void *)at)) \
    X(key, 4, pthread_key_create((pthread_key_t *)(void *)at, NULL)) \
    X(handle, 8, pthread_create((pthread_t *)(void *)at, NULL, idle, NULL)) \
    X(aligned, 8, posix_memalign((void **)(void *)at, 64, 1)) \
    X(join, 8, pthread_join(start_idler(), (void **)(void *)at)) \
    X(read, 6, read(ends[0], at, 50)) \
    X(read_fortified, 6, fortified_read(ends[0], at, 50, 50)) \
    X(readv, 4, readv(ends[0], (struct iovec[]){{other, 2}, {at, 50}}, 2)) \
    X(recv, 6, recv(ends[0], at, 50, 0)) \
    X(write, 7, write(ends[0], at, 7)) \
    X(writev, 7, writev(ends[0], (struct iovec[]){{other, 2}, {at, 7}}, 2)) \
    X(fread, 8, fread(at, 4, 9, stream)) \
    X(fgets, 5, fgets(at, 50, stream)) \
    X(fwrite, 6, fwrite(at, 2, 3, stdout)) \
    X(fputs, 9, fputs(at, stream))
/* clang-format on */

#define CALL(size, call)                                                                           \
    {                                                                                              \
        char *at = prepare(size);                                                                  \
        volatile long result = (long)(call);                                                       \
        (void)result;                                                                              \
    }
#define EXACT(name, size, call) CALL(size, call)
#define SHORT(name, size, call) BT_TEST(short_##name) CALL((size)-1, call)

/* NOLINTBEGIN(cert-err34-c): the conversions are what is tested */
BT_TEST(exact)
{
    ROWS(EXACT)
    /* These are for the kernel to refuse. */
    void *volatile nowhere = (void *)8;
    BT_CHECK(write(ends[0], nowhere, 1) < 0 && writev(ends[0], nowhere, 1) < 0);
}

ROWS(SHORT)
/* NOLINTEND(cert-err34-c) */

static const time_t moment = 1000000;

#define SHARED(name, one, another)                                                                 \
    static void *call_##name(void *unused)                                                         \
    {                                                                                              \
        volatile long result = (long)(one);                                                        \
        return result == 0 ? unused : NULL;                                                        \
    }                                                                                              \
    BT_TEST(name)                                                                                  \
    {                                                                                              \
        pthread_t thread;                                                                          \
        pthread_create(&thread, NULL, call_##name, NULL);                                          \
        volatile long result = (long)(another);                                                    \
        pthread_join(thread, NULL);                                                                \
        (void)result;                                                                              \
    }

static void *set_letter(void *place)
{
    *(char *)place = 'a';
    return NULL;
}

/* The string may grow while strlen stands at its point. */
BT_TEST(shared_end)
{
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, set_letter, other);
    pthread_create(&threads[1], NULL, set_letter, other + 1);
    const size_t length = strlen(other);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    bt_outcome("length %zu", length);
}

SHARED(shared_strtok, strtok((char[]){"a,b"}, ","), strtok((char[]){"c,d"}, ","))
SHARED(shared_gmtime, gmtime(&moment), localtime(&moment)->tm_year)
SHARED(shared_ctime, ctime(&moment), asctime(&(struct tm){.tm_mday = 1}))
SHARED(shared_environment, getenv("HOME"), setenv("COLOUR", "red", 1))
SHARED(shared_buffer, snprintf(other, sizeof other, "%d", 1), strlen(other))
SHARED(apart_getenv, getenv("HOME"), getenv("PATH"))
SHARED(apart_gmtime_r, gmtime_r(&moment, &(struct tm){0})->tm_year, gmtime(&moment)->tm_year)
SHARED(apart_bytes, memset(other, 1, 13), strcpy(other + 13, "beside"))
