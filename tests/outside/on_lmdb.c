/* Two processes, of two threads each, add to one record. LMDB reads through a shared mapping of
 * what it writes with pwrite, and its writers queue on a robust mutex in another mapping. */
#include "require.h"

#include <lmdb.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static MDB_env *environment;
static MDB_dbi table;
static MDB_val key = {.mv_size = 5, .mv_data = "count"};

static void open_store(void)
{
    MDB_txn *transaction;
    REQUIRE(mdb_env_create(&environment) == 0);
    REQUIRE(mdb_env_open(environment, "store", MDB_NOSUBDIR, 0600) == 0);
    REQUIRE(mdb_txn_begin(environment, NULL, 0, &transaction) == 0);
    REQUIRE(mdb_dbi_open(transaction, NULL, 0, &table) == 0);
    REQUIRE(mdb_txn_commit(transaction) == 0);
}

static int count_in(MDB_txn *transaction)
{
    MDB_val value;
    const int status = mdb_get(transaction, table, &key, &value);
    REQUIRE(status == 0 || status == MDB_NOTFOUND);
    int count = 0;
    if (status == 0) {
        memcpy(&count, value.mv_data, sizeof count);
    }
    return count;
}

static int read_count(void)
{
    MDB_txn *transaction;
    REQUIRE(mdb_txn_begin(environment, NULL, MDB_RDONLY, &transaction) == 0);
    const int count = count_in(transaction);
    mdb_txn_abort(transaction);
    return count;
}

static void *add_three(void *unused)
{
    for (int round = 0; round < 3; round++) {
        MDB_txn *transaction;
        REQUIRE(mdb_txn_begin(environment, NULL, 0, &transaction) == 0);
        int count = count_in(transaction) + 1;
        MDB_val value = {.mv_size = sizeof count, .mv_data = &count};
        REQUIRE(mdb_put(transaction, table, &key, &value, 0) == 0);
        REQUIRE(mdb_txn_commit(transaction) == 0);
        REQUIRE(read_count() >= count);
    }
    return unused;
}

int main(void)
{
    /* An open store must not cross a fork. */
    const pid_t child = fork();
    REQUIRE(child >= 0);
    open_store();
    pthread_t other;
    REQUIRE(pthread_create(&other, NULL, add_three, NULL) == 0);
    add_three(NULL);
    REQUIRE(pthread_join(other, NULL) == 0);
    if (child != 0) {
        int status;
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
        printf("count %d\n", read_count());
    }
    mdb_env_close(environment);
    return 0;
}
