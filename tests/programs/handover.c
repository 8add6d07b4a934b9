/* A job is claimed in two steps, so two workers can both take it. The macros make edits that have
 * nothing to do with the bug, for scripts to outlast. */
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef CHORES
#define CHORES 2
#endif

struct job {
    long number;
    int takers;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct job *job;
static atomic_int heartbeats;
static int sums[2][8];

static void do_chores(int *own)
{
    for (int chore = 0; chore < CHORES; chore++) {
        own[chore % 8] += chore;
#ifdef CHATTY
        heartbeats++;
#endif
    }
#ifdef CHATTY
    pthread_mutex_lock(&mutex);
    printf("%d\n", heartbeats);
    pthread_mutex_unlock(&mutex);
#endif
}

static int is_free(void)
{
    pthread_mutex_lock(&mutex);
    const int takers = job->takers;
    pthread_mutex_unlock(&mutex);
    return takers == 0;
}

static void take(void)
{
    pthread_mutex_lock(&mutex);
#ifdef FIXED
    job->takers = 1;
#else
    job->takers++;
#endif
    pthread_mutex_unlock(&mutex);
}

static void *work(void *own)
{
#ifdef RACY
    job->number = 1;
#endif
#ifdef CALLS_LIBC
    char name[16];
    snprintf(name, sizeof name, "%d", CHORES);
    free(strdup(name));
#endif
    do_chores(own);
    if (is_free()) {
        do_chores(own);
        take();
    }
    return NULL;
}

static struct job *make_job(void)
{
    return calloc(1, sizeof(struct job));
}

int main(void)
{
    job = make_job();
    pthread_t workers[2];
    for (int at = 0; at < 2; at++) {
        pthread_create(&workers[at], NULL, work, sums[at]);
    }
    for (int at = 0; at < 2; at++) {
        pthread_join(workers[at], NULL);
    }
    assert(job->takers == 1);
    return heartbeats < 0;
}
