/* A buyer checks the stock under the lock, and takes from it under the lock again. */
#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
struct shelf {
    pthread_mutex_t lock;
    int stock;
    int sold;
};
static int in_stock(struct shelf *s)
{
    pthread_mutex_lock(&s->lock);
    int n = s->stock;
    pthread_mutex_unlock(&s->lock);
    return n > 0;
}
static void take(struct shelf *s)
{
    pthread_mutex_lock(&s->lock);
    s->stock--;
    s->sold++;
    pthread_mutex_unlock(&s->lock);
}
static void *buyer(void *arg)
{
    struct shelf *shelf = arg;
    for (int i = 0; i < 2; i++) {
        if (in_stock(shelf)) {
            take(shelf);
        }
    }
    return 0;
}
int main(void)
{
    struct shelf *shelf = calloc(1, sizeof *shelf);
    shelf->stock = 3;
    pthread_t t[2];
    for (int i = 0; i < 2; i++) {
        pthread_create(&t[i], 0, buyer, shelf);
    }
    for (int i = 0; i < 2; i++) {
        pthread_join(t[i], 0);
    }
    assert(shelf->stock >= 0);
}
