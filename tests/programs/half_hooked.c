/* Instrumented threads, and what their hooks do not cover. */
#include <backtick.h>

#include <pthread.h>

static int counter;

static void together(void *(*first)(void *), void *(*second)(void *))
{
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, first, NULL);
    pthread_create(&threads[1], NULL, second, NULL);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

static void *add_in_assembly(void *unused)
{
    __asm__ volatile("mov %0, %%eax; inc %%eax; mov %%eax, %0" : "+m"(counter) : : "eax");
    return unused;
}

static void *add_with_lock_prefix(void *unused)
{
    __asm__ volatile("lock incl %0" : "+m"(counter));
    return unused;
}

static void *add_with_hooks(void *unused)
{
    counter++;
    return unused;
}

BT_TEST(assembly)
{
    together(add_in_assembly, add_in_assembly);
    BT_CHECK(counter == 2);
}

/* No other hook conflicts with these two, so they are no points. */
BT_TEST(hooks_against_assembly)
{
    together(add_with_hooks, add_with_lock_prefix);
    BT_CHECK(counter == 2);
}

static long double total;

static void *add_long_double(void *unused)
{
    total += 1;
    return unused;
}

BT_TEST(long_double)
{
    together(add_long_double, add_long_double);
    BT_CHECK(total == 2);
}

static struct {
    unsigned low : 3, high : 3;
} bits;

static void *set_low(void *unused)
{
    bits.low = 1;
    return unused;
}

static void *set_high(void *unused)
{
    bits.high = 1;
    return unused;
}

BT_TEST(bit_fields)
{
    together(set_low, set_high);
    BT_CHECK(bits.low == 1 && bits.high == 1);
}

BT_TEST(right_lock_prefix)
{
    together(add_with_lock_prefix, add_with_lock_prefix);
    BT_CHECK(counter == 2);
}

static void *idle(void *unused)
{
    return unused;
}

static void add_as_task(void *creates_threads)
{
    if (creates_threads != NULL) {
        together(idle, idle);
    }
    add_in_assembly(NULL);
}

BT_TEST(right_tasks_beside_threads)
{
    together(idle, idle);
    bt_task *first = bt_spawn("first", add_as_task, &counter);
    bt_task *second = bt_spawn("second", add_as_task, NULL);
    bt_join(first);
    bt_join(second);
    BT_CHECK(counter == 2);
}
