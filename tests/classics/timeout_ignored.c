/* A timed wait is taken for a success. */
#include <assert.h>
#include <pthread.h>
#include <semaphore.h>
#include <time.h>

static sem_t done;
static int result;

static void *compute(void *unused)
{
    result = 42;
    sem_post(&done);
    return unused;
}

int main(void)
{
    pthread_t thread;
    struct timespec deadline;
    sem_init(&done, 0, 0);
    pthread_create(&thread, NULL, compute, NULL);
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 60;
#ifdef FIXED
    if (sem_timedwait(&done, &deadline) != 0) {
        sem_wait(&done);
    }
#else
    sem_timedwait(&done, &deadline);
#endif
    assert(result == 42);
    return pthread_join(thread, NULL);
}
