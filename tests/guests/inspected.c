/* Threads, processes and a library that is loaded late, to look at in gdb. */
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static __thread long own;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int generation;
static volatile int is_ready;

static void *wait_for_lock(void *number)
{
    own = (long)number;
    pthread_mutex_lock(&lock);
    return NULL;
}

static void *announce(void *unused)
{
    is_ready = 1;
    return unused;
}

static void in_child(void)
{
    generation = 2;
    sleep(1);
}

int main(int count, char **words)
{
    pthread_t thread;
    own = 5;
    if (count < 2) {
        in_child();
    } else if (strcmp(words[1], "threads") == 0) {
        pthread_mutex_lock(&lock);
        pthread_create(&thread, NULL, wait_for_lock, (void *)11);
        pthread_join(thread, NULL);
    } else if (strcmp(words[1], "spin") == 0) {
        pthread_create(&thread, NULL, announce, NULL);
        while (!is_ready) {
        }
        assert(!is_ready);
    } else if (strcmp(words[1], "library") == 0) {
        int (*twice)(int) = (int (*)(int))dlsym(dlopen(words[2], RTLD_NOW), "twice");
        assert(twice(21) == 0);
    } else {
        generation = 1;
        if (fork() == 0) {
            if (strcmp(words[1], "exec") == 0) {
                execl(words[2], words[2], NULL);
            }
            in_child();
            _exit(0);
        }
        wait(NULL);
        assert(generation == 0);
    }
    return 0;
}
