/* Correct programs on two threads, for one execution with its races checked. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIDE = 200,
    SORTED = 200000,
    NODES = 50000,
    ITEMS = 100000,
    RING = 64,
    COPIES = 300,
    COPY_BYTES = 1 << 16,
};

static double left[SIDE][SIDE], right[SIDE][SIDE], product[SIDE][SIDE];

static uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}

static void *multiply(void *own)
{
    const int half = (int)(intptr_t)own;
    for (int row = half * SIDE / 2; row < (half + 1) * SIDE / 2; row++) {
        for (int column = 0; column < SIDE; column++) {
            for (int at = 0; at < SIDE; at++) {
                product[row][column] += left[row][at] * right[at][column];
            }
        }
    }
    return NULL;
}

static void *sort(void *own)
{
    uint64_t state = (uintptr_t)own;
    uint32_t *from = malloc(SORTED * sizeof *from);
    uint32_t *to = malloc(SORTED * sizeof *to);
    for (size_t at = 0; at < SORTED; at++) {
        from[at] = (uint32_t)next_random(&state);
    }
    for (size_t width = 1; width < SORTED; width *= 2) {
        for (size_t start = 0; start < SORTED; start += 2 * width) {
            const size_t middle = start + width < SORTED ? start + width : SORTED;
            const size_t end = middle + width < SORTED ? middle + width : SORTED;
            for (size_t at = start, low = start, high = middle; at < end; at++) {
                const int is_low = high == end || (low < middle && from[low] <= from[high]);
                to[at] = is_low ? from[low++] : from[high++];
            }
        }
        uint32_t *sorted = to;
        to = from;
        from = sorted;
    }
    free(to);
    return from;
}

struct node {
    struct node *children[2];
    uint64_t key;
};

static void *grow_tree(void *own)
{
    uint64_t state = (uintptr_t)own;
    struct node *root = NULL;
    for (int count = 0; count < NODES; count++) {
        const uint64_t key = next_random(&state);
        struct node **link = &root;
        while (*link != NULL) {
            link = &(*link)->children[key > (*link)->key];
        }
        *link = calloc(1, sizeof **link);
        (*link)->key = key;
    }
    return root;
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static long ring[RING], put, taken, total;

static void *pass_items(void *own)
{
    for (long item = 0; item < ITEMS; item++) {
        pthread_mutex_lock(&mutex);
        while (put - taken == (own == NULL ? RING : 0)) {
            pthread_cond_wait(&changed, &mutex);
        }
        if (own == NULL) {
            ring[put++ % RING] = item;
        } else {
            total += ring[taken++ % RING];
        }
        pthread_cond_signal(&changed);
        pthread_mutex_unlock(&mutex);
    }
    return NULL;
}

static void *copy(void *own)
{
    static char shared[COPY_BYTES];
    char *kept = calloc(1, COPY_BYTES);
    for (int count = 0; count < COPIES; count++) {
        pthread_mutex_lock(&mutex);
        memcpy(own == NULL ? shared : kept, own == NULL ? kept : shared, COPY_BYTES);
        pthread_mutex_unlock(&mutex);
    }
    return kept;
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void *(*work)(void *own);
    } workloads[] = {{"matrix", multiply},
                     {"sort", sort},
                     {"tree", grow_tree},
                     {"queue", pass_items},
                     {"copy", copy}};
    for (size_t at = 0; count == 2 && at < sizeof workloads / sizeof *workloads; at++) {
        if (strcmp(words[1], workloads[at].name) == 0) {
            for (int cell = 0; workloads[at].work == multiply && cell < SIDE * SIDE; cell++) {
                left[cell / SIDE][cell % SIDE] = right[cell % SIDE][cell / SIDE] = cell;
            }
            pthread_t threads[2];
            pthread_create(&threads[0], NULL, workloads[at].work, NULL);
            pthread_create(&threads[1], NULL, workloads[at].work, (void *)1);
            return pthread_join(threads[0], NULL) + pthread_join(threads[1], NULL);
        }
    }
    return 2;
}
