/* A long run of three phases, which fails only if a thread is held up in each of them. */
#include <assert.h>
#include <pthread.h>

enum {
    THREADS = 3,
    PHASES = 3,
    STEPS = 1500,
    STEPS_PER_UPDATE = 300,
    UPDATES = THREADS * STEPS / STEPS_PER_UPDATE,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t end_of_phase;
static long steps, updates[PHASES];

static void update(long *count)
{
    pthread_mutex_lock(&lock);
    const long seen = *count;
    pthread_mutex_unlock(&lock);
    pthread_mutex_lock(&lock);
    *count = seen + 1;
    pthread_mutex_unlock(&lock);
}

static void *work(void *unused)
{
    for (int phase = 0; phase < PHASES; phase++) {
        for (int step = 1; step <= STEPS; step++) {
            pthread_mutex_lock(&lock);
            steps++;
            pthread_mutex_unlock(&lock);
            if (step % STEPS_PER_UPDATE == 37) {
                update(&updates[phase]);
            }
        }
        pthread_barrier_wait(&end_of_phase);
    }
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&end_of_phase, NULL, THREADS);
    for (int at = 0; at < THREADS; at++) {
        pthread_create(&threads[at], NULL, work, NULL);
    }
    for (int at = 0; at < THREADS; at++) {
        pthread_join(threads[at], NULL);
    }
    assert(updates[0] == UPDATES || updates[1] == UPDATES || updates[2] == UPDATES);
}
