/* Pipes and FIFOs. */
#include "tests/guests/parts.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

static int ends[2];
static char bytes[200000];

static void write_to_nobody(void)
{
    MUST(write(ends[1], "x", 1));
}

static void basics(void)
{
    SHOW(pipe(bad_address));
    SHOW(pipe2(ends, O_APPEND));
    SHOW(pipe2(ends, O_CLOEXEC | O_NONBLOCK));
    SHOW(fcntl(ends[0], F_GETFL) * 10 + fcntl(ends[1], F_GETFD));
    struct stat status[2];
    SHOW(fstat(ends[0], &status[0]) + fstat(ends[1], &status[1]) + (int)status[0].st_mode);
    SHOW(status[0].st_ino == status[1].st_ino);
    SHOW(read(ends[1], bytes, 1));
    SHOW(write(ends[0], bytes, 1));
    SHOW(read(ends[0], bytes, 0));
    SHOW(read(ends[0], bytes, 1));
    SHOW(write(ends[1], bad_address, 1));
    SHOW(lseek(ends[0], 0, SEEK_SET));
    SHOW(fsync(ends[1]));
    SHOW(isatty(ends[0]));
    SHOW(writev(ends[1], (struct iovec[]){{"ab", 2}, {NULL, 0}, {"cde", 3}}, 3));
    SHOW(read(ends[0], bad_address, 1));
    SHOW(readv(ends[0], (struct iovec[]){{bytes + 3, 1}, {bytes, 3}}, 2));
    SHOW(strcmp(bytes, "bcda"));
    SHOW(write(ends[1], bytes, sizeof bytes));
    SHOW(fcntl(ends[0], F_SETPIPE_SZ, 4096));
    SHOW(fcntl(ends[0], F_SETPIPE_SZ, 100000));
    SHOW(fcntl(ends[0], F_SETPIPE_SZ, -1));
    SHOW(fcntl(ends[1], F_GETPIPE_SZ));
    close(ends[0]);
    SHOW(status_of(in_child(write_to_nobody)));
    handle(SIGPIPE, count_signal, 0);
    SHOW(write(ends[1], "x", 0));
    SHOW(write(ends[1], "x", 1));
    SHOW(handled);
}

static void *write_blocks(void *letter)
{
    char block[PIPE_BUF - 100];
    memset(block, *(char *)letter, sizeof block);
    for (int round = 0; round < 20; round++) {
        MUST(write(ends[1], block, sizeof block));
    }
    return NULL;
}

static void atomic_writes(void)
{
    MUST(pipe(ends));
    const pthread_t threads[] = {start(write_blocks, "a"), start(write_blocks, "b")};
    const size_t size = PIPE_BUF - 100;
    for (size_t done = 0; done < 40 * size;) {
        done += (size_t)MUST(read(ends[0], bytes + done, 3000));
    }
    int torn = 0;
    for (size_t at = 0; at < 40 * size; at++) {
        torn += bytes[at] != bytes[at - at % size];
    }
    SHOW(torn + join(threads[0]) + join(threads[1]));
}

static void *write_all(void *unused)
{
    (void)unused;
    return (void *)write(ends[1], bytes, sizeof bytes);
}

static pthread_t start_filling(void)
{
    MUST(pipe(ends));
    const pthread_t thread = start(write_all, NULL);
    for (int queued = 0; queued < 65536; nap(1)) {
        MUST(ioctl(ends[0], FIONREAD, &queued));
    }
    return thread;
}

static void long_writes(void)
{
    handle(SIGUSR1, count_signal, SA_RESTART);
    handle(SIGPIPE, count_signal, 0);
    pthread_t thread = start_filling();
    pthread_kill(thread, SIGUSR1);
    SHOW(join(thread));
    thread = start_filling();
    close(ends[0]);
    SHOW(join(thread));
    SHOW(handled);
    thread = start_filling();
    static char copy[sizeof bytes];
    for (size_t done = 0; done < sizeof copy;) {
        done += (size_t)MUST(read(ends[0], copy, sizeof copy));
    }
    SHOW(join(thread));
    close(ends[1]);
    SHOW(read(ends[0], copy, 1));
}

static void *write_page(void *page)
{
    return (void *)SHOW(write(ends[1], page, PIPE_BUF));
}

static void vanishing_buffer(void)
{
    void *page = mmap(NULL, PIPE_BUF, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(pipe(ends));
    MUST(fcntl(ends[1], F_SETPIPE_SZ, PIPE_BUF));
    write_page(page);
    const pthread_t thread = start(write_page, page);
    nap(2);
    MUST(mprotect(page, PIPE_BUF, PROT_NONE));
    MUST(read(ends[0], bytes, PIPE_BUF));
    join(thread);
    SHOW(events_of(ends[1], POLLOUT));
}

static void write_to_fifo(void)
{
    MUST(write(open("fifo", O_WRONLY), "hello", 5));
}

static void fifos(void)
{
    SHOW(mkfifo("fifo", 0600));
    SHOW(mkfifo("fifo", 0600));
    SHOW(open("fifo", O_WRONLY | O_NONBLOCK));
    int reader = MUST(open("fifo", O_RDONLY | O_NONBLOCK));
    SHOW(events_of(reader, -1));
    SHOW(read(reader, bytes, 9));
    const int writer = MUST(open("fifo", O_WRONLY | O_TRUNC));
    SHOW(read(reader, bytes, 9));
    SHOW(write(writer, "lost", 4));
    struct stat status[2];
    SHOW(fstat(reader, &status[0]) + stat("fifo", &status[1]) + (int)status[0].st_mode);
    SHOW(status[0].st_ino == status[1].st_ino && status[0].st_dev == status[1].st_dev);
    close(writer);
    SHOW(events_of(reader, -1));
    close(reader);
    const pid_t child = in_child(write_to_fifo);
    reader = MUST(open("fifo", O_RDONLY));
    SHOW(read(reader, bytes, 9));
    SHOW(read(reader, bytes, 9));
    SHOW(status_of(child));
    close(reader);
    handle(SIGALRM, count_signal, 0);
    ualarm(2000, 20000);
    SHOW(open("fifo", O_RDONLY));
    SHOW(open("fifo", O_WRONLY));
    ualarm(0, 0);
    const int both = MUST(open("fifo", O_RDWR));
    SHOW(unlink("fifo"));
    SHOW(write(both, "ab", 2));
    SHOW(events_of(both, -1));
    SHOW(read(both, bytes, 9));
}

int main(int count, char **words)
{
    (void)count;
    return RUN_PART(words, PART(basics), PART(atomic_writes), PART(long_writes),
                    PART(vanishing_buffer), PART(fifos));
}
