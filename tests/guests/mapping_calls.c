/* The corners of the calls that map memory, which random_mappings.c does not reach. */
#include "tests/guests/answers.h"
#include "tests/guests/ordinary_user.h"

#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    PAGE = 4096,
    BOTH = PROT_READ | PROT_WRITE,
    ZEROES = MAP_PRIVATE | MAP_ANONYMOUS
};

/* Gives 0 in place of the address. */
#define MAPS(call) ((call) == MAP_FAILED ? -1 : 0)

static void refused_mappings(void)
{
    const int file = open("file", O_RDWR | O_CREAT, 0600);
    int ends[2];
    SHOW(pipe(ends));
    SHOW(MAPS(mmap(NULL, 0, BOTH, ZEROES, -1, 0)));
    SHOW(MAPS(mmap(NULL, SIZE_MAX, BOTH, ZEROES, -1, 0)));
    SHOW(MAPS(mmap(NULL, PAGE, BOTH, MAP_ANONYMOUS, -1, 0)));
    SHOW(MAPS(mmap((void *)0x10000001, PAGE, BOTH, ZEROES | MAP_FIXED, -1, 0)));
    SHOW(MAPS(mmap(NULL, PAGE, BOTH, MAP_SHARED, -1, 0)));
    SHOW(MAPS(mmap(NULL, PAGE, BOTH, MAP_SHARED, file, 1)));
    SHOW(MAPS(mmap(NULL, 2 * PAGE, BOTH, MAP_SHARED, file, LONG_MAX - PAGE + 1)));
    SHOW(MAPS(mmap(NULL, PAGE, BOTH, MAP_SHARED, open("file", O_RDONLY), 0)));
    SHOW(MAPS(mmap(NULL, PAGE, BOTH, MAP_PRIVATE, open("file", O_RDONLY), 0)));
    SHOW(MAPS(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, open("file", O_WRONLY), 0)));
    SHOW(MAPS(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, open("file", O_PATH), 0)));
    SHOW(MAPS(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, open(".", O_RDONLY), 0)));
    SHOW(MAPS(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, ends[0], 0)));
    SHOW(MAPS(mmap(NULL, PAGE, BOTH, MAP_SHARED_VALIDATE | MAP_SYNC, file, 0)));
    char *system_file = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, open("/etc/passwd", O_RDONLY), 0);
    SHOW(mprotect(system_file, PAGE, BOTH));
}

static void refused_changes(void)
{
    char *pages = mmap(NULL, 3 * PAGE, BOTH, ZEROES, -1, 0);
    unsigned char resident[2];
    SHOW(munmap(pages + PAGE, PAGE));
    SHOW(munmap(pages, 0));
    SHOW(munmap(pages + 1, PAGE));
    SHOW(mprotect(pages, 0, PROT_READ));
    SHOW(mprotect(pages, PAGE, 0x100));
    SHOW(madvise(pages, PAGE, 7));
    SHOW(madvise(pages, PAGE, 999));
    SHOW(madvise(pages, PAGE, MADV_FREE));
    SHOW(msync(pages, PAGE, MS_SYNC | MS_ASYNC));
    SHOW(msync(pages, 2 * PAGE, MS_SYNC));
    SHOW(mincore(pages, 2 * PAGE, resident));
    SHOW(mlock(pages + 1, 10));
    SHOW(munlock(pages, 2 * PAGE));
    SHOW(mlockall(0));
    SHOW(MAPS(mremap(pages, PAGE, 0, 0)));
    SHOW(MAPS(mremap(pages, 0, PAGE, MREMAP_MAYMOVE)));
    SHOW(MAPS(mremap(pages, 3 * PAGE, 4 * PAGE, MREMAP_MAYMOVE)));
    SHOW(MAPS(mremap(pages, PAGE, PAGE, MREMAP_FIXED, pages + PAGE)));
    SHOW(MAPS(mremap(pages, 3 * PAGE, PAGE, 0)));
    SHOW(msync(pages + 2 * PAGE, PAGE, MS_ASYNC));
}

static void unusual_mappings(void)
{
    char *shared = mmap(NULL, PAGE, BOTH, MAP_SHARED, open("/dev/zero", O_RDWR), 0);
    char *twin = mremap(shared, 0, PAGE, MREMAP_MAYMOVE);
    *shared = 7;
    SHOW(twin != shared && *twin == 7);
    SHOW(madvise(shared, PAGE, MADV_FREE));

    char *low = mmap(NULL, 2 * PAGE, BOTH, ZEROES | MAP_32BIT, -1, 0);
    SHOW((uintptr_t)low < 1U << 31);
    *low = 8;
    SHOW(*(char *)mremap(low, PAGE, 3 * PAGE, MREMAP_MAYMOVE));

    char *end = sbrk(0);
    char *obstacle = end + 4 * PAGE - (uintptr_t)end % PAGE;
    SHOW(MAPS(mmap(obstacle, PAGE, BOTH, ZEROES | MAP_FIXED_NOREPLACE, -1, 0)));
    SHOW(syscall(SYS_brk, obstacle + 2 * PAGE) == (long)end);
    SHOW(munmap(obstacle, PAGE));
}

