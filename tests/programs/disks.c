/* What a power loss and a failing disk can do, and what they cannot. It expects the fixtures that
 * tests/conformance/disks_test.c makes. */
#include <backtick.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define OK(call) BT_CHECK((call) >= 0, "%s: %s", #call, strerror(errno))
#define FAILS(call, error) BT_CHECK((call) == -1 && errno == (error))

static int file;
static FILE *stream;
static char text[256];

static void put(const char *path, const char *bytes)
{
    OK(file = open(path, O_RDWR | O_CREAT | O_APPEND, 0666));
    OK(write(file, bytes, strlen(bytes)));
}

static void sync_folder(const char *path)
{
    OK(fsync(open(path, O_RDONLY)));
}

/* "path=bytes" for each path that is there. A zero is 0, and a long stretch of one byte is "x512".
 */
static void tell(const char *paths)
{
    char *end = text;
    for (char *path = strtok(strdup(paths), " "); path != NULL; path = strtok(NULL, " ")) {
        char bytes[2048];
        const long size = read(open(path, O_RDONLY), bytes, sizeof bytes);
        end += size < 0 ? 0 : sprintf(end, "%s%s=", end == text ? "" : " ", path);
        for (long at = 0, next = 0; at < size; at = next) {
            while (next < size && bytes[next] == bytes[at]) {
                next++;
            }
            next = next - at > 9 ? next : at + 1;
            *end++ = bytes[at] == 0 ? '0' : bytes[at];
            end += next - at > 1 ? sprintf(end, "%ld", next - at) : 0;
        }
    }
    *end = '\0';
    bt_outcome("%s", end == text ? "nothing" : text);
}

static void reboot_between(void (*boot)(void *), bt_fault_offer offer)
{
    static int boots;
    bt_node *node = bt_node_start("n1", boot, &boots);
    bt_offer_faults_at(BT_HERE, offer);
    bt_settle();
    bt_offer_faults(.crashes = 0);
    boots++;
    bt_node_restart(node);
    bt_settle();
}

