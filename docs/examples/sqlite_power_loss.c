/* SQLite, unmodified, moves money between accounts while the power fails at any file call.
 *
 *     backtick run sqlite_power_loss.c -- -lsqlite3
 *     backtick run sqlite_power_loss.c -- -lsqlite3 -DSYNCHRONOUS=OFF
 *
 * With synchronous=EXTRA nothing that was acknowledged is lost. With OFF the search finds damage.
 */
#include <backtick.h>

#include <sqlite3.h>

#ifndef SYNCHRONOUS
#define SYNCHRONOUS EXTRA
#endif
#define QUOTE(word) #word
#define TEXT_OF(macro) QUOTE(macro)

enum {
    TRANSFERS = 6,
    OPENING_TOTAL = 200
};

/* What the bank's customers know, which no crash erases. */
static int acknowledged;
static bool is_done;

static void execute(sqlite3 *bank, const char *sql)
{
    const int result = sqlite3_exec(bank, sql, NULL, NULL, NULL);
    BT_CHECK(result == SQLITE_OK, "%s, in: %s", sqlite3_errmsg(bank), sql);
}

static int ask(sqlite3 *bank, const char *sql)
{
    sqlite3_stmt *query = NULL;
    sqlite3_prepare_v2(bank, sql, -1, &query, NULL);
    BT_CHECK(query != NULL && sqlite3_step(query) == SQLITE_ROW, "%s, in: %s", sqlite3_errmsg(bank),
             sql);
    const int answer = sqlite3_column_int(query, 0);
    sqlite3_finalize(query);
    return answer;
}

/* Returns how many transfers the books hold. */
static int audit(sqlite3 *bank)
{
    BT_CHECK(ask(bank, "SELECT integrity_check = 'ok' FROM pragma_integrity_check"),
             "integrity_check failed");
    const bool has_books = ask(bank, "SELECT count(*) FROM sqlite_schema") > 0;
    const int recorded = has_books ? ask(bank, "SELECT count(*) FROM transfers") : 0;
    BT_CHECK(recorded >= acknowledged, "%d transfers were acknowledged, but %d survived",
             acknowledged, recorded);
    if (has_books) {
        BT_CHECK(ask(bank, "SELECT sum(balance) FROM accounts") == OPENING_TOTAL &&
                     ask(bank, "SELECT balance FROM accounts WHERE id = 2") == 100 + recorded,
                 "a transfer is half done");
    } else {
        execute(bank, "BEGIN;"
                      "CREATE TABLE accounts(id INTEGER PRIMARY KEY, balance);"
                      "CREATE TABLE transfers(id INTEGER PRIMARY KEY, receipt);"
                      "INSERT INTO accounts VALUES (1, 100), (2, 100);"
                      "COMMIT");
    }
    return recorded;
}

static void serve(void *unused)
{
    (void)unused;
    sqlite3 *bank = NULL;
    BT_CHECK(sqlite3_open("bank.db", &bank) == SQLITE_OK);
    execute(bank, "PRAGMA synchronous = " TEXT_OF(SYNCHRONOUS) "; PRAGMA journal_mode = DELETE");
    const int recorded = audit(bank);
    BT_SOMETIMES(recorded > acknowledged, "a commit survives without its acknowledgement");
    for (int transfer = recorded + 1; transfer <= TRANSFERS; transfer++) {
        /* Receipts are long, so that the file grows and pages split. */
        execute(bank, "BEGIN;"
                      "UPDATE accounts SET balance = balance + (id * 2 - 3);"
                      "INSERT INTO transfers(receipt) VALUES (printf('%.1500c', 'r'));"
                      "COMMIT");
        acknowledged = transfer;
    }
    audit(bank);
    sqlite3_close(bank);
    is_done = true;
}

BT_TEST(acknowledged_commits_survive, .mode = BT_FUZZ, .runs = 20000)
{
    bt_watch("acknowledged", &acknowledged);
    bt_node *bank = bt_node_start("bank", serve, NULL);
    bt_offer_faults(.crashes = 3);
    for (bt_settle(); !is_done; bt_settle()) {
        bt_node_restart(bank);
    }
    /* One more power loss, after the last commit. */
    bt_offer_faults(.crashes = 0);
    is_done = false;
    bt_node_restart(bank);
    bt_settle();
    BT_CHECK(is_done);
}
