/* Runs the litmus test in its argument, and gives what it saw as the outcome.
 *
 * Threads are separated by `|`, and their steps by spaces. A step is `x=1` (a store), `x` (a load),
 * `x+1` (an update), `d?1` (a plain write, if the thread last read 1 or more)
 * or `F` (a fence), and then a colon and an order. The outcome is a digit for each load and update,
 * and after a slash the final values of x, y and z. */
#include <backtick.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum {
    THREADS_MAX = 4,
    STEPS_MAX = 6
};

struct step {
    char variable, action;
    int value;
    memory_order order;
};

static struct thread {
    struct step steps[STEPS_MAX + 1];
    char seen[STEPS_MAX + 1];
    pthread_t handle;
} threads[THREADS_MAX];

static atomic_int variables[3];
static int data;

static memory_order order_of(const char *text)
{
    return strstr(text, ":rlx") != NULL   ? memory_order_relaxed
           : strstr(text, ":acq") != NULL ? memory_order_acquire
           : strstr(text, ":rel") != NULL ? memory_order_release
           : strstr(text, ":ar") != NULL  ? memory_order_acq_rel
                                          : memory_order_seq_cst;
}

static void *interpret(void *argument)
{
    struct thread *thread = argument;
    char *seen = thread->seen;
    int last = 0;
    for (const struct step *step = thread->steps; step->variable != 0; step++) {
        if (step->variable == 'F') {
            atomic_thread_fence(step->order);
        } else if (step->variable == 'd') {
            if (last >= step->value) {
                data++;
            }
        } else if (step->action == '=') {
            atomic_store_explicit(&variables[step->variable - 'x'], step->value, step->order);
        } else {
            atomic_int *variable = &variables[step->variable - 'x'];
            last = step->action == '+'
                       ? atomic_fetch_add_explicit(variable, step->value, step->order)
                       : atomic_load_explicit(variable, step->order);
            *seen++ = (char)('0' + last);
        }
    }
    return NULL;
}

int main(int count, char **words)
{
    size_t thread_count = 1;
    struct step *step = threads[0].steps;
    for (char *word = count > 1 ? strtok(words[1], " ") : NULL; word != NULL;
         word = strtok(NULL, " ")) {
        if (*word == '|') {
            step = threads[thread_count++].steps;
        } else {
            *step++ =
                (struct step){word[0], word[1], word[1] == 0 ? 0 : word[2] - '0', order_of(word)};
        }
    }
    for (size_t at = 0; at < thread_count; at++) {
        pthread_create(&threads[at].handle, NULL, interpret, &threads[at]);
    }
    for (size_t at = 0; at < thread_count; at++) {
        pthread_join(threads[at].handle, NULL);
    }
    bt_outcome("%s%s%s%s/%d%d%d", threads[0].seen, threads[1].seen, threads[2].seen,
               threads[3].seen, variables[0], variables[1], variables[2]);
    return 0;
}
