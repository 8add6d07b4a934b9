/* Two transfers lock the same accounts, on the heap, in opposite orders. */
#include <pthread.h>
#include <stdlib.h>
struct account {
    pthread_mutex_t lock;
    long balance;
};
static struct account *alice, *bob;
static void transfer(struct account *from, struct account *to, long amount)
{
    pthread_mutex_lock(&from->lock);
    pthread_mutex_lock(&to->lock);
    from->balance -= amount;
    to->balance += amount;
    pthread_mutex_unlock(&to->lock);
    pthread_mutex_unlock(&from->lock);
}
static void *pay_rent(void *p)
{
    transfer(alice, bob, 10);
    return p;
}
static void *refund(void *p)
{
    transfer(bob, alice, 3);
    return p;
}
int main(void)
{
    alice = calloc(1, sizeof *alice);
    bob = calloc(1, sizeof *bob);
    pthread_t a, b;
    pthread_create(&a, 0, pay_rent, 0);
    pthread_create(&b, 0, refund, 0);
    pthread_join(a, 0);
    pthread_join(b, 0);
}
