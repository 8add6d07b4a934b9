/* The main thread sleeps a second and trusts that the other has finished. */
#include <pthread.h>
#include <unistd.h>

static int result;

static void *compute(void *unused)
{
    result = 42;
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, compute, NULL);
    sleep(1);
#ifdef FIXED
    pthread_join(thread, NULL);
#endif
    return result == 42 ? 0 : 1;
}
