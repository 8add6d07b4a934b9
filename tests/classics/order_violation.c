/* A thread uses what its creator sets up only after creating it. */
#include <pthread.h>

static const char *name;

static void *greet(void *unused)
{
    return name[0] == 'w' ? unused : &name;
}

int main(void)
{
    pthread_t thread;
#ifdef FIXED
    name = "world";
#endif
    pthread_create(&thread, NULL, greet, NULL);
#ifndef FIXED
    name = "world";
#endif
    return pthread_join(thread, NULL);
}