static void seals(void)
{
    SHOW(fcntl(memfd_create("plain", 0), F_GET_SEALS));
    SHOW(fcntl(memfd_create("plain", 0), F_ADD_SEALS, F_SEAL_GROW));
    const int file = memfd_create("sealed", MFD_ALLOW_SEALING);
    SHOW(ftruncate(file, PAGE));
    SHOW(fcntl(file, F_ADD_SEALS, 0x1000));
    SHOW(fcntl(file, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK));
    SHOW(ftruncate(file, 1));
    SHOW(ftruncate(file, 2 * PAGE));
    SHOW(pwrite(file, "a", 1, PAGE));
    SHOW(pwrite(file, "a", 1, 0));
    char *page = mmap(NULL, PAGE, BOTH, MAP_SHARED, file, 0);
    SHOW(fcntl(file, F_ADD_SEALS, F_SEAL_WRITE));
    SHOW(munmap(page, PAGE));
    SHOW(fcntl(file, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SEAL));
    SHOW(fcntl(file, F_GET_SEALS));
    SHOW(pwrite(file, "b", 1, 0));
    SHOW(MAPS(mmap(NULL, PAGE, BOTH, MAP_SHARED, file, 0)));
    SHOW(*(char *)mmap(NULL, PAGE, BOTH, MAP_PRIVATE, file, 0));
}

static long attachments(int id)
{
    struct shmid_ds status;
    return shmctl(id, IPC_STAT, &status) < 0 ? -1 : (long)status.shm_nattch;
}

static void segments(void)
{
    /* The real machine's keys are shared with everything on it, so this takes one that is free. */
    key_t key = 0x62740000 + getpid();
    int id = -1;
    while ((id = shmget(key, PAGE + 1, IPC_CREAT | IPC_EXCL | 0600)) < 0 && errno == EEXIST) {
        key++;
    }
    SHOW(shmget(key, 0, 0) == id);
    SHOW(shmget(key, PAGE, IPC_CREAT | IPC_EXCL));
    SHOW(shmget(key, 2 * PAGE, 0));
    SHOW(shmget(IPC_PRIVATE, 0, 0600));
    char *bytes = shmat(id, NULL, 0);
    if (fork() == 0) {
        SHOW(attachments(id));
        ((char *)shmat(id, NULL, 0))[PAGE] = 5;
        _exit(0);
    }
    wait(NULL);
    SHOW(bytes[PAGE]);
    char *read_only = shmat(id, NULL, SHM_RDONLY);
    SHOW(mprotect(read_only, PAGE, BOTH));
    SHOW(MAPS(shmat(id, bytes, 0)));
    SHOW(MAPS(shmat(id, NULL, SHM_EXEC)));
    SHOW(attachments(id));
    struct shmid_ds status;
    SHOW(shmctl(id, IPC_STAT, &status));
    SHOW(status.shm_segsz);
    SHOW(status.shm_cpid == getpid() && status.shm_perm.uid == getuid());
    SHOW(shmctl(id, IPC_RMID, NULL));
    SHOW(shmget(key, 0, 0));
    SHOW(shmdt(bytes + PAGE));
    SHOW(shmdt(bytes));
    SHOW(msync(bytes + PAGE, PAGE, MS_ASYNC));
    SHOW(read_only[PAGE]);
    SHOW(attachments(id));
    SHOW(shmdt(read_only));
    SHOW(attachments(id));
}

static void limited_address_space(void)
{
    SHOW(setrlimit(RLIMIT_AS, &(struct rlimit){64 << 20, 64 << 20}));
    SHOW(MAPS(mmap(NULL, 64 << 20, PROT_NONE, ZEROES, -1, 0)));
    char *small = mmap(NULL, 1 << 20, BOTH, ZEROES, -1, 0);
    SHOW(MAPS(small));
    SHOW(MAPS(mremap(small, 1 << 20, 64 << 20, MREMAP_MAYMOVE)));
    void *block = malloc(64 << 20);
    SHOW(block == NULL);
    free(block);
}

int main(void)
{
    become_ordinary_user();
    refused_mappings();
    refused_changes();
    unusual_mappings();
    seals();
    segments();
    limited_address_space();
    return 0;
}
