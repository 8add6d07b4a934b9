/* Makes the same random file calls on the simulated disk and on the real one, and compares them. */
#include <backtick.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum {
    CALLS = 400,
    SLOTS = 4,
    BYTES_MAX = 9000,
};

/* One side's state. Both draw the same numbers. */
struct side {
    uint64_t bits;
    int slots[SLOTS];
    char told[512];
};

static char bytes[BYTES_MAX];

static long below(struct side *side, long bound)
{
    side->bits = side->bits * 6364136223846793005U + 1442695040888963407U;
    return (long)((side->bits >> 33) % (uint64_t)bound);
}

/* No path can climb out of the working folder, whatever the links are. */
static const char *any_path(struct side *side)
{
    static const char *const paths[] = {"a",   "b",   "c",   "a",     "b",   "d",  "d",      "e",
                                        "d/a", "d/e", "e/b", "d/e/a", "./a", "d/", "d/../b", "a/"};
    return paths[below(side, LENGTH(paths))];
}

/* For calls with several errors at once, among which versions of Linux choose differently. */
static const char *unslashed(const char *path)
{
    return strndup(path, strlen(path) - (path[strlen(path) - 1] == '/'));
}

static long any_size(struct side *side)
{
    static const long scales[] = {3, 600, BYTES_MAX};
    return below(side, 8) == 0 ? 4096 * below(side, 3) : below(side, scales[below(side, 3)]);
}

static long digest(const char *data, long size)
{
    unsigned long sum = (unsigned long)size;
    for (long at = 0; at < size; at++) {
        sum = sum * 31 + (unsigned char)data[at];
    }
    return size < 0 ? size : (long)(sum >> 1);
}

/* File systems differ over the size and the links of a directory. */
static long digest_status(int result, const struct stat *status)
{
    if (result < 0 || S_ISDIR(status->st_mode)) {
        return result < 0 ? -1 : (long)(status->st_mode & (S_IFMT | ACCESSPERMS));
    }
    return (status->st_size * 100 + (long)status->st_nlink) * 1000000 + status->st_mode;
}

static long digest_folder(const char *path)
{
    DIR *folder = opendir(path);
    long sum = folder == NULL ? -1 : 0;
    for (const struct dirent *entry; folder != NULL && (entry = readdir(folder)) != NULL;) {
        sum += digest(entry->d_name, (long)strlen(entry->d_name)) * (entry->d_type + 1);
    }
    return folder == NULL || closedir(folder) == 0 ? sum : -1;
}

static long digest_stream(const char *path, const char *mode, long size)
{
    FILE *stream = fopen(path, mode);
    if (stream == NULL) {
        return -1;
    }
    fwrite(bytes, 1, (size_t)size, stream);
    rewind(stream);
    const long sum = digest(bytes, (long)fread(bytes, 1, sizeof bytes, stream));
    return fclose(stream) == 0 ? sum : -1;
}

static int any_flags(struct side *side)
{
    static const int extras[] = {O_EXCL, O_TRUNC, O_APPEND, O_NOFOLLOW};
    int flags = below(side, 2) == 0 ? O_RDWR : (int)below(side, 2);
    flags |= below(side, 3) != 0 ? O_CREAT : 0;
    for (size_t at = 0; at < LENGTH(extras); at++) {
        flags |= below(side, 6) == 0 ? extras[at] : 0;
    }
    return flags;
}

static long refill(int *slot, int descriptor)
{
    if (descriptor >= 0 && *slot >= 0) {
        close(*slot);
    }
    *slot = descriptor < 0 ? *slot : descriptor;
    return descriptor < 0 ? -1 : 0;
}

static bool is_folder(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISDIR(status.st_mode);
}

#define ONE_OF(call)                                                                               \
    if (choice-- == 0) {                                                                           \
        *name = #call;                                                                             \
        return call;                                                                               \
    }

enum {
    CHOICES = 32
};

