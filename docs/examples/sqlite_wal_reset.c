/* A lost commit in SQLite's WAL mode, in the system's own library, with no yield placed by hand.
 *     backtick run sqlite_wal_reset.c -- -lsqlite3
 *     backtick run sqlite_wal_reset.c --script sqlite_wal_reset.yaml -- -lsqlite3
 *
 * One connection commits rows while another checkpoints. A commit that finds the whole log
 * checkpointed starts it afresh. If a checkpoint has read the log's header just before that, it
 * then records the old log's length as copied, and later commits up to that length are never
 * copied. */
#include <assert.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stddef.h>

enum {
    ROWS = 4,
    CHECKPOINTS = 3
};

static sqlite3 *open_database(void)
{
    sqlite3 *database = NULL;
    assert(sqlite3_open("rows.db", &database) == SQLITE_OK);
    sqlite3_busy_timeout(database, 1000000);
    return database;
}

static void execute(sqlite3 *database, const char *statements)
{
    assert(sqlite3_exec(database, statements, NULL, NULL, NULL) == SQLITE_OK);
}

static int count_rows(sqlite3 *database)
{
    sqlite3_stmt *query = NULL;
    sqlite3_prepare_v2(database, "SELECT count(*) FROM rows", -1, &query, NULL);
    const int count = sqlite3_step(query) == SQLITE_ROW ? sqlite3_column_int(query, 0) : -1;
    sqlite3_finalize(query);
    return count;
}

static void *commit(void *database)
{
    for (int row = 0; row < ROWS; row++) {
        execute(database, "INSERT INTO rows VALUES (1)");
    }
    return NULL;
}

static void *checkpoint(void *database)
{
    for (int round = 0; round < CHECKPOINTS; round++) {
        sqlite3_wal_checkpoint(database, NULL);
    }
    return NULL;
}

int main(void)
{
    sqlite3 *writer = open_database();
    sqlite3 *checkpointer = open_database();
    execute(writer, "PRAGMA journal_mode = WAL; CREATE TABLE rows (value);"
                    "CREATE TABLE other (value); INSERT INTO other VALUES (zeroblob(20000))");
    assert(count_rows(checkpointer) == 0);

    pthread_t threads[2];
    pthread_create(&threads[0], NULL, checkpoint, checkpointer);
    pthread_create(&threads[1], NULL, commit, writer);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    execute(writer, "INSERT INTO rows VALUES (1)");
    sqlite3_close(checkpointer);
    sqlite3_close(writer);

    assert(count_rows(open_database()) == ROWS + 1);
}
