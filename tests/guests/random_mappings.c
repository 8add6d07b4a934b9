/* Does what a seed says to a few pages, from several processes in turn, and prints all that it
 * sees.
 *
 * It keeps clear of what POSIX leaves open: no file changes while it is mapped privately, and
 * nothing is stored past the end of a file in its last page. */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    PAGES = 24,
    BREAK_PAGES = 4,
    FILE_PAGES = 6,
    /* Every file ends at a page's end or past this place in it, and every store is before it. */
    STORED_BYTES = 2048,
    FORK_DEPTH = 2,
};

static uint64_t state;
static char *arena, *heap;
static int changing_files[2], steady_file = -1, read_only_file, probe[2];
static sigjmp_buf escape;
static volatile int fault_code;

/* Linux joins neighbouring mappings by rules of its own, and mremap fails across a seam. Pages with
 * the same number are sure to have none between them. */
static unsigned pieces[PAGES], pieces_made;

static size_t below(size_t bound)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 33) % bound;
}

struct span {
    size_t first, count;
};

static struct span draw_span(void)
{
    const size_t first = below(PAGES);
    const size_t count = 1 + below(5);
    return (struct span){first, first + count <= PAGES ? count : PAGES - first};
}

static char *start_of(struct span span)
{
    return arena + span.first * PAGE;
}

static void make_piece(struct span span)
{
    pieces_made++;
    for (size_t at = 0; at < span.count; at++) {
        pieces[span.first + at] = pieces_made;
    }
}

static size_t piece_length(size_t first, size_t most)
{
    size_t count = 1;
    while (count < most && pieces[first + count] == pieces[first]) {
        count++;
    }
    return count;
}

static void cut_out(struct span span)
{
    for (size_t done = 0, count = 0; done < span.count; done += count) {
        count = piece_length(span.first + done, span.count - done);
        make_piece((struct span){span.first + done, count});
    }
}

static bool tell(const char *call, struct span span, size_t detail, bool has_failed)
{
    printf("%s %zu+%zu %zu: %s\n", call, span.first, span.count, detail,
           has_failed ? strerrorname_np(errno) : "done");
    return !has_failed;
}

static int draw_protection(void)
{
    const size_t kind = below(8);
    return kind == 0 ? PROT_NONE : kind == 1 ? PROT_READ : PROT_READ | PROT_WRITE;
}

static void map(void)
{
    const struct {
        int flags, file;
    } kinds[] = {{MAP_PRIVATE | MAP_ANONYMOUS, -1}, {MAP_SHARED | MAP_ANONYMOUS, -1},
                 {MAP_PRIVATE, steady_file},        {MAP_SHARED, changing_files[0]},
                 {MAP_SHARED, changing_files[1]},   {MAP_SHARED, read_only_file}};
    const struct span span = draw_span();
    const size_t kind = steady_file < 0 ? 0 : below(7) % 6;
    const int protection = draw_protection();
    const int placing = below(4) == 0 ? MAP_FIXED_NOREPLACE : MAP_FIXED;
    const off_t offset = kinds[kind].file < 0 ? 0 : (off_t)below(FILE_PAGES - 1) * PAGE;
    /* Which of two faults in one call is reported differs between releases. */
    const int allowed = kinds[kind].file == read_only_file ? PROT_READ : protection;
    if (tell("mmap", span, kind,
             mmap(start_of(span), span.count * PAGE, protection & allowed,
                  kinds[kind].flags | placing, kinds[kind].file, offset) == MAP_FAILED)) {
        make_piece(span);
    }
}

static void unmap(void)
{
    struct span span = draw_span();
    span.count = (span.count + 1) / 2;
    tell("munmap", span, 0, munmap(start_of(span), span.count * PAGE) < 0);
    make_piece(span);
}

static void protect(void)
{
    const struct span span = draw_span();
    const int protection = draw_protection();
    tell("mprotect", span, (size_t)protection,
         mprotect(start_of(span), span.count * PAGE, protection) < 0);
    cut_out(span);
}

static void advise(void)
{
    const struct span span = draw_span();
    const int advice = below(4) == 0 ? MADV_REMOVE : MADV_DONTNEED;
    tell("madvise", span, (size_t)advice, madvise(start_of(span), span.count * PAGE, advice) < 0);
}

static void on_fault(int number, siginfo_t *fault, void *context)
{
    (void)context;
    fault_code = fault->si_code;
    siglongjmp(escape, number);
}

/* Prints a hash of the page, after storing a byte in it unless that is 0. */
static void touch(char *page, char byte)
{
    char *const place = page + below(STORED_BYTES);
    const int number = sigsetjmp(escape, 1);
    if (number != 0) {
        printf(" SIG%s/%d", sigabbrev_np(number), fault_code);
        return;
    }
    if (byte != 0) {
        *(volatile char *)place = byte;
    }
    uint64_t hash = 0;
    for (size_t at = 0; at < PAGE / sizeof hash; at++) {
        hash = hash * 1000003 + ((volatile uint64_t *)page)[at];
    }
    printf(" %x", (unsigned)(hash ^ hash >> 32));
}

static void look(char *start, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        touch(start + at * PAGE, 0);
    }
    printf("\n");
}

static void remap(void)
{
    struct span from = draw_span();
    from.count = piece_length(from.first, from.count);
    struct span to = draw_span();
    const int flags = (const int[]){0, MREMAP_MAYMOVE, MREMAP_MAYMOVE | MREMAP_FIXED}[below(3)];
    const bool is_fixed = (flags & MREMAP_FIXED) != 0;
    /* From a hole, some releases unmap the target before they fail. */
    if (msync(start_of(from), PAGE, MS_ASYNC) < 0 && is_fixed) {
        return;
    }
    char *start = mremap(start_of(from), from.count * PAGE, to.count * PAGE, flags, start_of(to));
    if (!tell(is_fixed ? "move" : "mremap", from, to.first * 100 + to.count, start == MAP_FAILED)) {
        return;
    }
    look(start, to.count);
    make_piece(from);
    to.first = is_fixed ? to.first : from.first;
    if (start == start_of(to)) {
        make_piece(to);
    } else {
        printf("it has gone elsewhere: %d\n", munmap(start, to.count * PAGE));
    }
}

