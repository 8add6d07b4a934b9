/* A thread pool reports to a main loop. GLib's locks are its own, made on futexes. */
#include "require.h"

#include <glib.h>

enum {
    JOBS = 6
};

static GMainLoop *loop;
static GMutex mutex;
static int total, jobs_done;

static gboolean count_job(gpointer unused)
{
    (void)unused;
    if (++jobs_done == JOBS) {
        g_main_loop_quit(loop);
    }
    return G_SOURCE_REMOVE;
}

static void work(gpointer job, gpointer unused)
{
    (void)unused;
    g_mutex_lock(&mutex);
    const int before = total;
    /* So that others find the lock held. */
    g_usleep(100);
    total = before + GPOINTER_TO_INT(job);
    g_mutex_unlock(&mutex);
    g_idle_add(count_job, NULL);
}

static gboolean hand_out_jobs(gpointer pool)
{
    for (int job = 1; job <= JOBS; job++) {
        REQUIRE(g_thread_pool_push(pool, GINT_TO_POINTER(job), NULL));
    }
    return G_SOURCE_REMOVE;
}

int main(void)
{
    loop = g_main_loop_new(NULL, FALSE);
    GThreadPool *pool = g_thread_pool_new(work, NULL, 3, FALSE, NULL);
    g_timeout_add(10, hand_out_jobs, pool);
    g_main_loop_run(loop);
    g_thread_pool_free(pool, FALSE, TRUE);
    printf("total %d\n", total);
    return 0;
}
