#!/bin/sh
# Two processes move money between accounts while a third checks that none is ever missing. In WAL
# mode they share an index through a mapped file, and lock ranges of it.
set -eu

sql() {
    sqlite3 -bail -cmd '.timeout 60000' bank.db "$@"
}

move() {
    transfer="BEGIN IMMEDIATE;
              UPDATE accounts SET balance = balance - $1 WHERE name = 'ann';
              UPDATE accounts SET balance = balance + $1 WHERE name = 'bob';
              COMMIT;"
    sql "$transfer" "$transfer"
}

sql 'PRAGMA journal_mode = WAL' 'CREATE TABLE accounts (name, balance)' \
    "INSERT INTO accounts VALUES ('ann', 100), ('bob', 0)"
move 1 &
first=$!
move 10 &
second=$!
sql 'SELECT sum(balance) FROM accounts' 'SELECT sum(balance) FROM accounts'
wait $first
wait $second
sql 'SELECT * FROM accounts' 'PRAGMA integrity_check'