static void move_break(void)
{
    const size_t count = below(BREAK_PAGES + 1);
    char *end = heap + count * PAGE;
    printf("brk %zu: %d\n", count, syscall(SYS_brk, end) == (long)end);
}

static char *draw_page(void)
{
    const size_t page = below(PAGES + BREAK_PAGES);
    printf("page %zu", page);
    return page < PAGES ? arena + page * PAGE : heap + (page - PAGES) * PAGE;
}

static void store(void)
{
    char *page = draw_page();
    touch(page, (char)(1 + below(100)));
    printf("\n");
}

static void look_at_all(void)
{
    look(arena, PAGES);
    look(heap, BREAK_PAGES);
}

/* The kernel's own loads and stores. */
static void pass_to_call(void)
{
    char *page = draw_page();
    char *place = page + below(STORED_BYTES);
    char byte = 0;
    const bool was_loaded = write(probe[1], place, 1) == 1 && read(probe[0], &byte, 1) == 1;
    printf(" gives %d %d", was_loaded, byte);
    printf(" and takes %zd\n", pread(steady_file, place, 1, (off_t)below(PAGE)));
}

static size_t draw_file_size(void)
{
    const size_t whole = below(FILE_PAGES) * PAGE;
    return whole + (below(2) == 0 ? PAGE : STORED_BYTES + below(PAGE - STORED_BYTES));
}

static void use_file(void)
{
    static char bytes[FILE_PAGES * PAGE];
    const size_t which = below(2);
    const int file = changing_files[which];
    const size_t end = draw_file_size();
    const size_t kind = below(4);
    if (kind == 0) {
        printf("ftruncate %zu to %zu: %d\n", which, end, ftruncate(file, (off_t)end));
    } else if (kind == 1) {
        const size_t size = 1 + below(end < 2 * PAGE ? end : 2 * PAGE);
        memset(bytes, (int)below(256), size);
        printf("write %zu to %zu: %zd\n", which, end,
               pwrite(file, bytes, size, (off_t)(end - size)));
    } else {
        const ssize_t size = pread(file, bytes, kind == 2 ? end : sizeof bytes, 0);
        unsigned hash = 0;
        for (ssize_t at = 0; at < size; at++) {
            hash = hash * 31 + (unsigned char)bytes[at];
        }
        printf("read %zu: %zd %x\n", which, size, hash);
    }
}

static void take_steps(int count)
{
    /* The last three need the files. */
    static void (*const steps[])(void) = {
        map,   map,   map,   unmap, protect, advise,      remap,    remap,    move_break,  store,
        store, store, store, store, store,   look_at_all, use_file, use_file, pass_to_call};
    const size_t kinds = sizeof steps / sizeof *steps - (steady_file < 0 ? 3 : 0);
    while (count-- > 0) {
        steps[below(kinds)]();
    }
}

static void pass_turn(int to, int from)
{
    char byte = 0;
    fflush(stdout);
    if (write(to, &byte, 1) != 1 || read(from, &byte, 1) < 0) {
        exit(1);
    }
}

/* A parent and its child take turns, so that each must find its memory as it left it. */
static void live(int depth)
{
    take_steps(40);
    for (int round = 0; depth < FORK_DEPTH && round < 2; round++) {
        int down[2];
        int up[2];
        fflush(stdout);
        if (pipe(down) < 0 || pipe(up) < 0) {
            exit(1);
        }
        const bool is_child = fork() == 0;
        state += is_child;
        char byte = 0;
        if (is_child && read(down[0], &byte, 1) != 1) {
            exit(1);
        }
        for (int turn = 0; turn < 4; turn++) {
            look_at_all();
            take_steps(10);
            if (turn < 3 || !is_child) {
                pass_turn(is_child ? up[1] : down[1], is_child ? down[0] : up[0]);
            }
        }
        if (is_child) {
            live(depth + 1);
            fflush(stdout);
            _exit(write(up[1], &byte, 1) != 1);
        }
        int status = -1;
        wait(&status);
        printf("the child ended with %d\n", status);
    }
    look_at_all();
}

static void make_files(void)
{
    changing_files[0] = open("changing", O_RDWR | O_CREAT | O_TRUNC, 0600);
    changing_files[1] = memfd_create("changing", 0);
    read_only_file = open("changing", O_RDONLY);
    steady_file = open("steady", O_RDWR | O_CREAT | O_TRUNC, 0600);
    static char bytes[FILE_PAGES * PAGE];
    for (size_t at = 0; at < sizeof bytes; at++) {
        bytes[at] = (char)below(256);
    }
    if (pipe(probe) < 0 || write(steady_file, bytes, sizeof bytes - 100) < 0) {
        exit(1);
    }
}

int main(int count, char **words)
{
    /* malloc must leave the break alone. */
    static char buffer[1 << 16];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    state = count > 1 ? strtoull(words[1], NULL, 10) : 0;
    const struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
    heap = (char *)((syscall(SYS_brk, 0) + PAGE - 1) / PAGE * PAGE);
    /* The last page stays, so that nothing can grow out of the others. */
    arena =
        mmap(NULL, (PAGES + 1) * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    /* The simulator does these once, and starts each run from what they have left. */
    take_steps(60);
    make_files();
    live(0);
    return 0;
}
