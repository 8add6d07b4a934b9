/* What a power loss can do to a disk like ext4. */
#include <backtick.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OK(call) BT_CHECK((call) >= 0, "%s: %s", #call, strerror(errno))

enum {
    FILE_BYTES_MAX = 16384
};

static int file;
static bool is_after_crash;
static bt_time time_to_crash;

static void write_at(char byte, size_t size, off_t offset)
{
    char bytes[FILE_BYTES_MAX];
    OK(pwrite(file, memset(bytes, byte, size), size, offset));
}

static void append(const char *path, char byte, size_t size)
{
    OK(file = open(path, O_RDWR | O_CREAT, 0666));
    write_at(byte, size, lseek(file, 0, SEEK_END));
}

/* "path=x2y1" for each file, whose name is one of these letters. A zero is "_". */
static const char *describe(const char *names)
{
    static char text[1024];
    char *end = text;
    for (; *names != '\0'; names++) {
        char bytes[FILE_BYTES_MAX];
        const long size = read(open((char[]){*names, '\0'}, O_RDONLY), bytes, sizeof bytes);
        end += size < 0 ? 0 : sprintf(end, "%s%c=", end == text ? "" : " ", *names);
        for (long at = 0, next = 0; at < size; at = next) {
            while (next < size && bytes[next] == bytes[at]) {
                next++;
            }
            end += sprintf(end, "%c%ld", bytes[at] == 0 ? '_' : bytes[at], next - at);
        }
    }
    return end == text ? "nothing" : text;
}

static void cut_power(bt_disk_kind kind, void (*boot)(void *))
{
    bt_disk(kind);
    bt_node *node = bt_node_start("n1", boot, NULL);
    bt_settle();
    bt_advance(time_to_crash);
    is_after_crash = true;
    bt_node_restart(node);
    bt_settle();
}

