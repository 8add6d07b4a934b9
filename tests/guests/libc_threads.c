/* What is libc's own work, given a kernel with clone and futex. */
#include "tests/guests/parts.h"

#include <arpa/inet.h>
#include <fenv.h>
#include <locale.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>

static void *in_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    void *result = NULL;
    pthread_create(&thread, NULL, function, argument);
    pthread_join(thread, &result);
    return result;
}

static void say(void *text)
{
    puts(text);
}

static void *leave_early(void *waits)
{
    pthread_key_t key;
    pthread_key_create(&key, say);
    pthread_setspecific(key, "key");
    pthread_cleanup_push(say, "outer");
    pthread_cleanup_push(say, "inner");
    if (waits != NULL) {
        sem_wait(waits);
    }
    pthread_exit(NULL);
    pthread_cleanup_pop(0);
    pthread_cleanup_pop(0);
}

static void cleanup(void)
{
    in_thread(leave_early, NULL);
    sem_t never;
    sem_init(&never, 0, 0);
    pthread_t thread;
    void *result = NULL;
    pthread_create(&thread, NULL, leave_early, &never);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    SHOW(result == PTHREAD_CANCELED);
}

static void *abandon(void *mutex)
{
    pthread_mutex_lock(mutex);
    return NULL;
}

static void robust(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_t mutex;
    pthread_mutex_init(&mutex, &attributes);
    for (int repairs = 1; repairs >= 0; repairs--) {
        in_thread(abandon, &mutex);
        SHOW(pthread_mutex_lock(&mutex));
        SHOW(repairs && pthread_mutex_consistent(&mutex));
        SHOW(pthread_mutex_unlock(&mutex));
    }
    SHOW(pthread_mutex_lock(&mutex));
}

static void *change_everything(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    uselocale(newlocale(LC_ALL_MASK, "C.UTF-8", NULL));
    fesetround(FE_UPWARD);
    inet_ntoa((struct in_addr){2});
    pthread_setname_np(pthread_self(), "other");
    return unused;
}

static void own_state(void)
{
    const char *address = inet_ntoa((struct in_addr){1});
    in_thread(change_everything, NULL);
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    SHOW(sigismember(&blocked, SIGUSR1));
    SHOW(uselocale(NULL) == LC_GLOBAL_LOCALE);
    SHOW(fegetround() == FE_TONEAREST);
    char name[16];
    pthread_getname_np(pthread_self(), name, sizeof name);
    printf("%s %s\n", address, name);
}

static void *use_stack(void *size)
{
    volatile char block[*(size_t *)size];
    for (size_t left = sizeof block; left > 0; left -= 1024) {
        block[left - 1] = 1;
    }
    return NULL;
}

static size_t stack_bytes, used_bytes;

static void fill_a_stack(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    pthread_t thread;
    pthread_create(&thread, &attributes, use_stack, &used_bytes);
    pthread_join(thread, NULL);
}

static void stacks(void)
{
    for (stack_bytes = 1 << 16; stack_bytes <= 1 << 24; stack_bytes <<= 8) {
        for (used_bytes = stack_bytes / 2; used_bytes <= stack_bytes; used_bytes *= 2) {
            SHOW(status_of(in_child(fill_a_stack)));
        }
    }
}

static void *interrupt(void *stream)
{
    fputs("x", stream);
    return NULL;
}

static void stream_lock(void)
{
    char text[8] = "";
    FILE *stream = fmemopen(text, sizeof text, "w");
    pthread_t thread;
    flockfile(stream);
    pthread_create(&thread, NULL, interrupt, stream);
    fputs("a", stream);
    nap(2);
    fputs("b", stream);
    funlockfile(stream);
    pthread_join(thread, NULL);
    fclose(stream);
    puts(text);
}

static int ends[2];

static void *read_into(void *page)
{
    SHOW(read(ends[0], page, 1));
    return NULL;
}

static void unmapped_buffer(void)
{
    MUST(pipe(ends));
    void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_t thread;
    pthread_create(&thread, NULL, read_into, page);
    nap(5);
    mprotect(page, 1, PROT_NONE);
    MUST(write(ends[1], "x", 1));
    pthread_join(thread, NULL);
}

static pthread_t first;
static void *early_result;

static void *echo(void *argument)
{
    return argument;
}

__attribute__((constructor)) static void construct(int count, char **words)
{
    first = pthread_self();
    if (count > 1 && strcmp(words[1], "constructors") == 0) {
        early_result = in_thread(echo, "from a constructor's thread");
    }
}

__attribute__((destructor)) static void destruct(void)
{
    puts("destructor");
}

static void constructors(void)
{
    SHOW(pthread_equal(first, pthread_self()));
    puts(early_result);
}

int main(int count, char **words)
{
    (void)count;
    return RUN_PART(words, PART(cleanup), PART(robust), PART(own_state), PART(stacks),
                    PART(stream_lock), PART(unmapped_buffer), PART(constructors));
}
