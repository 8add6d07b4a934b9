/* A detached thread may still run after main has cleaned up. */
#include <assert.h>
#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int setting = 1, *settings = &setting;

static void *poll_settings(void *unused)
{
    pthread_mutex_lock(&mutex);
#ifdef FIXED
    const int is_open = settings != NULL;
#else
    const int is_open = 1;
#endif
    assert(!is_open || *settings == 1);
    pthread_mutex_unlock(&mutex);
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, poll_settings, NULL);
    pthread_detach(thread);
    pthread_mutex_lock(&mutex);
    settings = NULL;
    pthread_mutex_unlock(&mutex);
    return 0;
}