#define SURVIVORS(name, ...)                                                                       \
    static void name##_boot(void *unused)                                                          \
    {                                                                                              \
        (void)unused;                                                                              \
        if (is_after_crash) {                                                                      \
            bt_outcome("%s", describe("abc"));                                                     \
        } else {                                                                                   \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    }                                                                                              \
    BT_TEST(name, .mode = BT_EXHAUSTIVE)                                                           \
    {                                                                                              \
        cut_power(BT_DISK_EXT4, name##_boot);                                                      \
    }

SURVIVORS(names_keep_their_order, creat("a", 0666); creat("b", 0666); OK(unlink("a")))
SURVIVORS(a_resize_has_its_place_among_them, append("a", 'o', 2); sync(); creat("b", 0666);
          OK(truncate("a", 1)); creat("c", 0666))
SURVIVORS(a_sync_commits_earlier_names, creat("a", 0666); append("b", 'x', 1); creat("c", 0666);
          OK(fdatasync(file)))
SURVIVORS(a_folder_commits_all, OK(mkdir("d", 0777)); append("a", 'x', 1);
          OK(fsync(open("d", O_RDONLY))))
SURVIVORS(fsync_of_an_overwrite, append("a", 'o', 1); sync(); creat("b", 0666); write_at('x', 1, 0);
          OK(fsync(file)))
SURVIVORS(fdatasync_of_an_overwrite, append("a", 'o', 1); sync(); creat("b", 0666);
          write_at('x', 1, 0); OK(fdatasync(file)))
SURVIVORS(fdatasync_of_a_filled_hole, file = creat("a", 0666); OK(posix_fallocate(file, 0, 2));
          sync(); creat("b", 0666); write_at('x', 1, 0); OK(fdatasync(file)))
SURVIVORS(appends_leave_a_prefix, append("a", 'o', 1); sync(); append("a", 'x', 9000);
          append("a", 'y', 1))
SURVIVORS(files_grow_apart, creat("a", 0666); creat("b", 0666); sync(); append("a", 'x', 1);
          append("b", 'y', 1))
SURVIVORS(an_append_needs_earlier_names, creat("a", 0666); sync(); creat("b", 0666);
          append("a", 'x', 1))
SURVIVORS(an_allocated_range_has_no_order, file = creat("a", 0666);
          OK(posix_fallocate(file, 0, 1024)); sync(); write_at('x', 1024, 0))
SURVIVORS(a_write_across_the_end, append("a", 'o', 512); sync(); write_at('x', 600, 0))
SURVIVORS(replacing_by_rename, append("a", 'o', 1); sync(); append("b", 'x', 2);
          write_at('y', 1, 0); OK(rename("b", "a")))
SURVIVORS(renaming_to_a_new_name, append("b", 'x', 1); OK(rename("b", "a")))
SURVIVORS(replacing_by_truncation, append("a", 'o', 2); sync(); file = creat("a", 0666);
          write_at('x', 1, 0); OK(close(file)); creat("b", 0666))
SURVIVORS(the_old_is_written_back, time_to_crash = BT_SECONDS(60); append("a", 'x', 1);
          bt_sleep(BT_SECONDS(1)); append("a", 'y', 1))

static void use_disk(void *unused)
{
    (void)unused;
    append("a", 'x', 1);
}

BT_TEST(too_late)
{
    bt_node_start("n1", use_disk, NULL);
    bt_settle();
    bt_disk(BT_DISK_EXT4);
}

BT_TEST(no_such_kind)
{
    bt_disk((bt_disk_kind)7);
}

/* Random steps, which are the same in every run that has the same `seed`. */
enum {
    SEED_BITS = 7,
    STEPS = 5
};
static unsigned seed, random_state;

static unsigned below(unsigned bound)
{
    return (unsigned)rand_r(&random_state) / 16 % bound;
}

static void take_step(char byte)
{
    const char *name = (const char *[]){"a", "a", "b", "c"}[below(4)];
    const char *other = (const char *[]){"a", "b", "c"}[below(3)];
    const unsigned kind = below(14);
    const off_t offset = 3500 + 300 * (off_t)below(3);
    const size_t size = 100 + 300 * below(2);
    if (kind < 3) {
        (void)(kind == 0 ? unlink(name) : rename(name, other));
        return;
    }
    OK(file = open(name, O_RDWR | O_CREAT | (kind == 3 ? O_TRUNC : kind == 4 ? O_DSYNC : 0), 0666));
    if (kind < 10) {
        write_at(byte, size, kind < 8 ? lseek(file, 0, SEEK_END) : offset);
    } else if (kind < 12) {
        OK(ftruncate(file, offset));
    } else {
        OK(kind == 12 ? fsync(file) : fdatasync(file));
    }
    OK(close(file));
}

static void walk_or_tell(void *unused)
{
    (void)unused;
    if (is_after_crash) {
        bt_outcome("%u: %s", seed, describe("abc"));
        return;
    }
    append("a", 'o', 3900);
    sync();
    for (int step = 0; step < STEPS; step++) {
        take_step((char)('A' + step));
    }
}

static void walk(bt_disk_kind kind)
{
    for (int bit = 0; bit < SEED_BITS; bit++) {
        seed = 2 * seed + bt_nondet();
    }
    random_state = seed;
    cut_power(kind, walk_or_tell);
}

BT_TEST(walks_on_ext4, .mode = BT_EXHAUSTIVE)
{
    walk(BT_DISK_EXT4);
}

BT_TEST(walks_on_posix, .mode = BT_EXHAUSTIVE)
{
    walk(BT_DISK_POSIX);
}

/* A log in numbered parts, as Redis has. Each is made in turn, named by an index that is replaced
 * without a sync, and appended to. Byte N of any part is pattern(N). */
enum {
    PARTS_MAX = 8
};
static long written[PARTS_MAX], synced[PARTS_MAX];
static int part_count, parts_committed;

static char pattern(long at)
{
    return (char)(1 + at % 251);
}

static const char *part_path(int part)
{
    static char path[32];
    sprintf(path, "log/%d", part);
    return path;
}

static void add_part(void)
{
    OK(close(creat(part_path(part_count++), 0666)));
    OK(file = creat("index.new", 0666));
    write_at((char)part_count, 5000, 0);
    OK(rename("index.new", "index"));
}

static void write_log(void)
{
    append("index", 0, 5000);
    sync();
    OK(mkdir("log", 0777));
    add_part();
    for (int step = 0; step < 30; step++) {
        if (part_count < PARTS_MAX && bt_random("adds", 6) == 0) {
            add_part();
        }
        const int part = (int)bt_random("part", (uint64_t)part_count);
        char bytes[6000];
        const long size = 1 + (long)bt_random("size", sizeof bytes);
        for (long at = 0; at < size; at++) {
            bytes[at] = pattern(written[part]++);
        }
        OK(file = open(part_path(part), O_WRONLY | O_APPEND));
        OK(write(file, bytes, (size_t)size));
        if (bt_random("syncs", 16) == 0) {
            OK(fdatasync(file));
            synced[part] = written[part];
            parts_committed = part_count;
        }
    }
}

static void check_log(void)
{
    static char bytes[30 * 6000];
    BT_CHECK(read(open("index", O_RDONLY), bytes, sizeof bytes) == 5000);
    const int indexed = (unsigned char)bytes[0];
    BT_CHECK(memcmp(bytes, bytes + 1, 4999) == 0 && indexed >= parts_committed);
    BT_SOMETIMES(indexed < part_count, "an index is undone");
    for (int part = 0; part < part_count; part++) {
        const long size = read(open(part_path(part), O_RDONLY), bytes, sizeof bytes);
        BT_CHECK(size < 0 ? part >= indexed : part <= indexed && size >= synced[part]);
        for (long at = 0; at < size; at++) {
            BT_CHECK(bytes[at] == pattern(at), "part %d differs at %ld", part, at);
        }
        BT_SOMETIMES(size > synced[part] && size < written[part], "a part is cut short");
    }
}

static void write_or_check_log(void *unused)
{
    (void)unused;
    (is_after_crash ? check_log : write_log)();
}

BT_TEST(a_log_holds_on_ext4, .mode = BT_FUZZ, .runs = 300)
{
    cut_power(BT_DISK_EXT4, write_or_check_log);
}

BT_TEST(a_log_breaks_on_posix, .mode = BT_FUZZ, .runs = 300)
{
    cut_power(BT_DISK_POSIX, write_or_check_log);
}
