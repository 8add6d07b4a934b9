/* Memory of every kind, for a trace to name. */
#include <backtick.h>
#include <pthread.h>
#include <stdlib.h>

enum mood {
    CALM,
    BUSY
};

struct account {
    pthread_mutex_t lock;
    pthread_cond_t has_item;
    int balance;
    double rate;
    enum mood mood;
    int *history;
};

struct parcel {
    int id, weight;
};

static int items[3];
static short grid[2][3];
static struct parcel *latest;

static void in_a_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, function, argument);
    pthread_join(thread, NULL);
}

static void *deposit(void *argument)
{
    struct account *account = argument;
    pthread_mutex_lock(&account->lock);
    account->balance += 5;
    account->rate = 2.5;
    account->mood = BUSY;
    account->history[2] = 9;
    items[1] = 7;
    grid[1][2] = -3;
    latest->weight = 4;
    pthread_cond_signal(&account->has_item);
    pthread_mutex_unlock(&account->lock);
    return NULL;
}

BT_TEST(every_kind)
{
    struct account *own = calloc(1, sizeof *own);
    own->history = calloc(4, sizeof *own->history);
    latest = calloc(1, sizeof *latest);
    pthread_t thread;
    pthread_mutex_lock(&own->lock);
    pthread_create(&thread, NULL, deposit, own);
    while (own->balance == 0) {
        pthread_cond_wait(&own->has_item, &own->lock);
    }
    pthread_mutex_unlock(&own->lock);
    pthread_join(thread, NULL);
    BT_CHECK(own->balance == 0, "the end");
}

static void *weigh(void *argument)
{
    struct parcel *parcel = argument;
    parcel->weight++;
    return NULL;
}

BT_TEST(freed)
{
    void *volatile parcel = calloc(1, sizeof(struct parcel));
    free(parcel);
    in_a_thread(weigh, parcel);
}

BT_TEST(raced)
{
    struct parcel parcel = {0};
    pthread_t thread;
    pthread_create(&thread, NULL, weigh, &parcel);
    weigh(&parcel);
    pthread_join(thread, NULL);
}

static int total, audits;
static _Atomic int visits;

static void *pay(void *logs)
{
    for (int round = 0; round < 20; round++) {
        if (logs != NULL) {
            bt_log("%d of %d after %d", total, audits, visits);
        }
        total++;
    }
    return NULL;
}

/* $LOGS turns the logs on, in one build and so at the same sites. */
BT_TEST(logged)
{
    void *logs = getenv("LOGS");
    pthread_t thread;
    pthread_create(&thread, NULL, pay, logs);
    pay(logs);
    pthread_join(thread, NULL);
    BT_CHECK(total == 40, "lost %d", 40 - total);
}

static int relay, unread;
static pthread_mutex_t relay_lock = PTHREAD_MUTEX_INITIALIZER;

static void *hand_on(void *unused)
{
    pthread_mutex_lock(&relay_lock);
    relay = 7;
    pthread_mutex_unlock(&relay_lock);
    return unused;
}

static void *keep_to_itself(void *unused)
{
    unread = 1;
    return unused;
}

static void *pick_up(void *seen)
{
    *(int *)seen = relay;
    return NULL;
}

/* Nothing but the memory leads from hand_on to pick_up. */
BT_TEST(relayed)
{
    int seen = 0;
    void *(*functions[])(void *) = {hand_on, keep_to_itself, pick_up};
    pthread_t threads[3];
    for (int at = 0; at < 3; at++) {
        pthread_create(&threads[at], NULL, functions[at], &seen);
    }
    for (int at = 0; at < 3; at++) {
        pthread_join(threads[at], NULL);
    }
    BT_CHECK(seen == 0 || unread == 0, "it was seen");
}
