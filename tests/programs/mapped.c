/* What a power loss and a kill do to shared memory. */
#include <backtick.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#define OK(call) BT_CHECK((call) >= 0, "%s: %s", #call, strerror(errno))

enum {
    PAGE = 4096,
    KEY = 7
};

static int file;
static char *pages;
static char boot_id[64];

/* Stores an x in each page of a durable file of two pages, which begin with an o. */
static void store(void)
{
    OK(file = open("a", O_RDWR | O_CREAT, 0666));
    OK(ftruncate(file, 2 * PAGE));
    OK(pwrite(file, "o", 1, 0));
    OK(pwrite(file, "o", 1, PAGE));
    sync();
    pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    BT_CHECK(pages != MAP_FAILED);
    pages[0] = pages[PAGE] = 'x';
}

static void tell_pages(void)
{
    char bytes[2];
    OK(file = open("a", O_RDONLY));
    OK(pread(file, bytes, 1, 0));
    OK(pread(file, bytes + 1, 1, PAGE));
    const char *mapped = mmap(NULL, 2 * PAGE, PROT_READ, MAP_SHARED, file, 0);
    BT_CHECK(mapped[0] == bytes[0] && mapped[PAGE] == bytes[1]);
    bt_outcome("%.2s", bytes);
}

static void make_segment(void)
{
    *(char *)shmat(shmget(KEY, PAGE, IPC_CREAT | 0600), NULL, 0) = 'x';
    OK(read(open("/proc/sys/kernel/random/boot_id", O_RDONLY), boot_id, sizeof boot_id));
}

static void tell_segment(void)
{
    char id[sizeof boot_id] = "";
    OK(read(open("/proc/sys/kernel/random/boot_id", O_RDONLY), id, sizeof id));
    const int segment = shmget(KEY, 0, 0);
    bt_outcome("%s in %s boot", segment < 0 ? "nothing" : (char *)shmat(segment, NULL, 0),
               strcmp(id, boot_id) == 0 ? "the same" : "another");
}

static void make_named_memory(void)
{
    OK(write(shm_open("/a", O_RDWR | O_CREAT, 0600), "x", 1));
    sync();
}

static void tell_named_memory(void)
{
    bt_outcome(shm_open("/a", O_RDWR, 0) < 0 ? "nothing" : "it is there");
}

/* Runs the statements on a node, ends it in one of two ways, and runs `after` in its next boot. */
#define ACROSS(name, end, after, ...)                                                              \
    static void name##_boot(void *boots)                                                           \
    {                                                                                              \
        if ((*(int *)boots)++ == 0) {                                                              \
            __VA_ARGS__;                                                                           \
        } else {                                                                                   \
            after();                                                                               \
        }                                                                                          \
    }                                                                                              \
    BT_TEST(name, .mode = BT_EXHAUSTIVE)                                                           \
    {                                                                                              \
        bt_node *node = bt_node_start("n1", name##_boot, &(int){0});                               \
        bt_settle();                                                                               \
        end(node);                                                                                 \
        bt_node_restart(node);                                                                     \
        bt_settle();                                                                               \
    }

ACROSS(not_synced, bt_node_crash, tell_pages, store())
ACROSS(unmapped, bt_node_crash, tell_pages, store(); OK(munmap(pages, 2 * PAGE)); OK(close(file)))
ACROSS(msync_that_does_not_wait, bt_node_crash, tell_pages, store();
       OK(msync(pages, 2 * PAGE, MS_ASYNC)))
ACROSS(msync_of_all, bt_node_crash, tell_pages, store(); OK(msync(pages, 2 * PAGE, MS_SYNC)))
ACROSS(msync_of_one_page, bt_node_crash, tell_pages, store();
       OK(msync(pages + PAGE, PAGE, MS_SYNC)))
ACROSS(fsync_of_the_file, bt_node_crash, tell_pages, store(); OK(fsync(file)))
ACROSS(stored_after_fsync, bt_node_crash, tell_pages, store(); OK(fsync(file)); pages[0] = 'y')
ACROSS(killed, bt_node_kill, tell_pages, store())
ACROSS(segment_after_a_kill, bt_node_kill, tell_segment, make_segment())
ACROSS(segment_after_a_power_loss, bt_node_crash, tell_segment, make_segment())
ACROSS(named_memory_after_a_kill, bt_node_kill, tell_named_memory, make_named_memory())
ACROSS(named_memory_after_a_power_loss, bt_node_crash, tell_named_memory, make_named_memory())