/* Runs the statements on n1, cuts the power, and then runs `after`. */
#define ACROSS_CRASH(name, offer, after, ...)                                                      \
    static void name##_boot(void *boots)                                                           \
    {                                                                                              \
        if (*(int *)boots == 0) {                                                                  \
            __VA_ARGS__;                                                                           \
        } else {                                                                                   \
            after;                                                                                 \
        }                                                                                          \
    }                                                                                              \
    BT_TEST(name, .mode = BT_EXHAUSTIVE)                                                           \
    {                                                                                              \
        reboot_between(name##_boot, (bt_fault_offer){offer});                                      \
    }
#define SURVIVORS(name, paths, ...) ACROSS_CRASH(name, 0, tell(paths), __VA_ARGS__)

static void write_sectors(char byte, size_t size, off_t offset)
{
    char bytes[2048];
    OK(pwrite(file, memset(bytes, byte, size), size, offset));
}

SURVIVORS(nothing_synced, "a", put("a", "x"))
SURVIVORS(file_synced, "a", put("a", "x"); OK(fdatasync(file)))
SURVIVORS(folder_synced, "a", put("a", "x"); sync_folder("."))
SURVIVORS(both_synced, "a", put("a", "x"); OK(fsync(file)); sync_folder("."))
SURVIVORS(writes_reorder, "a", file = creat("a", 0666); write_sectors('o', 1024, 0); sync();
          write_sectors('x', 512, 0); write_sectors('y', 512, 512))
SURVIVORS(writes_to_one_sector_keep_their_order, "a", put("a", "12"); sync();
          file = open("a", O_WRONLY); write_sectors('x', 1, 0); write_sectors('y', 1, 1))
SURVIVORS(a_write_tears, "a", file = creat("a", 0666); write_sectors('o', 1100, 0); sync();
          write_sectors('n', 1000, 100))
SURVIVORS(synchronous_write, "a", file = creat("a", 0666); write_sectors('o', 1024, 0); sync();
          write_sectors('x', 512, 0); file = open("a", O_WRONLY | O_SYNC);
          write_sectors('y', 512, 512))
SURVIVORS(synchronous_write_takes_its_whole_sector, "a", put("a", "12"); sync();
          file = open("a", O_WRONLY); write_sectors('x', 1, 0); file = open("a", O_WRONLY | O_SYNC);
          write_sectors('y', 1, 1))
SURVIVORS(synchronous_write_makes_the_size_durable, "fixture",
          OK(write(open("fixture", O_WRONLY | O_TRUNC | O_SYNC), "n", 1)))
SURVIVORS(truncation, "fixture", OK(truncate("fixture", 2)); put("fixture", "!"))
SURVIVORS(removal, "fixture", OK(unlink("fixture")))
SURVIVORS(rotation, "log old", put("log", "1"); sync(); OK(rename("log", "old")); put("log", "2");
          OK(fsync(file)))
SURVIVORS(parent_not_synced, "d/a", OK(mkdir("d", 0777)); put("d/a", "x"); OK(fsync(file));
          sync_folder("d"))
SURVIVORS(move_into_new_folder, "a d/a", put("a", "x"); sync(); OK(mkdir("d", 0777));
          OK(rename("a", "d/a")))
SURVIVORS(unflushed_stream, "a", stream = fopen("a", "w"); fputs("x", stream); sync())

ACROSS_CRASH(power_fails_in_each_call, .crashes = 1, tell("a b"), put("a", "x"); OK(fsync(file));
             OK(rename("a", "b")); sync_folder("."))

static void use_stdio_again(void)
{
    jmp_buf place;
    if (setjmp(place) == 0) {
        longjmp(place, 1);
    }
    FILE *other = fopen("b", "w");
    BT_CHECK(fputs("new", other) >= 0 && fflush(NULL) == 0);
    if (stream != NULL) {
        fputs("stale", stream);
        BT_CHECK(fclose(stream) == EOF && errno == EBADF);
    }
    tell("b");
}

ACROSS_CRASH(power_fails_inside_stdio, .crashes = 1, use_stdio_again(), stream = fopen("a", "w");
             setlinebuf(stream); fprintf(stream, "%s\n", "line"); fputs("more", stream);
             fflush(NULL); fputs("held", stream))

static dev_t first_device;

static dev_t device(void)
{
    struct stat status;
    OK(stat(".", &status));
    return status.st_dev;
}

ACROSS_CRASH(a_boot_starts_afresh, 0, BT_CHECK(device() != first_device);
             OK(flock(open("a", O_RDWR), LOCK_EX | LOCK_NB)); FAILS(write(file, "x", 1), EBADF);
             BT_CHECK(umask(0) == 022), first_device = device(); put("a", "x"); sync();
             OK(flock(file, LOCK_EX)); OK(chdir("/")); umask(077))

static void retry_sync(void)
{
    file = open("fixture", O_RDWR);
    if (write(file, "A", 1) == 1 && fsync(file) != 0) {
        char byte = 0;
        BT_CHECK((errno == EIO || errno == ENOSPC) && pread(file, &byte, 1, 0) == 1 && byte == 'A');
        OK(write(file, "B", 1));
    }
    (void)fsync(file);
}

ACROSS_CRASH(failed_sync, .disk_errors = 1, tell("fixture"), retry_sync())

static void sync_through_three_descriptors(void)
{
    const int writer = open("fixture", O_RDWR);
    const int other = open("fixture", O_RDWR);
    if (write(writer, "A", 1) == 1 && fsync(other) != 0) {
        const int error = errno;
        const int later = open("fixture", O_RDWR);
        FAILS(fsync(dup(writer)), error);
        BT_CHECK(fsync(writer) == 0 && fsync(other) == 0 && fsync(later) == 0);
        bt_outcome("each heard of %s once", strerrorname_np(error));
    }
}

ACROSS_CRASH(each_open_file_hears_of_a_failed_sync, .disk_errors = 1, (void)0,
             sync_through_three_descriptors())

static void put_then_tell(void *boots)
{
    if ((*(int *)boots)++ == 0) {
        put("a", "x");
    } else {
        tell("a");
    }
}

BT_TEST(a_kill_keeps_what_the_kernel_holds, .mode = BT_EXHAUSTIVE)
{
    bt_node *node = bt_node_start("n1", put_then_tell, &(int){0});
    bt_settle();
    bt_node_kill(node);
    bt_node_restart(node);
    bt_settle();
}

BT_TEST(the_power_can_fail_after_a_kill, .mode = BT_EXHAUSTIVE)
{
    bt_node *node = bt_node_start("n1", put_then_tell, &(int){0});
    bt_settle();
    bt_node_kill(node);
    bt_node_crash(node);
    bt_node_restart(node);
    bt_settle();
}

BT_TEST(offered_kills_lose_no_write)
{
    bt_node_start("n1", put_then_tell, &(int){0});
    bt_offer_faults(.kills = 1);
    bt_advance(BT_SECONDS(1));
}

BT_TEST(a_crashed_node_boots_again)
{
    bt_node_start("n1", put_then_tell, &(int){0});
    bt_offer_faults(.crashes = 1);
    bt_advance(BT_SECONDS(1));
}

static void lock_and_make_a_trapped_call(void *unused)
{
    (void)unused;
    const int lock = open("lock", O_CREAT | O_RDWR, 0644);
    OK(flock(lock, LOCK_EX));
    (void)getuid();
    bt_sleep(BT_MS(1));
    close(lock);
}

BT_TEST(a_trapped_call_is_not_blamed_for_a_wait)
{
    for (int count = 0; count < 3; count++) {
        bt_spawn("locker", lock_and_make_a_trapped_call, NULL);
    }
    bt_advance(BT_SECONDS(1));
}

BT_TEST(disk_errors, .mode = BT_EXHAUSTIVE)
{
    bt_offer_faults(.disk_errors = 1);
    char bytes[4];
    const char *call = "open";
    long result = file = open("a", O_RDWR | O_CREAT, 0666);
    result = result < 0 ? result : (call = "write", write(file, "1234", 4));
    result = result < 4 ? result : (call = "read", pread(file, bytes, 4, 0));
    result = result < 4 ? result : (call = "unlink", unlink("a"));
    bt_outcome("%s %s", call, result < 0 ? strerrorname_np(errno) : result == 2 ? "half" : "done");
}

static void use_anothers_files(void *unused)
{
    (void)unused;
    FAILS(access("a", F_OK), ENOENT);
    FAILS(fsync(fileno(stream)), EBADF);
    BT_CHECK(fflush(NULL) == 0);
}

BT_TEST(nodes_have_their_own_disks, .mode = BT_EXHAUSTIVE)
{
    stream = fopen("a", "w");
    fputs("x", stream);
    bt_node_start("n1", use_anothers_files, NULL);
    bt_settle();
    tell("a");
    BT_CHECK(strcmp(text, "a=") == 0 && fflush(NULL) == 0);
    tell("a");
}

static void add_one(void *locks)
{
    const int own = open("count", O_RDWR);
    char count = 0;
    OK(locks == NULL ? 0 : flock(own, LOCK_EX));
    OK(pread(own, &count, 1, 0));
    count++;
    OK(pwrite(own, &count, 1, 0));
    OK(close(own));
}

static void count_twice(void *locks)
{
    put("count", "0");
    bt_task *first = bt_spawn("first", add_one, locks);
    bt_task *second = bt_spawn("second", add_one, locks);
    bt_join(first);
    bt_join(second);
    tell("count");
}

BT_TEST(file_calls_interleave)
{
    count_twice(NULL);
}

BT_TEST(flock_excludes)
{
    count_twice(text);
}

BT_TEST(flock_deadlocks)
{
    put("a", "");
    OK(flock(file, LOCK_SH));
    OK(flock(open("a", O_RDONLY), LOCK_EX));
}

BT_TEST(fixtures, .mode = BT_EXHAUSTIVE)
{
    struct stat status;
    OK(stat("fixture", &status));
    BT_CHECK(status.st_mode == (S_IFREG | 0644) && status.st_mtime == 1735689600 &&
             status.st_ino == 1 && status.st_uid == getuid());
    BT_CHECK(strcmp(realpath("folder/link", NULL), "/backtick/fixture") == 0);
    const char *mapped = mmap(NULL, 4, PROT_READ, MAP_PRIVATE, open("fixture", O_RDONLY), 0);
    BT_CHECK(strcmp(mapped, "real") == 0);
    FAILS(access(".backtick", F_OK), ENOENT);
    FAILS(rmdir("folder"), ENOTEMPTY);
    put("folder/link", "!");
    OK(rename("folder", "moved"));
    OK(chmod("fixture", 0400));
    FAILS(open("fixture", O_WRONLY), EACCES);
    FAILS(chown("fixture", 0, 0), EPERM);
    tell("fixture folder/link moved/link");
}

BT_TEST(scratch_files)
{
    char name[] = "/tmp/scratchXXXXXX";
    struct statx status;
    OK(file = mkstemp(name));
    OK(pwrite(file, "x", 1, (off_t)1 << 40));
    OK(statx(AT_FDCWD, name, 0, STATX_SIZE, &status));
    BT_CHECK(status.stx_size == (1ULL << 40) + 1);
    OK(ftruncate(file, 0));
    stream = tmpfile();
    BT_CHECK(fputs("xyz", stream) >= 0 && fseek(stream, 1, SEEK_SET) == 0 && getc(stream) == 'y');
    BT_CHECK(freopen("out", "w", stdout) != NULL && printf("hello") == 5 && fflush(stdout) == 0);
    tell("out");
    while (dup(file) >= 0) {
    }
    FAILS(open("fixture", O_RDONLY), EMFILE);
}

static bool looks_at_files(void *unused)
{
    return access("a", F_OK) != 0 || unused == NULL;
}

BT_TEST(files_in_a_property)
{
    bt_always("curious", looks_at_files, NULL);
    bt_yield();
}

enum {
    SPAN = 20000,
    VERSIONS_MAX = 24
};

/* What the file has been since its last sync. */
static struct version {
    char bytes[SPAN];
    long size;
} versions[VERSIONS_MAX];
static int version_count;

static void remember(void)
{
    struct version *version = &versions[version_count++];
    memset(version, 0, sizeof *version);
    version->size = pread(file, version->bytes, SPAN, 0);
}

static void scribble(void)
{
    OK(file = open("large", O_RDWR));
    remember();
    for (int step = 1; step < VERSIONS_MAX - 1; step++) {
        const uint64_t kind = bt_random("kind", 12);
        const off_t offset = (off_t)bt_random("offset", SPAN - 2048);
        if (kind == 0) {
            OK(fsync(file));
            version_count = 0;
        } else if (kind < 4) {
            OK(ftruncate(file, offset));
        } else {
            write_sectors((char)('A' + step), bt_random("size", 2048), offset);
        }
        remember();
    }
}

static void check_each_byte(void)
{
    OK(file = open("large", O_RDONLY));
    remember();
    const struct version *now = &versions[--version_count];
    for (long at = 0; at < SPAN; at++) {
        int version = 0;
        while (version < version_count && versions[version].bytes[at] != now->bytes[at]) {
            version++;
        }
        BT_CHECK(version < version_count, "byte %ld was never %d", at, now->bytes[at]);
    }
    BT_SOMETIMES(version_count > 4 && memcmp(now, &versions[0], sizeof *now) == 0, "all is lost");
    BT_SOMETIMES(version_count > 4 && memcmp(now, now - 1, sizeof *now) == 0, "all is kept");
}

static void scribble_or_check(void *boots)
{
    (*(int *)boots == 0 ? scribble : check_each_byte)();
}

BT_TEST(a_byte_is_one_that_was_written, .mode = BT_FUZZ, .runs = 400)
{
    reboot_between(scribble_or_check, (bt_fault_offer){0});
}

static const char *any_name(void)
{
    static const char *const names[] = {"a",   "b",   "c",     "a/a",   "a/b",
                                        "b/a", "b/b", "a/a/a", "a/b/b", "b/a/b"};
    return names[bt_random("name", sizeof names / sizeof *names)];
}

/* Nothing here removes or replaces the two files, wherever they go. */
static void shuffle(void)
{
    OK(mkdir("a", 0777));
    put("a/b", "x");
    put("c", "y");
    sync();
    for (int step = 0; step < 40; step++) {
        const uint64_t kind = bt_random("kind", 10);
        const char *name = any_name();
        const char *other = any_name();
        (void)(kind < 2   ? mkdir(name, 0777)
               : kind < 3 ? rmdir(name)
               : kind < 4 ? fsync(open(name, O_RDONLY))
                          : renameat2(AT_FDCWD, name, AT_FDCWD, other, RENAME_NOREPLACE));
    }
}

static int count_files(int descriptor)
{
    DIR *folder = fdopendir(descriptor);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        const bool is_inner = entry->d_type == DT_DIR && entry->d_name[0] != '.';
        count += is_inner ? count_files(openat(descriptor, entry->d_name, O_RDONLY))
                          : entry->d_type == DT_REG;
    }
    return count;
}

static void shuffle_or_count(void *boots)
{
    if (*(int *)boots == 0) {
        OK(mkdir("tree", 0777));
        OK(chdir("tree"));
        shuffle();
    } else {
        BT_CHECK(count_files(open("tree", O_RDONLY)) == 2);
    }
}

BT_TEST(moving_never_loses_a_file, .mode = BT_FUZZ, .runs = 3000)
{
    reboot_between(shuffle_or_count, (bt_fault_offer){0});
}