static long make_any_call(struct side *side, const char **name)
{
    long choice = below(side, CHOICES);
    int *slot = &side->slots[below(side, SLOTS)];
    const int other_slot = side->slots[below(side, SLOTS)];
    const char *path = any_path(side);
    const char *other = any_path(side);
    const long size = any_size(side);
    const long offset = any_size(side);
    const int flags = any_flags(side);
    const int three = (int)below(side, 3);
    const int file = is_folder(*slot) ? -1 : *slot;
    const struct iovec pieces[] = {
        {bytes, (size_t)size / 3}, {bytes, 0}, {bytes + size / 3, (size_t)(size - size / 3)}};
    struct flock lock = {.l_type = (short)three, .l_start = offset % 8, .l_len = size % 8 - 2};
    struct stat status;
    snprintf(side->told, sizeof side->told, "path %s, other %s, size %ld, offset %ld, flags %#o",
             path, other, size, offset, flags);
    ONE_OF(refill(slot, open(path, flags, 0666)))
    ONE_OF(refill(slot, open64(path, flags, 0700)))
    ONE_OF(refill(slot, openat(other_slot, path[0] == 'd' ? "a" : unslashed(path), flags, 0600)))
    ONE_OF(refill(slot, open(path, O_RDONLY | O_DIRECTORY)))
    ONE_OF(refill(slot, dup(other_slot)))
    ONE_OF(write(*slot, bytes, (size_t)size))
    ONE_OF(writev(*slot, pieces, 3))
    ONE_OF(pwrite(*slot, bytes, (size_t)size, offset))
    ONE_OF(pwritev(*slot, pieces, 3, offset))
    ONE_OF(digest(bytes, read(*slot, bytes, (size_t)size)))
    ONE_OF(digest(bytes, readv(file, pieces, 3)))
    ONE_OF(digest(bytes, pread(*slot, bytes, (size_t)size, offset)))
    ONE_OF(digest(bytes, preadv(file, pieces, 3, offset)))
    ONE_OF(lseek(file, offset - 300, three))
    ONE_OF(ftruncate(*slot, size))
    ONE_OF(truncate(path, size))
    ONE_OF(posix_fallocate(file, offset, size))
    ONE_OF(digest_status(fstat(*slot, &status), &status))
    ONE_OF(digest_status(stat(path, &status), &status))
    ONE_OF(digest_status(lstat(path, &status), &status))
    ONE_OF(access(path, R_OK | W_OK))
    ONE_OF(rename(unslashed(path), unslashed(other)))
    ONE_OF(link(path, other))
    ONE_OF(three == 0 ? symlink(path[0] == 'd' ? "d" : "b", other) : unlink(path))
    ONE_OF(digest(bytes, readlink(path, bytes, sizeof bytes)))
    ONE_OF(path[0] == 'd' || path[0] == 'e' ? mkdir(path, 0777) : unlink(path))
    ONE_OF(three == 0 ? remove(path) : rmdir(path))
    ONE_OF(digest_folder(three == 0 ? "." : path))
    ONE_OF(digest_stream(path, (const char *[]){"r+", "w+", "a+"}[three], size))
    ONE_OF(flock(*slot, (int[]){LOCK_SH, LOCK_EX, LOCK_UN}[three] | LOCK_NB))
    ONE_OF(fcntl(file, F_OFD_SETLK, &lock))
    ONE_OF(fcntl(file, F_SETLK, &lock))
    BT_CHECK(false, "CHOICES is too large");
    return 0;
}

static void step(struct side *side)
{
    const char *name = NULL;
    for (size_t at = 0, first = (size_t)below(side, 251); at < sizeof bytes; at++) {
        bytes[at] = (char)(first + at % 251);
    }
    const long result = make_any_call(side, &name);
    const size_t used = strlen(side->told);
    snprintf(side->told + used, sizeof side->told - used, ": %s gave %ld %s", name, result,
             result < 0 ? strerrorname_np(errno) : "");
}

static void enter_real_folder(void)
{
    char name[] = "realXXXXXX";
    umask(022);
    BT_CHECK(mkdtemp(name) != NULL && chdir(name) == 0);
}

static void compare(void *unused)
{
    (void)unused;
    struct side simulated = {.bits = bt_derive_seed("calls"), .slots = {-1, -1, -1, -1}};
    struct side real = simulated;
    BT_CHECK(mkdir("simulated", 0777) == 0 && chdir("simulated") == 0);
    bt_allow("the real disk", enter_real_folder());
    for (int call = 0; call < CALLS; call++) {
        step(&simulated);
        bt_allow("the real disk", step(&real));
        BT_CHECK(strcmp(simulated.told, real.told) == 0, "call %d: simulated: %s; real: %s", call,
                 simulated.told, real.told);
    }
}

BT_TEST(calls_agree_with_linux, .mode = BT_FUZZ, .runs = 40)
{
    bt_node_start("n1", compare, NULL);
    bt_settle();
}
