/* Threads in a program that gets spare ones. It passes on Linux as well. */
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include <stdint.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>
#include <xmmintrin.h>

static _Thread_local int mark = 7;

static void *leave_mark(void *argument)
{
    assert(mark++ == 7);
    return argument;
}

static pthread_t start(void *(*function)(void *), intptr_t argument)
{
    pthread_t thread;
    assert(pthread_create(&thread, NULL, function, (void *)argument) == 0);
    return thread;
}

static intptr_t join(pthread_t thread)
{
    void *result = NULL;
    errno = EXDEV;
    assert(pthread_join(thread, &result) == 0 && errno == EXDEV);
    return (intptr_t)result;
}

static void *look_at_mask(void *unused)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, unused, &mask);
    return (void *)(intptr_t)(sigismember(&mask, SIGUSR1) + 2 * sigismember(&mask, SIGUSR2));
}

static void *look_at_rounding(void *unused)
{
    return (char *)unused + _MM_GET_ROUNDING_MODE();
}

static void inherits(void)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &mask, NULL);
    const pthread_t masked = start(look_at_mask, 0);
    pthread_sigmask(SIG_UNBLOCK, &mask, NULL);
    const pthread_t plain = start(look_at_mask, 0);
    _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
    const pthread_t rounding = start(look_at_rounding, 0);
    assert(join(masked) == 1 && join(plain) == 0 && join(rounding) == _MM_ROUND_UP);
    _MM_SET_ROUNDING_MODE(_MM_ROUND_NEAREST);
}

static void outnumbers_the_spares(void)
{
    pthread_t threads[12];
    for (int at = 0; at < 12; at++) {
        threads[at] = start(leave_mark, at);
    }
    for (int at = 0; at < 12; at++) {
        assert(join(threads[at]) == at);
    }
}

static void uses_a_handle_again(void)
{
    const pthread_t first = start(leave_mark, 1);
    assert(join(first) == 1);
    const pthread_t second = start(leave_mark, 2);
    assert(pthread_equal(first, second) && join(second) == 2);
}

static int return_negative(void *unused)
{
    return unused == NULL ? -3 : 0;
}

static void has_c11_results(void)
{
    thrd_t thread;
    int result = 0;
    assert(thrd_create(&thread, return_negative, NULL) == thrd_success);
    assert(thrd_join(thread, &result) == thrd_success && result == -3);
}

static void detaches(void)
{
    const pthread_t detached = start(leave_mark, 0);
    assert(pthread_detach(detached) == 0);
    usleep(100000);
    assert(join(start(leave_mark, 4)) == 4);
}

static void *fork_and_return(void *unused)
{
    const pid_t child = fork();
    int status = 0;
    if (child == 0) {
        assert(join(start(leave_mark, 5)) == 5);
    } else {
        assert(waitpid(child, &status, 0) == child && status == 0);
    }
    return unused;
}

int main(void)
{
    inherits();
    uses_a_handle_again();
    has_c11_results();
    detaches();
    outnumbers_the_spares();
    join(start(fork_and_return, 0));
    return 0;
}
